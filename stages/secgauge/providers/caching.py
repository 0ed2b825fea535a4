"""Which start of a prompt to ask the vendor to cache. No part of this is in a journal's key."""

from dataclasses import replace
from os.path import commonprefix

from secgauge.providers.messages import Request

# No vendor caches fewer than 512 tokens, which is about this many characters.
_SHORTEST = 2048


def common_start(texts: list[str]) -> str:
    return commonprefix(texts)  # noqa: RUF071 (These are texts, not paths.)


class SharedStart:
    """Finds the text that all of a run's prompts start with, such as a template's instructions."""

    def __init__(self) -> None:
        self._text: str | None = None

    def mark(self, request: Request) -> Request:
        """The request, with the length of what it shares with all the earlier ones."""
        if not request.messages:
            return request
        text = request.messages[0].text
        if self._text is None:
            self._text = text
            return request
        if not text.startswith(self._text):
            self._text = common_start([self._text, text])
        if request.shared_start or len(self._text) < _SHORTEST:
            return request
        return replace(request, shared_start=len(self._text))


def has_long_system(request: Request) -> bool:
    return len(request.system or "") >= _SHORTEST


def split_first_message(request: Request) -> tuple[str, str] | None:
    """The first message's shared lines and its other lines, if the first are worth caching."""
    text = request.messages[0].text
    end = text.rfind("\n", 0, request.shared_start) + 1
    return (text[:end], text[end:]) if end >= _SHORTEST and text[end:].strip() else None
