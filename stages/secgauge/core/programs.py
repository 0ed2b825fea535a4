"""Commands that users give as text."""

import re
import shlex
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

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


def path_in(word: str) -> str:
    """The path that a word of a command may be: itself, or what follows `--option=`."""
    return (word.partition("=")[2] if word.startswith("-") else word).replace("{home}/", "./")
