"""Makes a tool's Python import the checkout that is being measured, and no other.

secgauge puts this folder first on PYTHONPATH, so Python runs this file once it has read the
environment's editable installs. It must work on whichever Python 3 the tool uses.
"""

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

_HERE, *_OTHERS = map(Path, json.loads(os.environ.get("SECGAUGE_CHECKOUTS", '["."]')))


def _moved(name: str) -> str:
    """The same path in this checkout, if it is one of another checkout's own files."""
    path = Path(name).resolve()
    # One checkout may lie inside another, so the nearest counts.
    for folder in (path, *path.parents):
        installed = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
        if folder == _HERE or installed or folder.name == "site-packages":
            break
        if folder in _OTHERS:
            return str(_HERE / path.relative_to(folder))
    return name


class _Redirect:
    """Asks the other finders, and moves what they find into this checkout."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> "ModuleSpec | None":
        finders = (it for it in sys.meta_path if it is not self and hasattr(it, "find_spec"))
        spec = next(filter(None, (it.find_spec(name, path, target) for it in finders)), None)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        moved = _moved(spec.origin)
        if moved == spec.origin:
            return spec
        if not Path(moved).exists():
            message = f"No module named {name!r} in this checkout; build it with `setup`"
            raise ModuleNotFoundError(message, name=name)
        return spec_from_file_location(name, moved)


def _start() -> None:
    own = str(Path(__file__).parent)
    sys.path[:] = [_moved(entry) for entry in sys.path if entry != own]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__") and hasattr(module, "MAPPING"):
            module.MAPPING.update({key: _moved(path) for key, path in module.MAPPING.items()})
    sys.meta_path.insert(0, _Redirect())
    # This file hides the environment's own.
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if _OTHERS:
    _start()
