"""Where a Python environment finds the packages that were installed from a folder.

This reads the environment's files. It starts no interpreter, which keeps `plan` quick.
"""

import json
import re
import site
import sys
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

# How setuptools' finder, and that of the `editables` library, map a module to a path.
_MAPPED = re.compile(r"""['"]([\w.]+)['"]\s*[:,]\s*['"](/[^'"\n]+)['"]""")


@dataclass
class Installs:
    roots: list[Path] = field(default_factory=list)
    """The folders that editable installs put on the import path."""
    modules: dict[str, Path] = field(default_factory=dict)
    """The modules that editable installs map to a file or folder, by name."""
    copies: dict[str, Path] = field(default_factory=dict)
    """For each module that was installed as a copy, the folder or archive that it came from."""

    projects: dict[str, Path] = field(default_factory=dict)
    """The repository's own projects by name, which may have been installed from an index."""

    def add_project(self, folder: Path) -> None:
        with suppress(OSError, ValueError, LookupError):
            name = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["name"]
            self.projects[re.sub(r"[-_.]+", "_", name).lower()] = folder

    def add_environment_of(self, interpreter: Path) -> None:
        prefix = interpreter.parent.parent
        folders = sorted(prefix.glob("lib*/python3*/site-packages"))
        # A version manager's shim has no packages beside it, and most often starts our Python.
        if not folders or prefix == Path(sys.prefix):
            folders += map(Path, site.getsitepackages())
        if not (prefix / "pyvenv.cfg").exists():
            folders.append(Path(site.getusersitepackages()))
        for folder in dict.fromkeys(folders):
            self._add_folder(folder)

    def _add_folder(self, folder: Path) -> None:
        for file in sorted(folder.glob("*.pth")):
            for line in map(str.strip, file.read_text(errors="replace").splitlines()):
                if found := re.match(r"import (_\w*editable\w*|_\w+$)", line):
                    with suppress(OSError):
                        mapped = _MAPPED.findall((folder / f"{found[1]}.py").read_text())
                        self.modules |= {name: Path(path) for name, path in mapped}
                elif line and not line.startswith(("#", "import ", "import\t")):
                    self.roots.append(folder / line)
        for metadata in folder.glob("*.dist-info"):
            project = self.projects.get(metadata.name.partition("-")[0].lower())
            if project and not (metadata / "direct_url.json").exists():
                self._add_copy(project, metadata)
        for file in folder.glob("*.dist-info/direct_url.json"):
            with suppress(ValueError, LookupError):
                self._add_origin(json.loads(file.read_bytes()), file.parent)

    def _add_origin(self, origin: dict[str, Any], metadata: Path) -> None:
        address = urlparse(origin["url"])
        if address.scheme != "file":
            return
        project = Path(unquote(address.path))
        if origin.get("dir_info", {}).get("editable"):
            self.roots += [project / "src", project]
        else:
            self._add_copy(project, metadata)

    def _add_copy(self, project: Path, metadata: Path) -> None:
        files = Distribution.at(metadata).files or ()
        names = {file.parts[0].removesuffix(".py") for file in files}
        self.copies |= dict.fromkeys(filter(str.isidentifier, names), project)
