"""Semgrep's rule tests: files in which a comment says whether a rule fires on the next line."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.core.files import check_contained, files_in, read_text
from secgauge.core.markdown import some
from secgauge.core.records import Placed
from secgauge.systems.semgrep_rules import RULE_TESTS, is_rule_file, rules_in

log = logging.getLogger(__name__)

# Words with `pro` or `deep` are about the paid engines. They are withheld, and label nothing.
_WORD = r"(?:pro|deep)?(?:todo)?(?:ruleid|ok)"
_COMMENT = re.compile(
    rf"(?:#+|//+|<!--|\(\*|/\*)[ \t]*(?P<word>{_WORD})[ \t]*:(?:[ \t]*{_WORD}:)*"
    r"(?P<ids>.*?)(?:-->|\*\)|\*/|$)"
)
_FIELDS = {"ruleid": "expected", "ok": "safe", "todoruleid": "ignored", "todook": "ignored"}


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """`path` is a folder of rules with their tests, or of tests alone."""
    if not path.is_dir():
        raise BadInput(f"{path} is no folder; give the folder that holds the rules' test files")
    check_contained(path)
    files = [file.relative_to(path) for file in files_in(path) if ".fixed" not in file.suffixes]
    rule_files = defaultdict(list)
    for file in filter(is_rule_file, files):
        rule_files[_without_suffixes(file)].append(path / file)
    found, strays = 0, []
    for file in (each for each in files if not is_rule_file(each)):
        # `a.yaml` is tested by `a.py`, `a.test.yaml` and every file in the folder `a`.
        names = map(_without_suffixes, (file, *file.parents[:-1]))
        tested = next((name for name in names if name in rule_files), None)
        if tested is None and not _has_labels(path / file):
            continue
        if tested is None and rule_files:
            strays.append(file.as_posix())
            continue
        tested = tested or _without_suffixes(file)
        own = rule_files.get(tested, [])
        record = {
            "id": file.as_posix(),
            "family": RULE_TESTS,
            "filename": file.name,
            "cluster": tested.as_posix(),
            "scope": [str(rule["id"]) for each in own for rule in rules_in(each) or ()],
            "matching": RULE_TESTS,
        }
        found += 1
        yield str(path / file), record | _split_off_labels(read_text(path / file))
    if strays:
        message = "%s: left out, as no rule file has the same name in the same folder: %s"
        log.warning(message, path, some(strays))
    if not found:
        raise BadInput(
            f"{path} has no rule's test file; beside a.yaml, write a.py with a comment "
            "`# ruleid: NAME` above each line on which the rule must fire"
        )


def _without_suffixes(path: Path) -> Path:
    return path.with_name(path.name.partition(".")[0])


def _has_labels(file: Path) -> bool:
    # It may be any file, such as an image. Markdown only quotes such comments.
    lines = file.read_text("utf-8", "replace").split("\n")
    return file.suffix != ".md" and any(map(_COMMENT.search, lines))


def _split_off_labels(text: str) -> dict[str, Any]:
    """The text without its label comments, with every line in its place, and the labels."""
    labels: dict[str, list[dict[str, Any]]] = {field: [] for field in _FIELDS.values()}
    lines = re.split(r"\r?\n", text)
    for index, line in enumerate(lines):
        if comment := _COMMENT.search(line):
            lines[index] = _COMMENT.sub("", line).rstrip()
            if field := _FIELDS.get(comment["word"]):
                ids = dict.fromkeys(filter(None, map(str.strip, comment["ids"].split(","))))
                labels[field] += [{"kind": name, "line": index + 2} for name in ids]
    return {"text": "\n".join(lines) or "\n", **labels}
