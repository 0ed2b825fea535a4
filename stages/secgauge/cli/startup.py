"""What shortens the start of a verb that scores."""

import os
from importlib import import_module

_THREADS = "OPENBLAS_NUM_THREADS"


def load_numpy() -> None:
    """Its threads take longer to start than our products take. A user's tool keeps its own."""
    if _THREADS not in os.environ:
        os.environ[_THREADS] = "1"
        import_module("numpy")
        del os.environ[_THREADS]
