"""Taking a contest's answers out of its code: earlier audits, proofs of concept, truths' own text.

`execute.withholding` has already taken out the documents whose names tell. These rules may take
source files too, but never one that the remaining code imports.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from secgauge.core.tables import Row
from secgauge.execute.checkout import Checkout

log = logging.getLogger(__name__)

_PROSE = {
    *(".adoc", ".csv", ".doc", ".docx", ".htm", ".html", ".ipynb", ".log", ".markdown", ".md"),
    *(".mdx", ".odt", ".org", ".pdf", ".rst", ".rtf", ".tex", ".txt", ".typ"),
}
_DATA = {"", ".json", ".toml", ".tsv", ".xml", ".yaml", ".yml"}
_SOURCE_FOLDERS = {
    *("cmd", "contracts", "crates", "internal", "modules", "pkg", "programs", "sources", "src", "x")
}
_BUILD_FILES = {"Cargo.toml", "Move.toml", "Scarb.toml", "foundry.toml", "go.mod", "package.json"}
_TEST_FOLDERS = {"test", "tests"}
# Names are matched as lower-case words with a space between them.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_EARLIER_AUDITS = re.compile(
    r"\b(audits|(audit|security) (reports?|reviews?|findings)|known (issues|bugs)"
    r"|(previous|prior|past|earlier|external) audit)\b"
)
# A project's own package may have one of these names.
_MAYBE_AUDITS = re.compile(r"\b(audit|findings?|reports?)\b")
_PROOF = re.compile(r"\b(pocs?|po cs?|exploits?|proofs? of concept)\b")
# H-1, M_02 or testH01, and not the L1 of L1Bridge.
_FINDING_ID = re.compile(r"(?:(?<![A-Za-z\d])[chml]|(?<![A-Z\d])[CHML])(?:[-_]\d\d?|0\d)(?!\d)")
_IMPORT = re.compile(
    r"^[ \t]*(?:(?:pub(?:\(\w+\))? )?(?:import|from|use|mod|#include)\b.*"
    r"|.*\b(?:from [\"']|require\(|include_\w+!|path ?=|members ?=).*"
    r"|(?:[\w.]+ )?\"[\w./-]+\",?\s*$)",
    re.MULTILINE,
)
_CODE_BLOCK = re.compile(r"```.*?```", re.DOTALL)
# A shorter title, such as "Reentrancy", or a shorter sentence, may be there by chance.
_SHORTEST_TITLE = 16
_SHORTEST_SENTENCE = 30


@dataclass(frozen=True)
class TruthText:
    """A truth's own words, without spaces or marks, which scraping and wrapping change."""

    case_id: str
    title: str
    sentences: list[str]
    file: str | None

    @classmethod
    def of(cls, truth: Row) -> "TruthText":
        prose = _CODE_BLOCK.sub("\n", truth["description"])
        sentences = map(_letters, re.split(r"[.!?]\s|\n", prose))
        title = re.sub(r"^\W*[A-Z]-?\d+\b", "", truth["title"])
        long_enough = [each for each in sentences if len(each) >= _SHORTEST_SENTENCE]
        return cls(truth["case_id"], _letters(title), long_enough, truth.get("file"))

    def is_in(self, letters: str) -> bool:
        """One sentence is too little, since a truth often quotes the project's own documents."""
        if len(self.title) >= _SHORTEST_TITLE and self.title in letters:
            return True
        found = sum(len(each) for each in self.sentences if each in letters)
        return found > 0 and 2 * found >= sum(map(len, self.sentences))


