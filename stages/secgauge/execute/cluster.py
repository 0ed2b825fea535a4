"""Running jobs on a Dask cluster, whose workers share no disk with us."""

import asyncio
import io
import tarfile
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from secgauge.core.digest import digest_path
from secgauge.core.errors import BadInput, Incomplete
from secgauge.execute.executor import CODE, Executor, Job, Outcome
from secgauge.execute.source.repository import absolute
from secgauge.execute.source.settings import Sourced
from secgauge.execute.source.source import Source
from secgauge.execute.trees import scratch_folder

_POLL_SECONDS = 0.2


@contextmanager
def executor_for(scheduler: str | None, program: Sourced) -> Iterator[Executor]:
    """The cluster at this address, which gets the program's source, or else this machine."""
    source = program.found()
    if scheduler is None:
        with program.running():
            yield Executor(source)
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("`scheduler` needs Dask; pip install 'secgauge[cluster]'") from None
    try:
        client = Client(scheduler, set_as_default=False)
    except OSError:
        raise Incomplete(f"no Dask scheduler answers at {scheduler}") from None
    except ValueError as error:
        raise BadInput(f"scheduler: {error}; write tcp://HOST:PORT or tls://HOST:PORT") from None
    with client:
        for path in program.user_files():
            if path.is_absolute() or not absolute(path).is_relative_to(source.top):
                raise BadInput(f"a worker would not find {path}; give a path inside the repository")
        yield _Cluster(client, source)


class _Cluster(Executor):
    def __init__(self, client: Any, source: Source) -> None:
        super().__init__(source)
        self._client, self._own_files = client, _pack(source.top, source.needed)

    async def run(self, job: Job) -> Outcome:
        from distributed import KilledWorker

        scratch = await asyncio.to_thread(_pack, job.scratch, [Path()])
        parcel = (job, scratch, self._source, self._own_files, _code())
        future = self._client.submit(_on_worker, *parcel, pure=False)
        while not future.done():
            await asyncio.sleep(_POLL_SECONDS)
        try:
            result: tuple[Outcome, bytes] = await asyncio.to_thread(future.result)
        except (KilledWorker, CancelledError, OSError) as error:
            raise Incomplete(f"the cluster lost a job ({type(error).__name__})") from None
        _unpack(result[1], job.scratch)
        return result[0]


def _on_worker(
    job: Job, scratch: bytes, source: Source, own_files: bytes, code: str
) -> tuple[Outcome, bytes]:
    from distributed import get_worker

    if code != _code():
        raise BadInput("a worker has another secgauge than this; install this one")
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    async def run_while_wanted(job: Job) -> Outcome:
        """Dask ends no job whose client has gone. It only marks it."""
        running = asyncio.create_task(Executor(source).run(job))
        while not running.done() and task.state != "cancelled":
            await asyncio.wait([running], timeout=_POLL_SECONDS)
        if not running.done():
            raise Incomplete("nobody waits for this job")
        return running.result()

    with scratch_folder() as folder, scratch_folder() as home:
        _unpack(scratch, folder)
        _unpack(own_files, home)
        (home / source.workspace).mkdir(parents=True, exist_ok=True)
        source = source.moved_to(home, Path(worker.local_directory).resolve() / "secgauge-tools")
        job = replace(job, scratch=folder)
        outcome = asyncio.run(run_while_wanted(job))
        # An empty folder of results says that the tool found nothing.
        folders = [Path(CODE, each) for each in job.also_writes if (folder / CODE / each).is_dir()]
        files = [path.relative_to(folder) for path in job.written()]
        return outcome, _pack(folder, [*folders, *files], recursive=False)


@cache
def _code() -> str:
    return digest_path(Path(__file__).parent)


def _pack(folder: Path, paths: Iterable[Path], recursive: bool = True) -> bytes:
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w", dereference=True) as archive:
        for path in paths:
            archive.add(folder / path, path.as_posix(), recursive)
    return sink.getvalue()


def _unpack(content: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        archive.extractall(folder, filter="data")
