"""Turning a dataset's records into the scanner track's cases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Placed
from secgauge.core.tables import Row
from secgauge.tracks.importing import dataset_records
from secgauge.tracks.scanner.cases import ANY_KIND
from secgauge.tracks.scanner.contents import Contents, contents_of
from secgauge.tracks.scanner.records import FixtureRecord, Label, inner_path
from secgauge.tracks.scanner.settings import Family, Fixtures, ScannerSettings

_SOURCE = {"family", "files", "folder", "repository", "commit", "withhold"}


def read(dataset: Fixtures, settings: ScannerSettings) -> Iterator[Placed[Row]]:
    records = list(dataset_records("scanner", dataset, FixtureRecord))
    # Taken before any case is left out, so that a sample has the scope of the whole.
    scopes: defaultdict[str, set[str]] = defaultdict(lambda: set(dataset.scope))
    for where, record in records:
        family_named(record.family, settings, where)
        labels = (each for each in (*record.expected, *record.safe) if not each.package)
        scopes[record.family] |= {kind for each in labels for kind in each.kinds()} - {ANY_KIND}
    projects: dict[str, tuple[object, Contents]] = {}
    for where, record in records:
        contents = None
        if not record.text:
            name, source = record.project or record.id, record.model_dump(include=_SOURCE)
            if name not in projects:
                projects[name] = source, contents_of(record, dataset.path, where)
            first_source, contents = projects[name]
            if source != first_source:
                raise BadInput(f"{where}: another case gives {name!r} other files; rename one")
        family, scope = settings.families[record.family], scopes[record.family]
        yield where, _case(record, contents, family, scope, dataset.complete, where)


def _case(
    record: FixtureRecord,
    contents: Contents | None,
    family: Family,
    scope: set[str],
    complete: bool,
    where: str,
) -> Row:
    complete = complete if record.complete is None else record.complete
    if family.unit == "case" and (record.safe or not complete):
        raise BadInput(
            f"{where}: {record.family} is scored by the case, so it takes neither `safe` nor "
            "`complete: false`; remove that"
        )
    filename = inner_path(record.filename) if contents and record.filename else record.filename
    if contents and filename:
        contents.lines_in(filename, where)

    def stored(labels: Sequence[Label]) -> list[Row]:
        rows = list(map(_label, labels))
        for row, label in zip(rows, labels, strict=True):
            if contents:
                row |= _in_project(label, contents, filename, where)
            else:
                _check_own_file(label, record, family, where)
        # A suite's rule may depend on the order of its labels.
        return rows if record.matching else sorted(rows, key=str)

    own_kinds = {kind for each in record.expected if not each.package for kind in each.kinds()}
    return {
        "case_id": record.id,
        "cluster": record.cluster or record.id,
        "family": record.family,
        "filename": filename,
        "text": record.text,
        "project": contents and contents.project,
        "address": contents and contents.address,
        "expected": stored(record.expected),
        "safe": stored(record.safe) or None,
        "ignored": stored(record.ignored) or None,
        "scope": sorted({*record.scope, *own_kinds} if record.scope else scope),
        "own_scope": bool(record.scope) or None,
        "incomplete": not complete or None,
        "matching": record.matching,
        "labelled_by_model": record.labelled_by_model,
    }


def _label(label: Label) -> Row:
    kind, *others = label.kinds()
    return {
        "kind": kind,
        **label.model_dump(include={"line", "package", "advisory", "aliases"}),
        "ids": sorted({*filter(None, [label.advisory]), *label.aliases}),
        "other_kinds": others or None,
        "end_line": label.end_line,
        "flaw": label.flaw,
    }


def _in_project(label: Label, contents: Contents, filename: str | None, where: str) -> Row:
    file = label.file or filename
    if filename and file != filename:
        raise BadInput(f"{where}: the case is only {filename!r}, not {file!r}; correct `file`")
    if file is None:
        if label.line:
            raise BadInput(f"{where}: line {label.line} of which file? Add the label's `file`")
        return {}
    lines = contents.lines_in(file, where)
    if lines is not None and (label.line or 0) > lines:
        raise BadInput(f"{where}: {file} has {lines} lines, so no line {label.line}; correct it")
    return {"file": file, "file_lines": lines}


def _check_own_file(label: Label, record: FixtureRecord, family: Family, where: str) -> None:
    name = record.filename or family.filename
    if label.file not in (None, name, f"{family.folder}/{name}"):
        raise BadInput(
            f"{where}: the case's one file is {name!r}, not {label.file!r}; "
            "correct `file` or `filename`, or give the case `files`"
        )


def folders(cases: pl.DataFrame) -> set[Path]:
    is_folder = pl.col("project").struct.field("folder_digest").is_not_null()
    return set(map(Path, cases.filter(is_folder)["address"]))


def family_named(name: str, settings: ScannerSettings, where: str = "a case") -> Family:
    if name not in settings.families:
        remedy = suggest(name, settings.families)
        own = f"families.{name}={{unit: finding, filename: FILE}}"
        raise BadInput(
            f"{where}: family {name!r} is not in the setting `families`; {remedy}\n"
            f"To add it there, give `init`, `add` or `run` the option --set '{own}'"
        )
    return settings.families[name]