def withhold_answers(code: Path, checkout: Checkout, truths: Sequence[TruthText]) -> Checkout:
    """Remove the files that tell the answers, and report those that tell and must stay."""
    texts = {name: (code / name).read_text("utf-8", "replace") for name in checkout.files}
    told = {}
    for name, text in texts.items():
        letters = _letters(text)
        if found := [truth.case_id for truth in truths if truth.is_in(letters)]:
            told[name] = found
    folders = set(_audit_folders([*checkout.files, *checkout.withheld]))
    telling = {
        path.as_posix()
        for path in map(PurePosixPath, texts)
        if not _is_source(path, folders)
        and not any(truth.file and path.as_posix().endswith(truth.file) for truth in truths)
        and (
            folders.intersection(path.parents)
            or _is_named_for_a_finding(path)
            or (path.as_posix() in told and (_is_test(path) or _is_document(path)))
        )
    }
    removed = telling - _imported(telling, texts)
    for name in removed:
        (code / name).unlink()
        for folder in PurePosixPath(name).parents[:-1]:
            if not any((code / folder).iterdir()):
                (code / folder).rmdir()
    for name in sorted(told.keys() - removed):
        log.warning(
            "%s holds the words of %s, and stays in the checkout because it is code; "
            "take them out, or add it to `checkout.withhold`",
            *(name, ", ".join(told[name])),
        )
    files = [name for name in checkout.files if name not in removed]
    return replace(checkout, files=files, withheld=sorted({*checkout.withheld, *removed}))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def _is_document(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _PROSE | _DATA


def _is_test(path: PurePosixPath) -> bool:
    is_named_so = re.search(r"\.(t|test|spec)\.|_test\.|^test_", path.name)
    return bool(is_named_so or _TEST_FOLDERS.intersection(path.parts[:-1]))


def _is_source(path: PurePosixPath, audit_folders: set[PurePosixPath]) -> bool:
    """Whether it may be code to audit, which stays whatever it is called."""
    if _is_test(path) or path.suffix.lower() in _PROSE:
        return False
    if any(it in audit_folders and _EARLIER_AUDITS.search(_words(it.name)) for it in path.parents):
        return False
    return bool(_SOURCE_FOLDERS.intersection(path.parts[:-1]))


def _audit_folders(names: Sequence[str]) -> Iterator[PurePosixPath]:
    """The folders of earlier audits. Where the name may be a package's, it must hold a report."""
    paths = list(map(PurePosixPath, names))
    projects = {path.parent for path in paths if path.name in _BUILD_FILES}
    for path in paths:
        is_report = path.suffix.lower() in _PROSE and path.stem.lower() != "readme"
        for folder in path.parents:
            words = _words(folder.name)
            if _EARLIER_AUDITS.search(words):
                if is_report or not _SOURCE_FOLDERS.intersection(folder.parts):
                    yield folder
            elif is_report and _MAYBE_AUDITS.search(words) and folder not in projects:
                yield folder


def _is_named_for_a_finding(path: PurePosixPath) -> bool:
    is_proof = any(_PROOF.search(_words(part)) for part in path.parts)
    has_id = any(_FINDING_ID.search(part) for part in path.parts)
    return is_proof or (has_id and (_is_test(path) or path.suffix.lower() in _PROSE))


def _imported(candidates: set[str], texts: Mapping[str, str]) -> set[str]:
    """The candidates that the other files import, directly or through each other."""
    needed: set[str] = set()
    importers = texts.keys() - candidates
    others = {PurePosixPath(name).name for name in importers}
    while importers and candidates:
        code = (texts[name] for name in importers if PurePosixPath(name).suffix not in _PROSE)
        lines = "\n".join(line for text in code for line in _IMPORT.findall(text))
        named = set(re.findall(r"[\w-]+", lines))
        importers = {name for name in candidates - needed if _is_among(name, named, others)}
        needed |= importers
    return needed


def _is_among(name: str, imported: set[str], other_files: set[str]) -> bool:
    """Whether the words of some imports name this file, and not another of the same name."""
    path = PurePosixPath(name)
    if path.suffix.lower() in _PROSE or path.name.endswith("_test.go"):
        return False
    if path.suffix in (".go", ".toml") or path.stem in ("__init__", "index", "mod"):
        return path.parent.name in imported
    is_named = path.name.partition(".")[0] in imported
    return is_named and (path.name not in other_files or path.parent.name in imported)
