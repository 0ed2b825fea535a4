"""Starting a program. Every scanner, auditor, adapter and MCP server is started here.

The program ends when secgauge does. It is finished once its own process is, whatever its children
do. What it prints takes bounded memory, and reaches us without the environment's secrets.
"""

import asyncio
import os
import shutil
import subprocess
import sysconfig
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import cast

from secgauge.core.errors import BadInput
from secgauge.execute import guardian
from secgauge.execute.redaction import redactor

LOG_BYTES = 16 << 20
"""How much is kept of the end of a log."""
MAX_LINE_BYTES = 64 << 20
# How long to wait for the last output of a finished program, whose child may hold the pipe open.
_DRAIN_SECONDS = 0.3
_GRACE_SECONDS = 2
_numbers = count()

Listener = Callable[[str], object]
"""Gets each line as it is printed. If it raises, the program is ended and `wait` raises that."""


def find_program(name: str, remedy: str = "install it, or correct it", path: str = "") -> str:
    """Look on `path`, on PATH, and then among the tools that were installed with secgauge."""
    places = [path, os.environ.get("PATH", ""), sysconfig.get_path("scripts")]
    found = shutil.which(name, path=os.pathsep.join(filter(None, places)))
    if found is None:
        raise BadInput(f"{name} is not on PATH, nor an executable file; {remedy}")
    return str(Path(found).absolute())


class Printed:
    """The last `limit` bytes that a program printed to one stream."""

    def __init__(self, limit: int = LOG_BYTES, listener: Listener | None = None) -> None:
        self._limit, self._listener = limit, listener
        self._kept, self._line = bytearray(), bytearray()
        self.redact: Callable[[str], str] = str
        self.is_whole = True

    def add(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > self._limit:
            del self._kept[: len(self._kept) - self._limit]
            self.is_whole = False
        if self._listener:
            *lines, rest = data.split(b"\n")
            for line in lines:
                self._line += line
                self.end_line()
            self._line += rest
            if len(self._line) > MAX_LINE_BYTES:
                self.end_line()

    def end_line(self) -> None:
        line, self._line = self._line, bytearray()
        if self._listener and line.strip():
            self._listener(self.redact(line.decode(errors="replace").rstrip()))

    def text(self) -> str:
        return self.redact(self._kept.decode("utf-8-sig", "replace"))


class Process(asyncio.SubprocessProtocol):
    """A running program."""

    def __init__(self, output: Printed, log: Printed) -> None:
        self._streams = {1: output, 2: log}
        self._ended, self._drained = asyncio.Event(), asyncio.Event()
        self._failure: Exception | None = None

    def send(self, data: bytes, last: bool = False) -> None:
        """Write to its standard input, and close that if this is the `last`."""
        pipe = cast(asyncio.WriteTransport, self.transport.get_pipe_transport(0))
        if not pipe.is_closing():
            pipe.write(data)
            if last:
                pipe.close()

    async def wait(self) -> int:
        """Its exit code, once all that it printed has been read."""
        await self._ended.wait()
        guardian.dispose(self.transport.get_pid())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._drained.wait(), _DRAIN_SECONDS)
        for stream in self._streams.values():
            self._listen(stream.end_line)
        if self._failure:
            raise self._failure
        return self.transport.get_returncode() or 0

    async def let_finish(self) -> None:
        """Close its input, and give it a moment to end by itself."""
        self.send(b"", last=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._ended.wait(), _GRACE_SECONDS)

    def _listen(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self._failure = self._failure or error
            guardian.dispose(self.transport.get_pid())

    # asyncio calls these.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._listen(lambda: self._streams[fd].add(data))

    def process_exited(self) -> None:
        self._ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()


@asynccontextmanager
async def launch(
    words: Sequence[str],
    output: Printed,
    log: Printed,
    folder: Path | None = None,
    environment: Mapping[str, str] = os.environ,
) -> AsyncIterator[Process]:
    """Run a program, without a shell, for as long as the context lasts.

    `output` and `log` collect its standard output and standard error, and may be the same.
    """
    output.redact = log.redact = redactor(environment)
    number = str(next(_numbers))
    program = str(folder / words[0]) if folder and os.sep in words[0] else words[0]
    transport, process = await asyncio.get_running_loop().subprocess_exec(
        lambda: Process(output, log),
        find_program(program, path=environment.get("PATH", "")),
        *words[1:],
        stderr=subprocess.STDOUT if log is output else subprocess.PIPE,
        cwd=folder,
        env={**environment, guardian.MARK: number},
        start_new_session=True,
    )
    try:
        with guardian.guarded(transport.get_pid()):
            yield process
    finally:
        if transport.get_returncode() is None:
            guardian.end_marked(guardian.MARK, number)
        with suppress(Exception):
            await process.wait()
        transport.close()


def last_line(log: str) -> str:
    return log.strip().rpartition("\n")[2][:300]
