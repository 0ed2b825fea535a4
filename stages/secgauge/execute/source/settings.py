"""The settings that every program shares: its `source`, its `setup` and `keep_answers`."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from secgauge.core.digest import digest_path
from secgauge.core.programs import CommandLine, is_interpreter
from secgauge.core.settings import Kind, Settings, UserFile, files_of
from secgauge.core.validation import Listed
from secgauge.execute.launcher import find_program
from secgauge.execute.source.repository import absolute, is_ignored
from secgauge.execute.source.source import Declared, Source, find_source, watching

_KEPT = re.compile(r"source-(\w+)(?:-was-(\w+))?")


class Sourced(Kind):
    """A program, some of which may lie in the user's repository."""

    source: Annotated[list[Annotated[str, Field(min_length=1)]], Listed] | None = None
    """The files, folders and globs that make up the tool. One that starts with ! is left out."""
    setup: Annotated[str, Field(pattern=r"\S")] | None = None
    """A shell command that installs or builds the tool, in a copy of its `source`."""
    keep_answers: Annotated[str, Field(pattern=rf"^({_KEPT.pattern}|none)$")] | None = None
    """Keeps the answers that were bought before the source counted. A run shows what to write."""

    # They count through the digest of the source.
    operational = {"source", "setup", "keep_answers"}

    def words(self) -> list[str]:
        """Its command, whose code is followed through the repository; or a known tool's program."""
        return []

    def named_files(self) -> list[Path]:
        """The files that count because the command names them."""
        return []

    def included_files(self) -> list[Path]:
        """The files that it reads because one of its settings' files says so."""
        return []

    def found(self) -> Source:
        """Its source in the current folder, as it was when this was first asked."""
        key = (Path.cwd(), self._declared())
        if key not in self._found:
            self._found[key] = find_source(key[1])
        return self._found[key]

    def running(self) -> AbstractContextManager[None]:
        """The context in which to run it."""
        return watching(self._declared(), self.found())

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        if keys and "source" not in keys:
            return super().fingerprint(*keys)
        today = self.found().digest
        kept = _KEPT.fullmatch(self.keep_answers or "")
        counted = kept[2] if kept and kept[1] == today else today
        return super().fingerprint(*keys) | ({"source": counted} if counted else {})

    def earlier_forms(self, identity: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """What this identity was before its source counted, by the `keep_answers` that keeps it."""
        found = self.found()
        if self.keep_answers or found.digest is None:
            return {}
        plain = {key: value for key, value in identity.items() if key != "source"}
        forms = {}
        if (inferred := found.inferred_digest) not in (None, found.digest):
            forms[f"source-{found.digest}-was-{inferred}"] = plain | {"source": inferred}
        return forms | {f"source-{found.digest}": plain}

    def missing_pins(self) -> list[str]:
        """The source stands for a version, if it is that of the program and not only its rules."""
        missing = super().missing_pins()
        if "version" in missing and (self.source or self.found().is_own_program):
            missing.remove("version")
        return missing

    def _declared(self) -> Declared:
        # A judge, a labels file or a track's prompt beside these settings is no part of the tool.
        files = [
            it for key in ("files", "config", "database") for it in files_of(dict(self).get(key))
        ]
        return Declared(
            tuple(self.words()),
            not isinstance(self, OwnCommand),
            (*files, *self.named_files()),
            tuple(self.included_files()),
            None if self.source is None else tuple(self.source),
            self.setup,
        )

    @cached_property
    def _found(self) -> dict[tuple[Path, Declared], Source]:
        return {}


class OwnCommand(Sourced):
    """The settings of a program of the user's own."""

    command: CommandLine
    """The command that starts it. It is split into words, and never given to a shell."""
    files: Annotated[list[UserFile], Listed] | None = None
    """What else the command reads. Files named in it count without being listed."""

    def fingerprint(self, *keys: str) -> dict[str, Any]:
        return super().fingerprint(*keys) | {"program": list(map(digest_path, self.named_files()))}

    def user_files(self) -> Iterator[Path]:
        yield from super().user_files()
        yield from self.named_files()

    def words(self) -> list[str]:
        return shlex.split(self.command)

    def named_files(self) -> list[Path]:
        words = shlex.split(self.command)
        if is_interpreter(words[0]):
            del words[0]
        names = [word.partition("=")[2] if word.startswith("-") else word for word in words]
        # Unlike Path.is_file, this takes a word that is too long to be a file's name.
        files = [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113
        # What `setup` builds may lie here too, built by hand. That one does not run.
        return [file for file in files if not (self.setup and is_ignored(absolute(file)))]

    def words_from_anywhere(self) -> list[str]:
        """The command for a program that starts in another folder, with {home} before its files."""
        own = {str(path) for path in self.named_files() if not path.is_absolute()}
        words = []
        for word in shlex.split(self.command):
            option, equals, name = word.rpartition("=") if word.startswith("-") else ("", "", word)
            words.append(f"{option}{equals}{{home}}/{name}" if str(Path(name)) in own else word)
        return words

    def presence(self) -> str:
        """For `check`: that its program is there. Raises if it is not."""
        if self.setup:
            return "its source is there, and `setup` runs before the first case"
        program = shlex.split(self.command)[0].replace("{home}/", "./")
        path = self.found().here.environment(os.environ).get("PATH", "")
        return f"{find_program(program, 'install it, or correct `command`', path)} is there"


def programs_in(value: object) -> Iterator[Sourced]:
    """Every program in some settings, however deep."""
    if isinstance(value, Sourced):
        yield value
    if isinstance(value, Settings | dict):
        for inner in dict(value).values():
            yield from programs_in(inner)
