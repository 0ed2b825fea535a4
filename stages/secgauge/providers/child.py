"""Child processes that end when we do, along with whatever they started."""

import asyncio
import os
import shutil
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from secgauge.core.errors import BadInput

MAX_LINE_BYTES = 64 << 20


def find_program(name: str) -> str:
    found = shutil.which(name)
    if found is None:
        raise BadInput(f"{name} is not an executable file, nor on PATH; install it or correct it")
    return str(Path(found).absolute())


@asynccontextmanager
async def child(
    words: Sequence[str],
    *,
    folder: str | None = None,
    environment: Mapping[str, str] | None = None,
    stderr: int | None = None,
) -> AsyncIterator[asyncio.subprocess.Process]:
    process = await asyncio.create_subprocess_exec(
        find_program(words[0]),
        *words[1:],
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=stderr,
        cwd=folder,
        env=environment,
        limit=MAX_LINE_BYTES,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        end_group(process)
        await process.wait()


def end_group(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
