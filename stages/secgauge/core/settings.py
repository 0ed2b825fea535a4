"""The base of everything that params.yaml and `--set` can say."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, WrapValidator, model_validator

from secgauge.core.digest import digest_path
from secgauge.core.errors import suggest
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.validation import Listed
from secgauge.core.variants import VariantName


def _exists(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


def plain_name(name: str) -> str:
    # A name becomes a DVC stage, a folder and a word of a shell command.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", name):
        raise ValueError("a name takes up to 80 letters, digits, - and _; rename it")
    return name


def _name(value: Any, as_text: Callable[[Any], str]) -> str:
    return str(value) if isinstance(value, VariantName) else plain_name(as_text(value))


UserFile = Annotated[Path, AfterValidator(_exists)]
"""A file or folder whose content counts as part of the setting."""

Name = Annotated[str, WrapValidator(_name)]
Texts = Annotated[list[str], Listed]


class Settings(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        protected_namespaces=(),
    )

    operational: ClassVar[Collection[str]] = ()
    """The keys that cannot change a result. Every other key is in the fingerprint."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """A subclass lists only its own `operational` keys."""
        inherited = (vars(base).get("operational", ()) for base in cls.__mro__)
        cls.operational = frozenset().union(*inherited)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest(str(key), cls.model_fields)}")
        return data

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        """These settings (all, if no key is given) with each file replaced by its digest."""
        return {
            key: _fingerprint(value)
            for key, value in self
            if key not in self.operational and value is not None and (not keys or key in keys)
        }

    def user_files(self) -> Iterator[Path]:
        """Every file that the fingerprint reads."""
        for key, value in self:
            if key not in self.operational:
                yield from files_of(value)


def _fingerprint(value: Any) -> Any:
    match value:
        case Settings():
            return value.fingerprint()
        case Path():
            return digest_path(value)
        case dict():
            return {key: _fingerprint(item) for key, item in value.items()}
        case list():
            return [_fingerprint(item) for item in value]
    return value


def files_of(value: Any) -> Iterator[Path]:
    match value:
        case Settings():
            yield from value.user_files()
        case Path():
            yield value
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from files_of(item)


class Kind(Settings):
    """Something that params.yaml chooses by its `kind`: a system, a judge or a model's tool."""

    kind: str
    """Which implementation the other settings are for."""

    main_setting: ClassVar[str | None] = None
    """The key that ARG sets in `KIND:ARG`."""
    pins: ClassVar[tuple[str, ...]] = ()
    """The keys that params.yaml must set, because DVC cannot see what they describe."""
    paid: ClassVar[bool] = False
    """Whether its answers cost money or much time, and so are kept in the journal."""
    uses_prompt: ClassVar[bool] = False
    """Whether it is a model, so that the track's prompt and what goes into it bear on it."""
    is_recording: ClassVar[bool] = False
    """Whether its answers were made elsewhere, and so fit only the datasets that they had."""

    @property
    def plugin_code(self) -> str | None:
        """The digest of the plug-in whose code it runs; None if it runs none."""
        return None

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        plugin = {"plugin": self.plugin_code} if self.plugin_code else {}
        return super().fingerprint(*keys) | plugin

    def missing_pins(self) -> list[str]:
        return [key for key in self.pins if getattr(self, key) is None]

    def extras(self) -> set[str]:
        """The extras of the secgauge package that it needs, such as `mcp`."""
        return set()

    def costs_money(self) -> bool:
        return self.paid

    def key_use(self) -> tuple[str, str] | None:
        """The address to which it sends a key, and the variable that holds that key."""
        return None

    def check_key(self) -> None:
        """Raise if it needs a key that is not there."""

    def check(self) -> str:
        """For `secgauge doctor`: try it at no cost, and say what was found. Raise if it fails."""
        return "needs nothing"

    def check_ready(self) -> None:
        """Raise if it could not start work now. Unlike `check`, this sends nothing."""
        self.check()

    @classmethod
    def from_environment(cls) -> dict[str, str]:
        """Settings that the command line takes from the vendor's own variables."""
        return {}


class Recording(Kind):
    """Answers that were made elsewhere."""

    path: UserFile
    """The file or folder that holds the answers."""
    recorded_with: str | None = None
    """The command that makes `path` again, shown when it lacks a case."""

    main_setting = "path"
    is_recording = True

    def marked(self, provenance: Provenance) -> Provenance:
        return replace(provenance.marked(Mark.RECORDED), recorded_with=self.recorded_with)
