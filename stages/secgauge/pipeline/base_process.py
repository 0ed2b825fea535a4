"""Running the base's free tools in a second process, while the head's run in this one.

A process has one current folder, and each side needs its own.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from secgauge.core.errors import Incomplete

T = TypeVar("T")


@contextmanager
def in_background(work: Mapping[str, Callable[[], T]]) -> Iterator[Callable[[], dict[str, T]]]:
    """Start some picklable calls. Yields a function that waits for their results."""
    if not work:
        yield dict
        return
    with TemporaryDirectory() as folder:
        file = Path(folder, "work")
        file.write_bytes(pickle.dumps(work))
        # With -P, no file in the user's folder is taken for a module.
        words = [sys.executable, "-P", "-m", __name__, str(file)]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:

            def results() -> dict[str, T]:
                if child.wait():
                    raise Incomplete(f"the process for the base ended with {child.returncode}")
                return dict(pickle.loads(file.read_bytes()))

            yield results


def _end_with_parent() -> None:
    """The parent writes nothing, so this read returns when it gives up or dies."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


def _main(file: Path) -> None:
    # Most of this process is imports, and searching them for garbage would only delay its end.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    work = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps({key: call() for key, call in work.items()}))
    gc.freeze()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _main(Path(sys.argv[1]))
        sys.exit(0)
    sys.exit(Incomplete.exit_code)
