"""Finding system kinds, providers, scanner presets and importers by name.

A built-in one is a file in one of our folders. A plug-in is an entry point of a package that is
installed beside secgauge. Nothing is imported before its name is asked for, so a broken plug-in
stops only those who use it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from inspect import isabstract
from pathlib import Path
from pkgutil import resolve_name
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

from secgauge.core.digest import digest, digest_path
from secgauge.core.errors import BadInput

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_REMEDY = "correct or uninstall its package"
_loaded_packages: set[str] = set()


@dataclass(frozen=True, eq=False)
class Registry(Mapping[str, Any]):
    """By name, the files of `package`, and then whatever the entry points of `group` name."""

    group: str
    package: str
    check: Callable[[Any], None]
    """Raises if what a plug-in's entry point names has the wrong shape."""

    __hash__ = object.__hash__

    def __getitem__(self, name: str) -> Any:
        if path := _files(self.package).get(name):
            return import_module(f"{self.package}.{path.stem}") if path.suffix == ".py" else path
        return _load_plugin(self, name)[0]

    def __contains__(self, name: object) -> bool:
        return name in _files(self.package) or name in _entry_points(self.group)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*_files(self.package), *_entry_points(self.group)}))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def is_built_in(self, name: str) -> bool:
        return name in _files(self.package)

    def code_of(self, name: str | None) -> str | None:
        """The digest of a plug-in's whole package. None if no plug-in has this name."""
        if name is None or self.is_built_in(name) or name not in self:
            return None
        return _load_plugin(self, name)[1]


def module_with(*functions: str, **classes: str) -> Callable[[Any], None]:
    """A check that a module has these functions, and a subclass of each `module:Class`."""

    def check(module: Any) -> None:
        for name in functions:
            if not callable(getattr(module, name, None)):
                raise BadInput(f"it should be a module with a function `{name}`")
        for name, place in classes.items():
            found, base = getattr(module, name, None), resolve_name(place)
            if not (isinstance(found, type) and issubclass(found, base)):
                raise BadInput(f"it should be a module whose `{name}` subclasses {base.__name__}")
            if isabstract(found):
                missing = ", ".join(sorted(vars(found)["__abstractmethods__"]))
                raise BadInput(f"its `{name}` does not implement {missing}")
            # Pydantic finds a field that it cannot validate only when it builds the class.
            getattr(module, name).model_rebuild()

    return check


def plugin_fault(error: BaseException) -> BadInput | None:
    """The message for an unexpected error, if it was raised inside a plug-in's code."""
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in _loaded_packages:
            place = f"{frame.f_code.co_filename}, line {line}"
            return BadInput(f"{place}: the plug-in {package} raised {error!r}; {_REMEDY}")
    return None


@cache
def _load_plugin(registry: Registry, name: str) -> tuple[Any, str]:
    """What the entry point names, and the digest of its package."""
    entry, *others = _entry_points(registry.group)[name]
    package = entry.value.partition(":")[0].partition(".")[0].strip()
    try:
        if others:
            raise BadInput(f"{others[0].value} has the same name")
        loaded = entry.load()
        registry.check(loaded)
        # A preset's file may lie outside the package.
        places = [*_places(package), *([loaded] if isinstance(loaded, Path) else [])]
        code = digest([digest_path(place) for place in places])
    except (Exception, SystemExit) as error:  # Another package's code can raise anything.
        cause = error if isinstance(error, BadInput) else repr(error)
        raise BadInput(
            f"the plug-in {name} ({entry.value}) cannot be loaded: {cause}; {_REMEDY}"
        ) from None
    _loaded_packages.add(package)
    return loaded, code


def _places(module: str) -> list[Path]:
    spec = find_spec(module)
    assert spec
    return [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]]


@cache
def _files(package: str) -> dict[str, Path]:
    files = (path for folder in _places(package) for path in folder.glob("[!_.]*.*"))
    return {path.stem.replace("_", "-"): path for path in files}


@cache
def _entry_points(group: str) -> dict[str, list["EntryPoint"]]:
    # Reading every package's metadata is slow, so it waits until a name is not our own.
    from importlib.metadata import entry_points

    found = entry_points(group=group)
    return {name: list(found.select(name=name)) for name in found.names}
