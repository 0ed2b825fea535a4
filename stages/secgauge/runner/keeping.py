"""Stopping before answers are bought again only because a program's source has begun to count."""

from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path

from secgauge.core.digest import digest
from secgauge.core.errors import Incomplete, SecgaugeError
from secgauge.providers.messages import Json
from secgauge.runner.journal import Journal, encode

_GIVEN_UP = digest("these answers were bought again, for a program whose source counts")


def offer(line: str, where: str = "its settings") -> Incomplete:
    return Incomplete(
        "the program's source now counts, and answers were paid for before it did. If the source "
        f"has not changed since, keep them: add `keep_answers: {line}` to {where}. To buy them "
        "again, set SECGAUGE_PAY_AGAIN=1 once, or add `keep_answers: none`"
    )


def offer_to_keep(
    earlier: Mapping[str, Json], root: Path, find: Callable[[Journal], None] | None, pay_again: bool
) -> SecgaugeError | None:
    """The reason not to buy, if one of the `earlier` identities has answers.

    Whoever pays again is not asked at each later edit.
    """
    for line, identity in earlier.items():
        with closing(Journal(root, identity, find)) as journal:
            if journal.versions(_GIVEN_UP):
                continue
            if not journal.has_results():
                if journal.unsearched:
                    return journal.unsearched
            elif pay_again:
                journal.append(encode(_GIVEN_UP, None, {}))
            else:
                return offer(line)
    return None
