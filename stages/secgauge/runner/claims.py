"""Keeping two runs from buying the same answer at the same time."""

import asyncio
import fcntl
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from io import FileIO
from pathlib import Path

_FIRST_PAUSE, _LONGEST_PAUSE, _PATIENCE = 0.005, 0.2, 60

log = logging.getLogger(__name__)


class Claims:
    """One file that all runs of a system share.

    A run claims a key by locking the byte at an offset taken from the key. The operating system
    releases such a lock when the process ends, however it ends.

    The file also grows by a byte with each stored answer, so that one `stat` tells a run whether
    it has to read the journal again.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: FileIO | None = None
        self._held: set[str] = set()
        self._known_size = -1
        self._warned = False

    @asynccontextmanager
    async def hold(self, key: str, give_up: Callable[[], bool]) -> AsyncIterator[bool]:
        """Wait until nobody else holds the key. Yields False if `give_up` ended the wait."""
        pause, waited = _FIRST_PAUSE, 0.0
        while not self._try_to_claim(key):
            if give_up():
                yield False
                return
            if waited > _PATIENCE and not self._warned and key not in self._held:
                log.warning("waiting for another run, which is getting the same answers")
                self._warned = True
            await asyncio.sleep(pause)
            waited += pause
            pause = min(2 * pause, _LONGEST_PAUSE)
        try:
            yield True
        finally:
            self._held.remove(key)
            self._lock(key, fcntl.LOCK_UN)

    def announce(self) -> None:
        """Tell the other runs that the journal has grown."""
        self._opened().write(b".")
        self._known_size += 1

    def has_news(self) -> bool:
        """Whether another run has announced anything since the last time this was asked."""
        try:
            size = self._path.stat().st_size
        except FileNotFoundError:
            return False
        known, self._known_size = self._known_size, size
        return size != known

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _try_to_claim(self, key: str) -> bool:
        # A process never conflicts with its own locks, so its tasks are kept apart by `_held`.
        if key in self._held or not self._lock(key, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
        self._held.add(key)
        return True

    def _lock(self, key: str, operation: int) -> bool:
        file = self._opened()
        try:
            fcntl.lockf(file, operation, 1, int(key[:15], 16))
        except (BlockingIOError, PermissionError):
            return False
        except OSError as error:
            if not self._warned:
                log.warning("cannot lock %s (%s); start one run at a time", self._path, error)
                self._warned = True
        return True

    def _opened(self) -> FileIO:
        if self._file is None:
            self._file = FileIO(self._path, "ab")
        return self._file
