"""Finding system kinds, providers, scanner presets and importers by name.

A built-in one is a file in one of our folders. A plug-in is an entry point of a package that is
installed beside secgauge. Nothing is imported before its name is asked for.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from secgauge.core.digest import digest, digest_path
from secgauge.core.errors import BadInput

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@dataclass(frozen=True, eq=False)
class Registry(Mapping[str, Any]):
    """By name, the modules of `package`, and then whatever the entry points of `group` name."""

    group: str
    package: str

    def __getitem__(self, name: str) -> Any:
        if path := _files(self.package).get(name):
            return import_module(f"{self.package}.{path.stem}") if path.suffix == ".py" else path
        entry = _entry_points(self.group)[name]
        try:
            return entry.load()
        except Exception as error:  # Another package's code can raise anything.
            raise BadInput(
                f"the plug-in {name} ({entry.value}) cannot be loaded: {error!r}; "
                "mend or uninstall its package"
            ) from None

    def __contains__(self, name: object) -> bool:
        return name in _files(self.package) or name in _entry_points(self.group)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*_files(self.package), *_entry_points(self.group)}))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def is_built_in(self, name: str) -> bool:
        return name in _files(self.package)

    def code_of(self, name: str) -> str | None:
        """The digest of a plug-in's whole package, for fingerprints. None for a built-in one."""
        if self.is_built_in(name):
            return None
        top = _entry_points(self.group)[name].module.partition(".")[0]
        return digest([digest_path(place) for place in _places(top)])


def _places(module: str) -> list[Path]:
    spec = find_spec(module)
    assert spec
    return [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]


@cache
def _files(package: str) -> dict[str, Path]:
    files = (path for folder in _places(package) for path in folder.glob("[!_.]*.*"))
    return {path.stem.replace("_", "-"): path for path in files}


@cache
def _entry_points(group: str) -> dict[str, "EntryPoint"]:
    # Reading every package's metadata is slow, so it waits until a name is not our own.
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=group)}
