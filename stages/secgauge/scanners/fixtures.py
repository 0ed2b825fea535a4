"""What goes into a scanner, and what comes out."""

from dataclasses import dataclass

from secgauge.core.digest import digest


@dataclass(frozen=True)
class Finding:
    """What a rule matched is never kept, since it may be a secret."""

    tool: str
    rule: str
    line: int | None = None
    end_line: int | None = None
    package: str | None = None
    ids: tuple[str, ...] = ()
    """The rule's other names: an advisory's aliases, or CWEs."""


@dataclass(frozen=True)
class Fixture:
    """All that a scanner sees of a case."""

    family: str
    path: str
    text: str

    @property
    def key(self) -> str:
        return digest([self.family, self.path, self.text])
