import pytest
from hypothesis import given
from hypothesis import strategies as st

from secgauge.mining.languages import language_of
from secgauge.mining.parsing import parse
from tests.support.history import History, left_out, mine, mine_one_fix, names

SCRIPT = """import fs from "fs";
class Shop {
  clean(x) { return x; }
  load(x) {
    // NOTE
    return this.clean(x) + VALUE;
  }
  serve() { return this.load(1); }
}
"""
# In each file `serve` calls `load`, which calls `clean`.
FILES = {
    "a.py": (
        "python",
        "Shop.",
        """import os


class Shop:
    def clean(self, x):
        return x

    @cached
    def load(self, x):
        # NOTE
        return self.clean(x) + VALUE

    def serve(self):
        return self.load(1)
""",
    ),
    "a.js": ("javascript", "Shop.", SCRIPT),
    "a.ts": ("typescript", "Shop.", SCRIPT.replace("(x) {", "(x: number): number {")),
    "a.tsx": ("typescript", "Shop.", SCRIPT.replace("return x;", "return <b>{x}</b>;")),
    "a.go": (
        "go",
        "Shop.",
        """package shop
import "os"
func clean(x int) int { return x }
func (s *Shop) load(x int) int {
	// NOTE
	return clean(x) + VALUE
}
func (s Shop) serve() int { return s.load(1) }
""",
    ),
    "A.java": (
        "java",
        "Shop.",
        """import java.io.File;
class Shop {
  int clean(int x) { return x; }
  int load(int x) {
    // NOTE
    return clean(x) + VALUE;
  }
  int serve() { return this.load(1); }
}
""",
    ),
    "a.c": (
        "c",
        "",
        """#include <stdio.h>
static int clean(int x) { return x; }
char *
load(int x)
{
	/* NOTE */
	return clean(x) + VALUE;
}
int serve(void)
{
	return *load(1);
}
""",
    ),
    "a.cpp": (
        "cpp",
        "Shop.",
        """#include <vector>
namespace n {
struct Shop { int clean(int x) { return x; } };
template <class T>
const int& Shop<T>::load(int x) const {
  // NOTE
  return clean(x) + VALUE;
}
int Shop::serve() { return this->load(1); }
}
""",
    ),
    "a.cs": (
        "csharp",
        "Shop.",
        """using System.IO;
namespace N;
class Shop {
  int clean(int x) => x;
  int load(int x) {
    // NOTE
    return clean(x) + VALUE;
  }
  int serve { get { return this.load(1); } }
}
""",
    ),
    "a.php": (
        "php",
        "Shop.",
        """<?php
use App\\Disk;
class Shop {
  static function clean($x) { return $x; }
  function load($x) {
    // NOTE
    return self::clean($x) + VALUE;
  }
  function serve() { return $this->load(1); }
}
""",
    ),
    "a.rs": (
        "rust",
        "Shop.",
        """use std::fs;
impl<T> Shop<T> {
    fn clean(x: u8) -> u8 { x }
    fn load(&self, x: u8) -> u8 {
        /// NOTE
        Self::clean(x) + VALUE
    }
    fn serve(&self) -> u8 { self.load(1) }
}
#[cfg(test)]
mod tests {
    fn check(s: Shop) { s.load(VALUE); }
}
""",
    ),
    "a.sol": (
        "solidity",
        "Shop.",
        """import "./Token.sol";
contract Shop {
  function clean(uint x) internal returns (uint) { return x; }
  function load(uint x) public returns (uint) {
    // NOTE
    return clean(x) + VALUE;
  }
  function serve() public returns (uint) { return 1 + load(1); }
}
""",
    ),
}


