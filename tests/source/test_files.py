"""Which files make up a program."""

import os
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from secgauge.core.errors import BadInput
from secgauge.execute.source.settings import OwnCommand
from secgauge.systems.preset import Preset
from tests.support.files import write
from tests.support.tools import commit

pytestmark = pytest.mark.usefixtures("agent")
AROUND = {
    **dict.fromkeys(["README.md", "docs/usage.md", "tests/test_a.py", "data/x.json"], ""),
    **dict.fromkeys(["package.json", "rules/a.yml", "rules/README.md", "prompts/p.md"], ""),
    ".gitignore": "*.tmp\n/build/\n",
}


def found(command="true", **settings):
    return OwnCommand(kind="command", command=command, **settings).found()


def counted(*command, **settings):
    return {os.path.relpath(file) for file in found(*command, **settings).hashes}


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("cat --rules=rules {input} .", {"rules/b.tmp": ""}, {"rules/a.yml"}),
        ("python t/a.py", {"t/a.py": "import b, json", "t/b.py": "from c import x", "t/c.py": "",
                           "t/unused.py": ""}, {"t/b.py", "t/c.py"}),
        ("python t/a.py", {"t/a.py": "\ufeffimport b\r\n", "t/b.py": "def ("}, {"t/b.py"}),
        ("python t/a.py", {"t/a.py": "import lib.b", "lib/b.py": ""}, {"lib/b.py"}),
        ("env PYTHONPATH=src python -m p", {"src/p/__main__.py": "", "src/p/x.txt": ""},
         {"src/p/__main__.py", "src/p/x.txt"}),
        ("python t/a.py", {"t/a.py": "__import__(name)", "t/b.py": ""}, {"t/b.py"}),
        ("python t/a.py", {"t/a.py": "(H.parent / 'prompts' / 'p.md').read_text()"},
         {"prompts/p.md"}),
        ("python a.py", {"a.py": "open(f'prompts/{name}.md')"}, {"prompts/p.md"}),
        ("python a.py", {"a.py": "RULES = 'rules'\nopen('docs/usage.md')"},
         {"rules/a.yml", "docs/usage.md"}),
        ("python a.py", {"a.py": "open('s.yml')", "s.yml": "prompt: prompts/p.md"},
         {"s.yml", "prompts/p.md"}),
        ("python a.py", {"a.py": "'rules/a.yml'\nx['data'], 'see docs/usage.md', 'README.md'\n"
                         "(code / 'package.json'), code.rglob('*.py')"}, set()),
        ("python a.py", {"a.py": "LAST = H / 'l.txt'\nLAST.write_text('')\nopen('n.txt', 'a')",
                         "l.txt": "", "n.txt": ""}, set()),
        ("bash t/a.sh", {"t/a.sh": 'source "$(dirname "$0")/lib.sh" # prompts/p.md\nx >> n.txt',
                         "t/lib.sh": "python -m b --config rules", "b.py": "", "n.txt": ""},
         {"t/lib.sh", "b.py", "rules/a.yml"}),
        ("node t/a.js", {"t/a.js": "require('./b')", "t/b.js": "import c from '../c/index.mjs'",
                         "c/index.mjs": ""}, {"t/b.js", "c/index.mjs"}),
    ],
)  # fmt: skip
def test_what_a_command_leads_to_is_inferred(command, files, expected):
    commit(AROUND | files)
    assert counted(command) == expected
    assert (found(command).digest is None) == (not expected)


def test_a_source_takes_what_git_sees_and_what_is_inferred():
    commit(AROUND | {"w/params.yaml": "", "w/metrics/t/a.json": "", "w/a.py": "import b"})
    for name in ("b.py", "rules/new.yml", "rules/x.tmp", "rules/__pycache__/a", "y.tmp"):
        write(name, "")
    with chdir("w"):
        rules = {"../rules/a.yml", "../rules/new.yml"}
        assert counted("python a.py", source=["../rules/"]) == rules | {"../b.py"}
        assert counted(source=["../**/*.yml", "../y.tmp"]) == rules | {"../y.tmp"}
        assert counted(source=["../docs"]) == {"../docs/usage.md"}
        everything = counted(source=["..", "!../tests", "!../*.json", "!../data", "!../.git*"])
        assert everything == rules | {"../b.py", "a.py", "../prompts/p.md"}
        with pytest.raises(BadInput, match=r"matches no file.*write \.\./rules"):
            found(source=["rules"])
        with pytest.raises(BadInput, match="matches no file"):
            found(source=["../rules/*.tmp"])


def test_a_digest_follows_names_and_content_but_not_the_place(tmp_path):
    commit(AROUND)
    first = found(source=["rules"]).digest
    with chdir(shutil.copytree(".", tmp_path / "b", ignore=shutil.ignore_patterns(".git"))):
        assert found(source=["rules/"]).digest == first
    Path("rules/a.yml").rename("rules/b.yml")
    assert found(source=["rules"]).digest != first


@pytest.mark.parametrize(
    "command",
    [
        "make scan",
        "npm run a",
        "go run .",
        "cargo run",
        "uv run a.py",
        "docker run x",
        "sh a.sh",
    ],
)
def test_a_command_that_hides_its_code_needs_a_source(command):
    commit(AROUND | {"a.sh": "cd x && exec go run ./cmd"})
    with pytest.raises(BadInput, match=r"cannot see.*`source: "):
        found(command)
    assert counted(command, source=["rules"]) == {"rules/a.yml"}
    assert found(command, source=[]).digest is None


def test_a_binary_that_was_built_here_needs_a_setup():
    commit(AROUND)
    Path(write("build/tool", b"\x7fELF\0")).chmod(0o755)
    with pytest.raises(BadInput, match=r"build/tool, a binary.*`setup: "):
        found("build/tool", source=["rules"])
    assert counted("build/tool", source=["rules"], setup="make") == {"rules/a.yml", "package.json"}


@pytest.mark.parametrize(
    "text", ["[extend]\r\n# path = 'no'\r\npath = 'c/b.toml'\r\n", 'extend = { path = "c/b.toml" }']
)
def test_the_file_that_a_configuration_extends_counts_and_goes_along(text, tmp_path):
    commit({"a.toml": text, "c/b.toml": "[extend]\nuseDefault = true\n[[rules]]\npath = 'a.toml'"})
    gitleaks = Preset(kind="gitleaks", config=Path("a.toml"))
    assert list(gitleaks.found().hashes) == [Path("c/b.toml").absolute()]
    assert gitleaks.job(tmp_path, "secrets").arguments[-1] == "--config={scratch}/config-0.toml"
    assert "../config-1.toml" in (tmp_path / "config-0.toml").read_text()
    assert (tmp_path / "config-1.toml").read_text() == Path("c/b.toml").read_text()
