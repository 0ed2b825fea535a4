"""Our own format for cases: one file, or a project of several."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from secgauge.core.json_text import json_values
from secgauge.core.records import Filled, MaybeFilled, Record, heading
from secgauge.core.validation import Folded, Listed, as_list
from secgauge.findings.names import is_cwe, plain_kind
from secgauge.tracks.scanner.cases import ANY_KIND, VULNERABLE, Matching
from secgauge.tracks.scanner.settings import CODE, bare_name

# As kinds of finding, these would turn a clean case into one that must be flagged.
_NOT_KINDS = {"clean", "none", "no", "false", "0", "ignore", "null", "n/a", "-", "[]", "negative"}
_PROJECT_KEYS = ("files", "folder", "repository")


def _kind(kind: str) -> str:
    if kind in _NOT_KINDS:
        raise ValueError(f"{kind!r} is no kind of finding; leave `expected` empty for a clean case")
    return plain_kind(kind)


def _cwes(given: object) -> list[str]:
    """One CWE or several, each as a number or in any usual spelling."""
    if isinstance(given, str) and is_cwe(plain_kind(given.strip())):
        given = [given]
    listed = as_list(given)
    names = [str(each).strip() for each in (listed if isinstance(listed, list) else [listed])]
    cwes = [plain_kind(f"cwe-{name}" if name.isdecimal() else name) for name in names]
    for name, cwe in zip(names, cwes, strict=True):
        if not is_cwe(cwe):
            raise ValueError(f"{name!r} is no CWE; write it as CWE-89, or give it as `kind`")
    return cwes


def inner_path(name: str) -> str:
    """A path within a case, with forward slashes."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise ValueError(f"the path {name!r} leaves its case; remove the leading / or the ..")
    if "\0" in name or any(len(part.encode()) > 200 for part in path.parts):
        raise ValueError(f"{name[:80]!r} cannot be a file's name; shorten or correct it")
    return str(path)


def _cell(value: Any) -> Any:
    """An empty cell is no value."""
    return None if isinstance(value, str) and not value.strip() else value


def _object_in_cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return next(found for _, found in json_values(value, "the cell"))
    return _cell(value)


_Kind = Annotated[Filled, Folded, AfterValidator(_kind)]
_Line = Annotated[int, Field(gt=0, lt=2**31)]
_Path = Annotated[Filled, AfterValidator(inner_path)]
_Blank = BeforeValidator(_cell)


class Label(Record):
    """A place in a case, and the kinds of finding that the label is about."""

    model_config = ConfigDict(json_schema_extra={"type": ["object", "string"]})

    kind: Annotated[_Kind | None, _Blank] = None
    cwe: Annotated[list[str], BeforeValidator(_cwes, json_schema_input_type=Any)] = []
    """The CWEs that are accepted. Without `kind`, the first one names the label."""
    file: Annotated[_Path | None, _Blank] = None
    line: _Line | None = None
    end_line: _Line | None = None
    package: MaybeFilled = None
    advisory: MaybeFilled = None
    aliases: Annotated[list[Filled], Listed] = []
    flaw: MaybeFilled = None
    """A name that a truth shares with its safe place in the case that has the fix."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"kind": data}
        if not isinstance(data, dict):
            return data
        if "start_line" in data:
            data = {"line": data["start_line"]} | data
        if "cwes" in data:
            data = {"cwe": data["cwes"]} | data
        return {"kind": VULNERABLE} | data if "package" in data else data

    @model_validator(mode="after")
    def _range_is_sound(self) -> Self:
        if self.end_line and (not self.line or self.end_line < self.line):
            raise ValueError("`end_line` needs a `line` that is not after it; correct them")
        return self

    def kinds(self) -> list[str]:
        """The one that names it comes first."""
        return list(dict.fromkeys(filter(None, [self.kind, *self.cwe]))) or [ANY_KIND]


class Expected(Label):
    model_config = ConfigDict(
        json_schema_extra={
            "type": ["object", "string"],
            "anyOf": [{"required": [key]} for key in ("kind", "cwe", "package")],
        }
    )

    @model_validator(mode="after")
    def _has_a_kind(self) -> Self:
        if not self.kind and not self.cwe:
            raise ValueError("kind: missing; add it, or `cwe` or `package`")
        return self


class FixtureRecord(Record):
    id: Filled
    text: Annotated[str, Field(min_length=1)] | None = None
    """The case's one file. A project has `files`, `folder` or `repository` instead."""
    expected: Annotated[list[Expected], Listed]
    family: Annotated[Filled, Folded, BeforeValidator(lambda name: name or "secrets")] = "secrets"
    filename: MaybeFilled = None
    """The name of `text`'s file. In a project, the one file that the case is about."""
    cluster: MaybeFilled = None
    files: Annotated[dict[str, str] | None, BeforeValidator(_object_in_cell)] = None
    """The text of each of a project's files, by its path."""
    folder: Annotated[_Path | None, _Blank] = None
    """A project's folder, from the dataset's own."""
    repository: MaybeFilled = None
    commit: MaybeFilled = None
    project: MaybeFilled = None
    """A name for a project that several cases share, so that it is scanned once."""
    withhold: Annotated[list[Filled], Listed] = []
    """Patterns for the project's files that no system may see."""
    safe: Annotated[list[Label], Listed] = []
    """Places that look vulnerable and are not."""
    ignored: Annotated[list[Label], Listed] = []
    """With `matching: semgrep-tests`, the lines on which a rule may or may not fire."""
    complete: Annotated[bool | None, _Blank] = None
    """Whether every flaw in scope is labelled. If unset, the dataset's setting holds."""
    scope: Annotated[list[_Kind], Listed] = []
    """The kinds that this case is labelled for, in place of the dataset's."""
    matching: Annotated[Matching | None, Folded] = None
    """A public suite's rule, in place of ours."""
    labelled_by_model: MaybeFilled = None
    """The model that decided its labels, if one did."""

    @model_validator(mode="before")
    @classmethod
    def _by_its_content(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        given = {heading(str(key)): value for key, value in data.items() if value not in ("", None)}
        if "text" in given:
            # Beside `text`, these only say where the file came from.
            notes = ("folder", "repository", "commit", "project")
            return {key: it for key, it in data.items() if heading(str(key)) not in notes}
        if given.keys().isdisjoint(_PROJECT_KEYS):
            return data
        return data | {"text": None, "family": given.get("family", CODE)}

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        given = [key for key in ("text", *_PROJECT_KEYS) if getattr(self, key)]
        if not given:
            raise ValueError("text: missing; add it, or `files`, `folder` or `repository`")
        if len(given) > 1:
            raise ValueError(f"has both `{given[0]}` and `{given[1]}`; remove one")
        if bool(self.repository) != bool(self.commit):
            raise ValueError("`repository` and `commit` go together; add what is missing")
        if self.project and not self.filename:
            raise ValueError("a case in a shared `project` is one file; name it in `filename`")
        if self.matching is Matching.OWASP and len(self.expected) + len(self.safe) != 1:
            raise ValueError("an OWASP test has one label; leave one in `expected` or `safe`")
        if self.ignored and self.matching is not Matching.SEMGREP_TESTS:
            raise ValueError("`ignored` needs `matching: semgrep-tests`; add that, or remove it")
        try:
            if self.filename:
                (bare_name if self.text else inner_path)(self.filename)
        except ValueError as error:
            raise ValueError(f"filename: {error}") from None
        for name in self.files or ():
            inner_path(name)
        return self
