"""Where scans and audits run: here, or on a Dask cluster. The job is the same function."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.programs import Distributable
from secgauge.runner import remote

T = TypeVar("T")


class Pool:
    """A job's first argument is the system. This one runs it in this process."""

    def __init__(self, system: Distributable) -> None:
        self._system = system

    def each(self, job: Callable[[Any, Any], T], items: Sequence[object]) -> list[T]:
        return [job(self._system, item) for item in items]

    async def run(self, job: Callable[..., Awaitable[T]], *arguments: object) -> T:
        return await job(self._system, *arguments)


class _Cluster(Pool):
    def __init__(self, system: Distributable, client: Any) -> None:
        super().__init__(system)
        self._client = client
        self._files = remote.pack({path.as_posix(): path for path in _own_files(system)})

    def _submit(self, job: Callable[..., Any], *arguments: object) -> Any:
        order = remote.order(job, (self._system, *arguments))
        return self._client.submit(remote.execute, self._files, order, pure=False)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return remote.outcome(future.result())
        except (KilledWorker, CancelledError, OSError) as error:
            raise Incomplete(f"the cluster lost a job ({type(error).__name__})") from None

    def each(self, job: Callable[[Any, Any], T], items: Sequence[object]) -> list[T]:
        return list(map(self._result, [self._submit(job, item) for item in items]))

    async def run(self, job: Callable[..., Awaitable[T]], *arguments: object) -> T:
        future, loop = (
            await asyncio.to_thread(self._submit, job, *arguments),
            asyncio.get_running_loop(),
        )
        done = asyncio.Event()
        future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
        await done.wait()
        result: T = await asyncio.to_thread(self._result, future)
        return result


def _own_files(system: Distributable) -> Iterator[Path]:
    for path in system.user_files():
        if path.is_absolute() or os.pardir in path.parts:
            raise BadInput(
                f"a worker would not find {path}; give a path inside this folder, to be sent along"
            )
        yield path


@contextmanager
def pool(system: Distributable) -> Iterator[Pool]:
    if system.scheduler is None:
        yield Pool(system)
        return
    try:
        from distributed import Client
    except ImportError:
        raise BadInput("`scheduler` needs Dask; pip install 'secgauge[cluster]'") from None
    try:
        client = Client(system.scheduler, set_as_default=False)
    except OSError:
        raise Incomplete(f"no Dask scheduler answers at {system.scheduler}") from None
    except ValueError as error:
        raise BadInput(f"scheduler: {error}; write tcp://HOST:PORT or tls://HOST:PORT") from None
    with client:
        yield _Cluster(system, client)
