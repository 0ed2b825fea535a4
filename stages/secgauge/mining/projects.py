"""Mined fixes as cases of the scanner track: a project before each fix, and after it."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from secgauge.core.errors import BadInput
from secgauge.core.markdown import some
from secgauge.core.tables import Row
from secgauge.mining.context import Snapshot
from secgauge.mining.fixes import Fix
from secgauge.mining.giveaways import bare_code, hide_advisory_ids
from secgauge.mining.pairs import Pair, Version
from secgauge.mining.repository import Commit
from secgauge.mining.sources import SourceFile
from secgauge.mining.summary import Reason
from secgauge.tracks.pairs.reviews import apply_reviews
from secgauge.tracks.scanner.cases import ANY_KIND

log = logging.getLogger(__name__)

CASES = "cases.jsonl"
_TREES = "trees"
_MARKER = ".mined"
"""A file among the trees, which shows that mining wrote them and may replace them."""

# Most files are the same from one commit to the next.
_bare_code = lru_cache(maxsize=4096)(bare_code)


@dataclass(frozen=True)
class Flaw:
    """A changed function whose before side is faulty."""

    pair: Pair
    cluster: str
    is_gone: bool
    """Whether its after side is clean."""
    labelled_by_model: str | None


def flaws_of(pairs: Sequence[Pair], reviews: Path | None) -> list[Flaw]:
    """The flaws, with the labels and clusters that the pairs track would give them."""
    rows = [(pair.id, _as_case(pair)) for pair in pairs]
    by_id = {pair.id: pair for pair in pairs}
    return [
        Flaw(by_id[name], row["cluster"], not row["after_label"], row.get("labelled_by_model"))
        for name, row in (apply_reviews(rows, reviews) if reviews else rows)
        if row["before_label"] and not by_id[name].basis.is_reference
    ]


def _as_case(pair: Pair) -> Row:
    """The part of a pairs case that a review reads or changes."""
    return {
        "case_id": pair.id,
        "cluster": pair.cluster,
        "repository": pair.fix.repository.name,
        "path": pair.before.path,
        "name": pair.before.name,
        "unreviewed": not pair.basis.is_labelled,
        "before": pair.before.source,
        "after": pair.after.source,
        "before_label": pair.label("before"),
        "after_label": pair.label("after"),
    }


def by_fix(flaws: Sequence[Flaw]) -> list[list[Flaw]]:
    return [list(group) for _, group in groupby(flaws, lambda flaw: flaw.pair.fix)]


def check_folder(folder: Path) -> None:
    """Refuse to replace files that mining did not write."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"--projects: {folder} is a file; name a folder")
    for path in (folder / CASES, folder / _TREES):
        if path.exists() and not (folder / _TREES / _MARKER).exists():
            raise BadInput(f"--projects: mining did not write {path}; name another folder")


def write(
    folder: Path, fixes: Iterable[Sequence[Flaw]], snapshot_at: Callable[[Fix, Commit], Snapshot]
) -> None:
    """Write the cases and their trees, which replace earlier ones only once all are whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        draft, lines, unread = Path(scratch), [], set()
        for flaws in fixes:
            fix, parent = flaws[0].pair.fix, flaws[0].pair.parent
            for side, commit in (("before", parent), ("after", fix.commit)):
                case = _case(flaws, side, commit)
                if not (case["expected"] or case["safe"]):
                    continue
                lines.append(json.dumps(case) + "\n")
                if not (tree := draft / case["folder"]).exists():
                    unread |= _write_tree(snapshot_at(fix, commit), tree)
        (draft / _TREES / _MARKER).touch()
        (draft / CASES).write_bytes("".join(lines).encode())
        (folder / CASES).unlink(missing_ok=True)
        if (folder / _TREES).exists():
            (folder / _TREES).rename(draft / "replaced")
        for name in (_TREES, CASES):
            (draft / name).rename(folder / name)
    if unread:
        log.warning("the projects lack files that cannot be read: %s", some(sorted(unread)))


def _write_tree(snapshot: Snapshot, tree: Path) -> set[str]:
    """Write the project's own source code. Returns the files that could not be read."""
    unread = set()
    for path, file in snapshot.files():
        # Git can store a path that leaves its tree, though it never checks one out.
        parts = PurePosixPath(hide_advisory_ids(path)).parts
        if isinstance(file, SourceFile) and {"/", "//", "..", ".git"}.isdisjoint(parts):
            target = tree.joinpath(*parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(b"".join(map(_bare_code, file.pieces)))
        elif file is not Reason.GENERATED:
            unread.add(path)
    return unread


def _case(flaws: Sequence[Flaw], side: str, commit: Commit) -> Row:
    """One side of a fix. A flaw that the fix left is labelled in the case of the later fix."""
    fix = flaws[0].pair.fix
    expected = [_label(it.pair, it.pair.before) for it in flaws if side == "before"]
    safe = [_label(it.pair, it.pair.after) for it in flaws if side == "after" and it.is_gone]
    models = sorted({it.labelled_by_model for it in flaws if it.labelled_by_model})
    return {
        "id": f"{fix.commit.id[:12]}-{side}",
        "cluster": flaws[0].cluster,
        "folder": f"{_TREES}/{commit.id[:12]}",
        "complete": False,
        "expected": expected,
        "safe": safe,
        "labelled_by_model": ", ".join(models) or None,
        "evidence": {"repository": fix.repository.name, "commit": commit.id},
    }


def _label(pair: Pair, version: Version) -> Row:
    """The whole function, since a fix often adds a check some lines away from the faulty call.

    Without a CWE, any finding in it would be a hit, so the label covers only what changed.
    """
    first, last = version.lines if pair.cwe else version.changed_span
    return {
        "flaw": pair.id,
        **({"cwe": pair.cwe} if pair.cwe else {"kind": ANY_KIND}),
        "file": hide_advisory_ids(version.path),
        "line": first,
        "end_line": last,
    }
