"""Finding answers that were paid for but are not in this journal, before buying them again.

They may be in a journal elsewhere in the repository, or in an export in DVC's cache or default
remote. Exports are found by listing those stores, since git may have no commit that names them:
a branch was squashed or deleted, or its author pushed to DVC without committing.
"""

import json
import logging
import os
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from secgauge.core.digest import digest
from secgauge.core.errors import Incomplete, SecgaugeError
from secgauge.core.files import read_text, write_files
from secgauge.pipeline import places
from secgauge.pipeline.lock import LOCK, Locked
from secgauge.runner.journal import EXPORT_SUFFIX, Journal, create_root
from secgauge.runner.work import Runner

_INDEX = "index.json"
_HEADER_BYTES = 4096
_THREADS = 16

log = logging.getLogger(__name__)


def runner_here(pay_again: bool = False, **terms: Any) -> Runner:
    """A runner with the current folder's journal. `terms` are its other fields."""
    root = places.journal_root()
    pay_again = pay_again or may_pay_again()
    return Runner(root, find=EarlierAnswers(root, pay_again).add_to, pay_again=pay_again, **terms)


def may_pay_again() -> bool:
    return os.environ.get("SECGAUGE_PAY_AGAIN", "").lower() in ("1", "true", "yes", "on")


@dataclass(frozen=True)
class _Store:
    """DVC's cache or its default remote."""

    objects: Any
    listings: Collection[str]
    """The hashes of its `.dir` objects, each of which lists the files of one output."""
    is_listed: bool = True
    """If not, `listings` are those that dvc.lock names."""

    def read(self, md5: str, size: int | None = None) -> bytes | None:
        """The object, or its first `size` bytes. None if the store does not have it."""
        part = {"start": 0, "end": size} if size else {}
        try:
            return bytes(self.objects.fs.cat_file(self.objects.oid_to_path(md5), **part))
        except Exception as error:
            # A web server has many ways to say that a file is not there.
            if isinstance(error, FileNotFoundError) or not self.is_listed:
                return None
            raise

    def exports_in(self, listing: str) -> list[str] | None:
        try:
            files = json.loads(self.read(listing) or b"")
            return [file["md5"] for file in files if file["relpath"].endswith(EXPORT_SUFFIX)]
        except (ValueError, LookupError, TypeError):
            return None

    def system_of(self, export: str) -> str | None:
        """The digest of the identity in an export's header; empty if the file is no export."""
        start = self.read(export, _HEADER_BYTES)
        if start is not None and b"\n" not in start:
            start = self.read(export)
        if start is None:
            return None
        try:
            return digest(json.loads(start.partition(b"\n")[0])["system"])
        except (ValueError, LookupError, TypeError):
            return ""


class EarlierAnswers:
    """Lists each place at most once, however many systems and datasets a command covers."""

    def __init__(self, root: Path, pay_again: bool) -> None:
        self._root, self._pay_again = root, pay_again

    def add_to(self, journal: Journal) -> None:
        """Give the journal its system's answers. Raises if some place could not be searched."""
        for root in self._other_journals:
            for path in sorted((root / journal.system).rglob("*.jsonl"), reverse=True):
                source = digest([path.name, path.stat().st_size])
                if not journal.has_taken(source):
                    journal.take(source, path.read_bytes(), path)
        if self._workspace is None:
            return
        try:
            self._search(self._cache, journal)
            if self._remote:
                self._search(self._remote, journal)
        except SecgaugeError:
            raise
        except Exception as error:  # Each of DVC's back ends fails in its own way.
            log.debug("the search for pushed answers failed", exc_info=True)
            if not self._pay_again:
                raise Incomplete(
                    f"DVC's remote may hold these answers, but cannot be searched ({error}); "
                    "get `dvc status --cloud` to work, or set SECGAUGE_PAY_AGAIN=1 to buy them"
                ) from None

    def _search(self, store: _Store, journal: Journal) -> None:
        exports_in, system_of = self._index["exports_in"], self._index["system_of"]
        self._learn(exports_in, store.listings, store.exports_in)
        exports = {md5 for listing in store.listings for md5 in exports_in.get(listing, ())}
        self._learn(system_of, exports, store.system_of)
        for md5 in sorted(exports):
            wanted = system_of.get(md5) == journal.system and not journal.has_taken(md5)
            if wanted and (content := store.read(md5)):
                journal.take(md5, content, f"DVC's object {md5}")

    def _learn(
        self, known: dict[str, Any], hashes: Iterable[str], read: Callable[[str], Any]
    ) -> None:
        """Add to a part of the index what `read` says of the objects that it does not know."""
        if new := [md5 for md5 in hashes if md5 not in known]:
            with ThreadPoolExecutor(_THREADS) as threads:
                results = zip(new, threads.map(read, new), strict=True)
                known.update((md5, result) for md5, result in results if result is not None)
            create_root(self._root)
            write_files(self._root, {_INDEX: json.dumps(self._index).encode()})

    @cached_property
    def _index(self) -> dict[str, dict[str, Any]]:
        """What earlier searches read. An object is named by its content, so none of it expires."""
        try:
            return dict(json.loads((self._root / _INDEX).read_bytes()))
        except (FileNotFoundError, ValueError):
            return {"exports_in": {}, "system_of": {}}

    @cached_property
    def _other_journals(self) -> list[Path]:
        return sorted(places.journals_nearby() - {self._root.resolve()})

    @cached_property
    def _workspace(self) -> Path | None:
        """None if there is none, or if DVC was never set up there."""
        found = places.workspace()
        folders = [found, *found.parents] if found else []
        return found if any((each / ".dvc").is_dir() for each in folders) else None

    @cached_property
    def _repo(self) -> Any:
        from dvc.repo import Repo

        # `uninitialized` also opens a workspace that is not in git yet.
        return Repo(str(self._workspace), uninitialized=True)

    @cached_property
    def _cache(self) -> _Store:
        return _Store(self._repo.cache.local, _listings(self._repo.cache.local))

    @cached_property
    def _remote(self) -> _Store | None:
        if not self._repo.config["core"].get("remote"):
            return None
        objects = self._repo.cloud.get_remote().odb
        try:
            listings = _listings(objects)
        except NotImplementedError:
            locked = self._locked.hashes.values()
            return _Store(objects, [md5 for md5 in locked if md5.endswith(".dir")], is_listed=False)
        if not listings and objects.fs.protocol == "local":
            self._check_mounted(Path(self._repo.cloud.get_remote().path))
        return _Store(objects, listings)

    @cached_property
    def _locked(self) -> Locked:
        assert self._workspace
        lock = self._workspace / LOCK
        return Locked(read_text(lock) if lock.exists() else "", lock)

    def _check_mounted(self, remote: Path) -> None:
        """Raise if a folder remote with nothing in it seems to be unmounted, and not just new."""
        if not (remote.parent.is_dir() and any(remote.parent.iterdir())):
            raise FileNotFoundError(f"{remote} is not there: mount it, or create it if it is new")
        if any(md5 not in self._cache.listings for md5 in self._locked.paid_outputs()):
            raise FileNotFoundError(f"{remote} lacks the answers that {LOCK} names: mount it")


def _listings(objects: Any) -> list[str]:
    try:
        # Some back ends take a failure for an empty folder in `find`, but none does in `ls`.
        objects.fs.ls(objects.path)
    except FileNotFoundError:
        return []
    paths = objects.fs.find(objects.path)
    return ["".join(objects.fs.parts(path)[-2:]) for path in paths if path.endswith(".dir")]
