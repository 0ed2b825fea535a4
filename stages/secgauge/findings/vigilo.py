"""Vigilo's folder: .vigilo/findings/<severity>/[<auditor>/]<name>.md."""

import re
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.files import files_in, read_text
from secgauge.core.status import Status
from secgauge.core.validation import validate
from secgauge.findings.audits import FindingRecord
from secgauge.findings.finding import Report

FOLDER = Path(".vigilo/findings")

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)
# A fenced block is passed over, since a comment in it can look like a heading.
_HEADING = re.compile(r"^```[\s\S]*?^```|^ {0,3}#{1,6}[^\S\n]+(.*\S)", re.MULTILINE)
_FILE = re.compile(
    r"^\W{0,8}file\W{1,8}?([\w./-]+\.[a-z]{1,5})(?![\w(])", re.IGNORECASE | re.MULTILINE
)


def audited_folder(path: Path) -> Path | None:
    """The project's folder, if `path` is that one, its .vigilo or its findings."""
    whole = path.resolve()
    around = (each.parent for each in (whole, whole.parent) if each.name == FOLDER.parts[0])
    return next(around, path if (path / FOLDER).is_dir() else None)


def vigilo_folders(path: Path) -> dict[str, Path]:
    """By the name of the folder that was audited."""
    audited = [own] if (own := audited_folder(path)) else sorted(path.glob("*/"))
    return {each.resolve().name: each / FOLDER for each in audited if (each / FOLDER).is_dir()}


def vigilo_report(folder: Path) -> Report:
    findings = []
    for file in files_in(folder, ".md", ".markdown"):
        inside = file.relative_to(folder)
        if not file.resolve().is_relative_to(folder.resolve()):
            raise BadInput(f"{file} is a link that leaves its folder; copy the finding there")
        if len(inside.parts) == 1:
            if inside.stem.lower() in ("readme", "index", "summary"):
                continue
            raise BadInput(f"{file} has no severity; move it into a folder such as high/")
        text = _FRONT_MATTER.sub("", read_text(file))
        heading = next((each for each in _HEADING.finditer(text) if each[1]), None)
        place = _FILE.search(text)
        finding = {
            "id": inside.with_suffix("").as_posix(),
            "title": heading[1].rstrip("# ") if heading else inside.stem,
            "description": text[: heading.start()] + text[heading.end() :] if heading else text,
            "severity": inside.parts[0],
            "auditor": inside.parts[1] if len(inside.parts) > 2 else None,
            "file": place and place[1],
        }
        findings.append(validate(FindingRecord, finding, str(file)).finding())
    if not findings and (others := [it for it in folder.glob("*/**/[!.]*") if it.is_file()]):
        raise BadInput(
            f"{min(others)} is no Markdown file, and no other is there; rename it to .md"
        )
    return Report(Status.OK, findings)
