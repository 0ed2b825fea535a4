"""Commands that users give as text."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from secgauge.core.digest import digest_path
from secgauge.core.settings import Settings, UserFile
from secgauge.core.validation import Listed

_INTERPRETER = re.compile(r"(python|node|ruby|perl|java|bash|sh|env|uv)[\d.]*")


def _splittable(command: str) -> str:
    if not shlex.split(command):
        raise ValueError("empty; fill it in")
    return command


CommandLine = Annotated[str, AfterValidator(_splittable)]
"""Split into words as a shell would, and never given to one."""


def is_interpreter(program: str) -> bool:
    """An interpreter differs from machine to machine, and is not what is being measured."""
    return bool(_INTERPRETER.fullmatch(Path(program).name))


class OwnCommand(Settings):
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

    def named_files(self) -> list[Path]:
        words = shlex.split(self.command)
        if is_interpreter(words[0]):
            del words[0]
        names = [word.partition("=")[2] if word.startswith("-") else word for word in words]
        # Unlike Path.is_file, this takes a word that is too long to be a file's name.
        return [Path(name) for name in names if os.path.isfile(name)]  # noqa: PTH113

    def words_from_anywhere(self) -> list[str]:
        """The command for a program that starts in another folder, with {home} before its files."""
        own = {str(path) for path in self.named_files() if not path.is_absolute()}
        words = []
        for word in shlex.split(self.command):
            option, equals, name = word.rpartition("=") if word.startswith("-") else ("", "", word)
            words.append(f"{option}{equals}{{home}}/{name}" if str(Path(name)) in own else word)
        return words