@pytest.mark.parametrize("path", FILES)
def test_a_fix_gives_its_function_with_context_and_a_new_comment_gives_nothing(path):
    language, scope, text = FILES[path]
    history = History()
    history.commit({path: text.replace("VALUE", "1")})
    fixed = text.replace("VALUE", "2").replace("NOTE", "keeps intruders out")
    fix = history.commit({path: fixed})
    reworded = history.commit({path: fixed.replace("intruders", "all").replace(" + 2", "+2")})

    done = mine(history.path, commits=[fix, reworded])

    (pair,) = done.changed.values()
    assert (pair["name"], pair["language"]) == (f"{scope}load", language)
    assert pair["evidence"]["basis"] == "only-function"
    assert pair["before"]["source"].replace("+ 1", "+ 2") == pair["after"]["source"]
    assert "NOTE" not in pair["before"]["source"]
    for side in (pair["before"], pair["after"]):
        assert names(side, "callers") == [f"{scope}serve"]
        assert [name.split(".")[-1] for name in names(side, "callees")] == ["clean"]
        assert f"{scope}serve -> {scope}load" in side["edges"]
        assert len(side["imports"]) == 1
    assert len(left_out(done, "changes to comments or formatting alone")) == 1


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.js",
            "const f = async (x) => x;\nvar g = function () {}, h = () => 1;",
            ["f", "g", "h"],
        ),
        (
            "a.js",
            "A.prototype.f = function f() {};\nx = { g() {}, 'h': () => 1 };",
            ["A.f", "g", "h"],
        ),
        ("a.js", "app.get('/', (q) => { q.map((y) => y); });", ["<anonymous>"]),
        ("a.js", "const f = () => { function g() {} };", ["f", "f.g"]),
        ("a.js", "const f = function g() {};", ["f"]),
        ("a.ts", "class A { f = (x: number) => x; g(): void; g(x?: 1) {} }", ["A.f", "A.g"]),
        ("a.py", "@a\ndef f():\n    @b\n    def f():\n        pass\n", ["f", "f.f"]),
        ("a.py", "def f():\n    def f():\n        pass\n", ["f", "f.f"]),
        ("a.cpp", "class LIB_API A {\n  Q_OBJECT\n  int f() { return 1; }\n};\n", ["A.f"]),
        (
            "a.cpp",
            "class A {\n  MY_MACRO\npublic:\n"
            "  int f() {\n    LOOP g() END\n  }\n  int h() {\n  }\n};\n",
            ["A.f", "A.h"],
        ),
        ("a.c", "int (*f(int x))(void)\n{\n\treturn 0;\n}\n", ["f"]),
        (
            "a.c",
            "PHP_FUNCTION(a)\n{\n}\nPHP_FUNCTION(b)\n{\n}\n",
            ["PHP_FUNCTION(a)", "PHP_FUNCTION(b)"],
        ),
        ("a.c", "API(int) f(int x)\n{\n\treturn 0;\n}\nint WINAPI g(int x)\n{\n}\n", ["f", "g"]),
        ("a.c", "int\nf(x)\n\tint x;\n{\n\teach(x) {\n\t}\n}\n", ["f"]),
        (
            "a.cpp",
            "A::~A() {}\nbool A::operator<(A b) {}\nint A::operator[](int) {}",
            ["A.~A", "A.operator<", "A.operator[]"],
        ),
        (
            "a.sol",
            "contract A { constructor() {} modifier m() { _; } receive() external payable {} }",
            ["A.constructor", "A.m", "A.receive"],
        ),
    ],
)
def test_the_ways_to_write_a_function(path, text, expected):
    assert [it.full_name for it in parse(language_of(path), text.encode()).functions] == expected


@pytest.mark.parametrize("path", ["vm.c", "vm.cpp"])
def test_a_function_that_macros_make_unparsable_is_found_whole(path):
    run = """static int
#ifdef WIDE
run(long *code)
#else
run(int *code)
#endif
{
#if FAST
  if (quick(code)) {
#else
  if (slow(code)) {
#endif
    START_DISPATCH
    CASE(OP_ADD) {
      step(code, VALUE);
    } NEXT
retry:
    END_DISPATCH
  }
  return 0;
}"""
    text = f"int step(int *code, int by)\n{{\n  return by;\n}}\n\n{run}\n\nint last(void)\n{{\n}}\n"
    done = mine_one_fix({path: text.replace("VALUE", "1")}, {path: text.replace("VALUE", "2")})
    assert done.changed["run"]["after"]["source"] == run.replace("VALUE", "2")
    assert done.changed["run"]["evidence"]["basis"] == "only-function"
    assert names(done.changed["run"]["after"], "callees") == ["step"]


def test_a_header_with_classes_is_cpp():
    text = "#pragma once\nclass A {\n  int f() { return 1; }\n};\n"
    done = mine_one_fix({"a.h": text}, {"a.h": text.replace("1", "2")})
    assert done.changed["A.f"]["language"] == "cpp"


def test_code_inside_a_string_is_no_function():
    text = 'def f():\n    return """\n\ndef g():\n    return 1\n\ndef h():\n    pass\n"""\n'
    assert list(mine_one_fix({"a.py": text}, {"a.py": text.replace("1", "2")}).changed) == ["f"]


@given(st.lists(st.sampled_from([*"\n\"'\\/*#};@x ", "\n\ndef ", '"""', "\n}\n"])))
def test_a_files_pieces_are_the_whole_file(parts):
    content = "".join(parts).encode()
    for path in ("a.py", "a.c"):
        assert b"".join(language_of(path).split(content)) == content
