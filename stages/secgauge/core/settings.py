"""The base of everything that params.yaml and `--set` can say."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from secgauge.core.digest import digest_path
from secgauge.core.errors import suggest
from secgauge.core.validation import Listed


def _exists(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


def plain_name(name: str) -> str:
    # A name becomes a DVC stage, a folder and a word of a shell command.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", name):
        raise ValueError("a name takes up to 80 letters, digits, - and _; rename it")
    return name


UserFile = Annotated[Path, AfterValidator(_exists)]
"""A file or folder whose content counts as part of the setting."""

Name = Annotated[str, AfterValidator(plain_name)]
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

    operational: ClassVar[frozenset[str]] = frozenset()
    """The keys that cannot change a result. Every other key is in the fingerprint."""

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
    """A system or a judge."""

    kind: str
    datasets: Texts = []
    """The datasets that a system is scored on; all of its track's if empty."""
    deterministic: bool | None = None
    """Whether it always answers a case the same way, so that one lost detection fails a gate.

    Scanners do, unless this says otherwise.
    """

    operational = frozenset({"datasets", "deterministic"})
    main_setting: ClassVar[str | None] = None
    """The key that ARG sets in `KIND:ARG`."""
    pins: ClassVar[tuple[str, ...]] = ()
    """The keys that params.yaml must set, because DVC cannot see what they describe."""
    journalled: ClassVar[bool] = False
    """Whether it is no model, and yet its answers are paid for and so are kept in the journal."""

    def deterministic_by_default(self, prompted: bool) -> bool:
        """`prompted` says whether its answers came from a prompt, which a replay cannot know."""
        return False


def kinds(union: Any) -> dict[str, type[Kind]]:
    """The members of a union of kinds, by name."""
    members = get_args(union) or [union]
    return {
        name: each for each in members for name in get_args(each.model_fields["kind"].annotation)
    }


class Recording(Kind):
    """A system whose answers were made elsewhere."""

    path: UserFile
    recorded_with: str | None = None
    """The command that makes `path` again, shown when it lacks a case."""

    main_setting = "path"
