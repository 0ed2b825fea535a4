"""The kinds that a setting accepts, and reading a value as the kind that it names."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache, reduce
from operator import or_
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import Field, GetJsonSchemaHandler, TypeAdapter, create_model
from pydantic_core import core_schema

from secgauge.core.errors import BadInput, suggest
from secgauge.core.registry import Registry
from secgauge.core.settings import Kind

Source = tuple[Registry, Callable[[Any], type[Kind] | None]]
"""A registry, and a function that turns an entry into a class, or into None if it does not fit."""

log = logging.getLogger(__name__)


@cache
def joined(*bases: type[Kind]) -> type[Kind]:
    """One class with the settings and the behaviour of all of these."""
    name = "".join(base.__name__ for base in bases)
    return create_model(name, __base__=bases, __doc__=bases[0].__doc__)


class Kinds(Mapping[str, type[Kind]]):
    """Classes by the name of their kind. Inside `Annotated`, it validates a field as one of them.

    `own` names classes as `module:Class`. Each class is imported when it is first asked for, and
    joined with `mixin` if there is one. `title` names the whole choice in the JSON Schema.
    """

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(
        self,
        own: Mapping[str, str],
        *sources: Source,
        mixin: type[Kind] | None = None,
        title: str = "Kind",
    ) -> None:
        self._own, self._sources, self._mixin = own, sources, mixin
        self._title = title
        self._class_of = cache(self._load)

    def __getitem__(self, name: str) -> type[Kind]:
        if (found := self._class_of(name)) is None:
            raise KeyError(name)
        return found

    def __iter__(self) -> Iterator[str]:
        names = {*self._own, *(name for registry, _ in self._sources for name in registry)}
        return (name for name in sorted(names) if self._is_usable(name))

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _is_usable(self, name: str) -> bool:
        """A broken plug-in is left out of lists, so that it stops nobody who does not name it."""
        try:
            return name in self
        except BadInput as error:
            _note_once(str(error))
            return False

    def _load(self, name: str) -> type[Kind] | None:
        found: type[Kind] | None = None
        if name in self._own:
            found = resolve_name(self._own[name])
        else:
            # A plug-in cannot take a built-in name, and none is looked for under one.
            built_in = [source for source in self._sources if source[0].is_built_in(name)]
            for registry, make in built_in or self._sources:
                if name in registry and (found := make(registry[name])):
                    if code := registry.code_of(name):
                        found = _of_plugin(found, code)
                    break
        return joined(found, self._mixin) if found and self._mixin else found

    def _validate(self, value: object) -> Kind:
        if not isinstance(value, dict):
            raise ValueError("should be a set of keys and values; write {kind: ...}")
        if "kind" not in value:
            raise ValueError("has no `kind`; add one")
        if (name := str(value["kind"])) not in self:
            raise ValueError(f"unknown kind {name!r}; {suggest(name, self)}")
        return self[name].model_validate(value)

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> Any:
        names = defaultdict(list)
        for name, kind in self.items():
            names[kind].append(name)
        members = (
            _named(kind, tuple(its), self._title if len(its) > 1 else "")
            for kind, its in names.items()
        )
        union: Any = TypeAdapter(reduce(or_, members)).core_schema
        return handler(union | {"ref": self._title})


@cache
def _note_once(message: str) -> None:
    log.warning("%s", message)


@cache
def _of_plugin(kind: type[Kind], code: str) -> Any:
    """The class, with the digest of its plug-in as part of every fingerprint."""
    members = {"plugin_code": property(lambda _: code), "__doc__": kind.__doc__}
    return type(kind.__name__, (kind,), members | {"__module__": __name__})


@cache
def _named(kind: type[Kind], names: tuple[str, ...], prefix: str) -> Any:
    """The class with its `kind` spelt out, and under a name that no other class has."""
    word = re.sub(r"[\W_]", "", names[0].title())
    if not prefix and word.lower() not in kind.__name__.lower():
        prefix = word
    summary = (kind.__doc__ or "").partition("\n")[0] or None
    field: Any = Literal[names], Field(description=summary)
    return create_model(prefix + kind.__name__, __base__=kind, kind=field)
