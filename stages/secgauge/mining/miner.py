"""Mining from start to end: choose the fixes, make their pairs, and write them with context."""

import json
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from secgauge.core.errors import BadInput
from secgauge.mining import projects, relations
from secgauge.mining.advisories import read_advisories
from secgauge.mining.changes import Changes, find_changes
from secgauge.mining.context import Snapshot
from secgauge.mining.exclusions import Exclusions
from secgauge.mining.fixes import Fix, Fixes
from secgauge.mining.pairs import Basis, Pair, Version, changed_pairs, make_pair
from secgauge.mining.repository import Commit, Missing, Repository
from secgauge.mining.sources import Located, SourceFile, Sources
from secgauge.mining.summary import LeftOut, Reason

log = logging.getLogger(__name__)

ShowProgress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Takes items and a title, and yields the items while it shows how far it has come."""


@dataclass(frozen=True)
class Options:
    """The options of `secgauge mine`, whose help explains them."""

    repositories: Sequence[Path]
    out: Path
    projects: Path | None
    reviews: Path | None
    osv: Sequence[Path]
    commits: Path | None
    grep: str | None
    since: datetime | None
    domain: str
    benign: int
    context_chars: int
    include: Sequence[str]
    exclude: Sequence[str]


def mine(
    options: Options, left_out: LeftOut, progress: ShowProgress
) -> tuple[list[Pair], list[projects.Flaw]]:
    """Write the datasets, unless there is no pair. Returns the pairs, and the projects' flaws."""
    if options.projects:
        projects.check_folder(options.projects)
    with ExitStack() as stack:
        paths = {path.resolve(): path for path in options.repositories}.values()
        repositories = [stack.enter_context(closing(Repository(path))) for path in paths]
        _name_apart(repositories)
        sources = Sources()
        miners = {each: _Miner(each, sources, options, left_out) for each in repositories}
        fixes = _choose_fixes(repositories, options, left_out)
        pairs = [
            pair
            for fix in progress(fixes, "Comparing fixes")
            for pair in miners[fix.repository].pairs(fix)
        ]
        pairs = relations.without_repeats(pairs, left_out)
        relations.correct_clean_labels(pairs)
        relations.assign_clusters(pairs)
        # One repository at a time, so that its parsed files stay in the cache.
        pairs.sort(key=lambda pair: pair.fix.repository.name)
        by_fix = [list(group) for _, group in groupby(pairs, lambda pair: pair.fix)]
        records = (
            record
            for group in progress(by_fix, "Finding calls")
            for record in miners[group[0].fix.repository].records(group)
        )
        for each in repositories:
            if all(pair.fix.repository is not each for pair in pairs):
                log.warning("%s gave no pair", each.path)
        if not pairs:
            return [], []
        flaws = projects.flaws_of(pairs, options.reviews) if options.projects else []
        _write(options.out, records)
        if options.projects and flaws:
            projects.write(
                options.projects,
                progress(projects.by_fix(flaws), "Writing projects"),
                lambda fix, commit: miners[fix.repository].snapshot_at(commit),
            )
        return pairs, flaws


def _name_apart(repositories: Sequence[Repository]) -> None:
    """Folders of one name are told apart by the folders that hold them."""
    counts = Counter(each.name for each in repositories)
    for each in repositories:
        if counts[each.name] > 1 and "/" not in each.name:
            each.name = f"{each.path.resolve().parent.name}/{each.name}"


def _choose_fixes(
    repositories: Sequence[Repository], options: Options, left_out: LeftOut
) -> list[Fix]:
    fixes = Fixes(repositories, left_out)
    if options.commits:
        fixes.add_listed(options.commits)
    fixes.add_advised([each for path in options.osv for each in read_advisories(path)])
    if options.grep is not None:
        fixes.add_matching(options.grep)
    return fixes.chosen(options.since.replace(tzinfo=UTC).timestamp() if options.since else None)


