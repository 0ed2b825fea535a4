"""A cache that is limited by the size of what it holds, so that long histories fit in memory."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

V = TypeVar("V")


class Cache(Generic[V]):
    """Forgets the values that were used longest ago once their sizes add up to over `limit`."""

    def __init__(self, limit: int) -> None:
        self._room = limit
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()

    def get(self, key: Hashable) -> V | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def add(self, key: Hashable, value: V, size: int) -> V:
        self._entries[key] = value, size
        self._room -= size
        while self._room < 0:
            _, (_, freed) = self._entries.popitem(last=False)
            self._room += freed
        return value
