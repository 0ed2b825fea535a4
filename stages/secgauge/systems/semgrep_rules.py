"""Semgrep's rule files: finding them among their tests, and running them as its tests do."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import files_in, read_text, write_files
from secgauge.core.yaml_text import read_yaml

RULE_TESTS = "semgrep-tests"
"""The format of a rules repository's annotated test files, and the family of their cases."""

_IN_FILE = "--in--"


def is_rule_file(path: PurePath) -> bool:
    """YAML that is neither a test (`a.test.yaml`) nor an autofix's result (`a.fixed.test.yaml`)."""
    is_test = path.suffixes[-2:-1] == [".test"] or ".fixed" in path.suffixes
    return path.suffix in (".yaml", ".yml") and not is_test


def rules_in(file: Path) -> list[dict[str, Any]] | None:
    """A file's rules, which are none in other YAML. None if it is broken: Semgrep says how."""
    try:
        document = read_yaml(read_text(file), file)
    except BadInput:
        return None
    rules = document.get("rules", []) if isinstance(document, dict) else []
    is_sound = isinstance(rules, list) and all(isinstance(it, dict) and "id" in it for it in rules)
    return rules if is_sound else None


def copy_for_tests(config: Path, target: Path) -> None:
    """Copy the rules so that one scan of all test files finds what `semgrep --test` would.

    That ignores a rule's `paths`, since a test file is named after its rule. It also runs each
    rule file alone, so an id that several files use gets its file's name added here.
    """
    top = config if config.is_dir() else config.parent
    files = filter(is_rule_file, files_in(config)) if config.is_dir() else [config]
    by_file = {file.relative_to(top): rules_in(file) for file in files}
    uses = Counter(str(rule["id"]) for rules in by_file.values() for rule in rules or ())

    def as_tested(rule: Mapping[str, Any], file: Path) -> dict[str, Any]:
        kept = {key: value for key, value in rule.items() if key != "paths"}
        if uses[str(rule["id"])] > 1:
            kept["id"] = f"{rule['id']}{_IN_FILE}{_dotted(file.with_suffix(''))}"
        return kept

    copies = {}
    for file, rules in by_file.items():
        tested = [as_tested(rule, file) for rule in rules or ()]
        if rules and tested != rules:
            text = json.dumps({"rules": tested}, indent=1, ensure_ascii=False, default=str)
            copies[file.as_posix()] = text.encode()
        elif rules != []:
            copies[file.as_posix()] = read_text(top / file).encode()
    target.mkdir()
    write_files(target, copies)


def is_rule(reported: str, rule_id: str, rule_file: str) -> bool:
    """Whether a finding's rule is the one with this id in this file, named without its suffix.

    Semgrep puts a rule's folders before its id by default, and `copy_for_tests` may add its file.
    The tool and the dataset may start their paths at different folders.
    """
    name, _, file = reported.lower().partition(_IN_FILE)
    own = PurePosixPath(rule_file)
    if file:
        return name == rule_id and _same_ending(file, _dotted(own))
    folder = name.removesuffix(f".{rule_id}")
    return name == rule_id or (folder != name and _same_ending(folder, _dotted(own.parent)))


def _dotted(path: PurePath) -> str:
    """A path in the characters that a rule's id may have."""
    text = ".".join(path.parts).lower()
    return "".join(it for it in text if it.isascii() and (it.isalnum() or it in "._-"))


def _same_ending(one: str, other: str) -> bool:
    return not other or f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")