class _Miner:
    """The work on one repository."""

    def __init__(
        self, repository: Repository, sources: Sources, options: Options, left_out: LeftOut
    ) -> None:
        self._repository, self._sources = repository, sources
        self._options, self._left_out = options, left_out
        attributes = repository.file_at(repository.head, ".gitattributes")
        self._rules = Exclusions(attributes, options.include, options.exclude)
        self._snapshot = Snapshot(repository, sources, self._rules)
        if repository.is_shallow:
            log.warning(
                "%s is a shallow clone, so it lacks older fixes; run `git fetch --unshallow`",
                repository.path,
            )

    def pairs(self, fix: Fix) -> list[Pair]:
        """A merge is compared with its first parent, which is the branch that it fixed."""
        try:
            parent = self._repository.commit(fix.commit.parents[0])
            changes = find_changes(self._repository, parent, fix.commit, self._sources, self._rules)
        except Missing:
            self._left_out.add(Reason.SHALLOW, str(fix))
            return []
        for reason, name in changes.left_out:
            self._left_out.add(reason, f"{fix} {name}")
        if not changes.changed:
            self._left_out.add(Reason.NO_FUNCTION, str(fix))
        pairs, faulty = [], []
        for pair, match in zip(changed_pairs(fix, parent, changes), changes.changed, strict=True):
            if self._was_changed_back(fix, *match):
                self._left_out.add(Reason.CHANGED_BACK, f"{fix} {match[0]}")
                continue
            pairs.append(pair)
            if pair.basis.is_faulty:
                faulty.append(match[0])
        if faulty:
            pairs += self._references(fix, parent, changes, faulty[0])
        return pairs

    def _was_changed_back(self, fix: Fix, before: Located, after: Located) -> bool:
        """Whether HEAD has the old function again, as after a revert that does not say so."""
        if fix.commit.id not in self._repository.history:
            return False
        head, old = self._repository.head, before.function
        if old.text not in self._repository.file_at(head, before.path):
            return False
        latest = self._functions(before.path, f"{head.id}:{before.path}")
        texts = [each.function.text for each in latest if each.function.full_name == old.full_name]
        return old.text in texts and after.function.text not in texts

    def _references(
        self, fix: Fix, parent: Commit, changes: Changes, faulty: Located
    ) -> list[Pair]:
        """Unchanged functions of the faulty one's file, as near to it in length as can be.

        Its callers and callees may share its flaw, and so may its overloads.
        """
        file = changes.files[faulty.path]
        if not file.after or not self._options.benign:
            return []
        changed = [side.function for match in changes.changed for side in match]
        names = {each.name for each in changed}
        related = names | {call.name for each in changed for call in each.calls}
        old, new = (self._functions(file.path, blob) for blob in (file.before, file.after))
        later = {(each.function.full_name, each.function.text): each for each in new}
        unchanged = [
            (each, later[function.full_name, function.text])
            for each in old
            if ((function := each.function).full_name, function.text) in later
            and not (function.is_test or function.is_broken)
            and function.name not in related
            and names.isdisjoint([*function.scope, *(call.name for call in function.calls)])
        ]
        unchanged.sort(key=lambda it: abs(len(it[0].function.text) - len(faulty.function.text)))
        return [
            make_pair(fix, parent, changes, before, after, Basis.UNCHANGED)
            for before, after in unchanged[: self._options.benign]
        ]

    def _functions(self, path: str, blob: str | None) -> list[Located]:
        file = self._sources.read(self._repository, path, blob) if blob else None
        return list(file.functions()) if isinstance(file, SourceFile) else []

    def records(self, pairs: Sequence[Pair]) -> list[dict[str, Any]]:
        """The records of one fix's pairs, each side with the context of its own commit."""
        records = [pair.record(self._options.domain) for pair in pairs]
        for side, commit in (("before", pairs[0].parent), ("after", pairs[0].fix.commit)):
            self.snapshot_at(commit)
            for pair, record in zip(pairs, records, strict=True):
                located = self._locate(getattr(pair, side))
                context = self._snapshot.context(located, self._options.context_chars)
                record["evidence"][side]["omitted"] = context.pop("omitted")
                record[side] |= context
        return records

    def snapshot_at(self, commit: Commit) -> Snapshot:
        try:
            self._snapshot.move_to(commit)
        except Missing:
            raise BadInput(
                f"{self._repository.path} lacks folders of {commit.id[:12]}; "
                "clone it again without --filter"
            ) from None
        return self._snapshot

    def _locate(self, version: Version) -> Located:
        return next(
            each
            for each in self._snapshot.file(version.path).functions()
            if (each.line, each.function.column) == (version.lines[0], version.column)
        )


def _write(out: Path, records: Iterator[dict[str, Any]]) -> None:
    """A record at a time, to a draft that takes the file's place once it is whole."""
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(f".{out.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines(json.dumps(record).encode() + b"\n" for record in records)
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
