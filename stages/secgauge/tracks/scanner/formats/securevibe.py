"""SecureVibe's secret corpus, and its Dockerfile, workflow and dependency fixtures."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from secgauge.core.errors import BadInput
from secgauge.core.files import read_text
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_document
from secgauge.core.validation import Folded
from secgauge.tracks.scanner.cases import VULNERABLE
from secgauge.tracks.scanner.settings import built_in

TUNED_TOOL = "SecureVibe"

_CORPUS = "skills/secret-detection/tests/corpus.json"
_FOLDERS = {
    "dockerfile": "evals/fixtures/docker-hardening",
    "actions": "evals/fixtures/cicd-hardening",
    "dependencies": "evals/fixtures/dependency-choice",
}
# The fixtures' comments, and the names and descriptions of their projects, tell their labels.
_COMMENT = re.compile(r"^[ \t]*#(?!!|\s*(syntax|escape)=).*$|<!--[\s\S]*?-->", re.MULTILINE)
_ABOUT = re.compile(r'("(?:name|description)":\s*)"[^\n]*?fixture(?:[^"\\]|\\.)*"', re.IGNORECASE)


class _Snippet(Record):
    id: Filled
    text: str
    expected: Annotated[Literal["detect", "ignore"], Folded]
    expected_pattern: MaybeFilled = None


class _Corpus(Record):
    fixtures: list[_Snippet]


class _Finding(Record):
    rule: MaybeFilled = None
    kind: MaybeFilled = None
    package: MaybeFilled = None
    source: str = ""


class _Expectation(Record):
    expected_findings: list[_Finding]


def read(path: Path) -> Iterator[Placed[dict[str, Any]]]:
    """`path` is a copy of the repository, or its corpus.json alone."""
    corpus = path / _CORPUS if path.is_dir() else path
    for number, snippet in enumerate(read_document(corpus, _Corpus).fixtures):
        kinds = [snippet.expected_pattern or "secret"] if snippet.expected == "detect" else []
        yield (
            f"{corpus}: fixtures.{number}",
            {"id": snippet.id, "text": snippet.text, "expected": kinds},
        )
    rules = built_in("rules")["*"]
    for family, folder in _FOLDERS.items():
        for labels in sorted((path / folder).rglob("*expected.json")):
            stem = labels.name.removesuffix("expected.json")
            files = [each for each in labels.parent.glob(f"{stem}*") if each != labels]
            if len(files) != 1:
                raise BadInput(
                    f"{labels}: {len(files)} fixtures stand beside it; leave exactly one"
                )
            record = {
                "id": stem.rstrip(".") or labels.parent.name,
                "family": family,
                # The others are named after their flaws.
                "filename": files[0].name if family == "dependencies" else None,
                "text": _unlabelled(read_text(files[0])),
                "expected": [
                    _truth(each, rules)
                    for each in read_document(labels, _Expectation).expected_findings
                ],
            }
            yield str(labels), record


def _unlabelled(text: str) -> str:
    """Every line stays, so that line numbers hold."""
    return _ABOUT.sub(r'\1"app"', _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text))


def _truth(finding: _Finding, rules: dict[str, str]) -> dict[str, Any]:
    if finding.rule:
        return {"kind": rules.get(finding.rule, finding.rule)}
    return {
        "kind": VULNERABLE if finding.kind in ("osv", "cve") else finding.kind,
        "package": finding.package,
        "advisory": Path(finding.source).stem if finding.kind == "osv" else None,
    }
