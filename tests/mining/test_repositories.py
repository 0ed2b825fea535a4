import subprocess
import sys
from pathlib import Path

import pytest

from secgauge.core.digest import digest_path
from tests.support.cli import secgauge
from tests.support.history import History, function, mine


@pytest.fixture
def history():
    made = History()
    made.commit({"a.py": function("f", 0), "b.py": function("g", 0)})
    made.fixes = [
        made.commit({"a.py": function("f", 1)}, "Fix f"),
        made.commit({"b.py": function("g", 1)}, "Fix g"),
    ]
    return made


def clone(history, name, *options):
    history.git("config", "uploadpack.allowFilter", "true")
    history.git("clone", "-q", *options, history.path.resolve().as_uri(), Path(name).resolve())
    return name


def test_a_bare_clone_and_a_second_run_give_the_same_bytes(history):
    mine(history.path, commits=history.fixes)
    bare = clone(history, "elsewhere/shop.git", "--bare")
    command = ["secgauge", "mine", bare, "--commits", "commits.txt", "--out", "again.jsonl"]
    subprocess.run(command, check=True, capture_output=True)
    assert Path("again.jsonl").read_bytes() == Path("pairs.jsonl").read_bytes()


def test_nothing_of_the_repository_is_run_or_changed(history, monkeypatch):
    program = f"touch {Path('ran').resolve()}"
    history.commit({".gitattributes": "*.py diff=x filter=x\n"})
    for key in ("core.fsmonitor", "core.pager", "diff.x.textconv", "filter.x.smudge"):
        history.git("config", key, program)
    monkeypatch.setenv("GIT_DIR", "nowhere")
    before = digest_path(history.path)
    assert len(mine(history.path, "--grep", "fix").pairs) == 2
    assert digest_path(history.path) == before
    assert not Path("ran").exists()


def test_a_shallow_clone_and_an_unknown_commit_are_named(history):
    done = mine(clone(history, "cut", "--depth=2"), commits=[*history.fixes, "abcdef1"])
    assert list(done.changed) == ["g"]
    assert f"cut {history.fixes[0][:12]}: the clone is shallow" in done.stderr
    assert "abcdef1 (commits.txt, line 3): unknown commit" in done.stderr


def test_a_partial_clone_fetches_nothing(history):
    partial = Path(clone(history, "partial", "--bare", "--filter=blob:none"))
    before = digest_path(partial)
    done = mine(partial, commits=history.fixes)
    assert "a.py: the clone lacks this file" in done.stderr
    assert "no fix gave a pair" in done.error()
    assert digest_path(partial) == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\0\1VALUE", "a binary file"),
        (b"x = VALUE\n" * 200_000, "too large"),
        (b"def h(:\n    return VALUE\n", "does not parse"),
        (b"}}} VALUE ((( ???\n", "does not parse"),
    ],
    ids=["binary", "huge", "broken function", "no code"],
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_goes_on(history, content, message):
    history.commit({"c.py": content.replace(b"VALUE", b"1")})
    fix = history.commit({"c.py": content.replace(b"VALUE", b"2"), "a.py": function("f", 2)})
    done = mine(history.path, commits=[history.fixes[1], fix])
    assert f"c.py: {message}" in done.stderr
    assert {name: it["unreviewed"] for name, it in done.changed.items()} == {"g": False, "f": True}


def test_line_ends_other_encodings_and_odd_names_do_no_harm(history):
    path, text = 'é "x"\n.py', b"\xef\xbb\xbfdef h():\r\n    return '\xe9', 1\r\n"
    history.commit({path: text})
    done = mine(history.path, commits=[history.commit({path: text.replace(b"1", b"2")})])
    assert done.changed["h"]["after"]["source"] == "def h():\n    return '\ufffd', 2"


def test_a_list_of_commits_as_people_write_it(history):
    first, second = history.fixes
    lines = [
        "\ufeff# fixes\r",
        f" {first[:9].upper()} Fix f\r",
        "",
        f"https://x.invalid/commit/{second}",
    ]
    assert list(mine(history.path, commits=[*lines, first]).changed) == ["f", "g"]
    assert "line 2: 'main~1' is no commit" in mine(history.path, commits=[first, "main~1"]).error()


def test_a_clones_address_names_it_without_its_password(history):
    history.git("remote", "add", "origin", "https://me:word@example.invalid/Team/Shop.git")
    assert mine(history.path, commits=history.fixes).pairs[0]["repository"] == "team/shop"


def test_mistakes_get_a_message(history):
    (history.path / "inner").mkdir()
    assert "is no folder" in mine("absent", "--grep", "fix").error()
    assert "not a git repository" in mine(history.path / "inner", "--grep", "fix").error()
    assert "git says" in mine(history.path, "--grep", "fix(").error()
    assert "also an input" in mine(history.path, "--osv", "pairs.jsonl").error()
    assert "ends in .jsonl" in mine(history.path, "--grep", "fix", out="pairs.csv").error()
    assert "--osv, --commits or --grep" in secgauge("mine", history.path, "--out", "a.jsonl").stderr


def test_a_missing_grammar_names_the_extra(history):
    program = (
        "import sys; sys.modules['tree_sitter'] = None; from secgauge.cli.main import main; main()"
    )
    words = ["mine", history.path, "--grep", "fix", "--out", "a.jsonl"]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert (done.returncode, "with the extra `mine`" in done.stderr) == (2, True)
