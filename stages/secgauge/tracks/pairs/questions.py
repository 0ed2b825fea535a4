"""The question pack, and which of its questions a method is asked."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from secgauge.core.digest import digest, short

Domain = Literal["bug", "security", "lint"]

OVERALL = {"bug": "has_bug", "security": "cwe", "lint": "lint"}
"""For each domain, the name and so the floor of a score that answers no single question."""


@dataclass(frozen=True)
class Question:
    domain: str
    text: str
    inverted: bool = False
    languages: Collection[str] | None = None


_PACK = tomllib.loads(Path(__file__).with_name("questions.toml").read_text("utf-8"))
VERSION = f"v{_PACK['version']}.{short(digest(_PACK))}"
QUESTIONS = {
    name: Question(domain, **entry)
    for domain in get_args(Domain)
    for name, entry in _PACK[domain].items()
}


def applicable(domain: str, language: str, rule: str | None) -> dict[str, str]:
    """Each question's text by its name."""
    return {
        name: each.text.format(rule=rule)
        for name, each in QUESTIONS.items()
        if each.domain == domain and (each.languages is None or language in each.languages)
    }
