"""Picking a failed scanner's own error out of what it printed."""

import re

from secgauge.findings.sarif import errors_in

_ERROR = re.compile(r"error|fatal|fail|invalid|panic|exception|\b(ERR|FTL)\b", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def complaint(printed: str, log: str) -> str:
    """The first lines that speak of an error, and the log's last line.

    The last line alone is often a summary. Standard output is read only if the log names no error,
    and a report printed there gives only its errors, since its findings may quote secrets.
    """
    lines = _lines(log)
    errors = list(filter(_ERROR.search, lines))
    if printed.lstrip().startswith(("{", "[{")):
        errors.insert(0, errors_in(printed))
    elif not errors:
        errors = list(filter(_ERROR.search, _lines(printed)))
    chosen = dict.fromkeys(filter(None, [*errors[:4], *lines[-1:]]))
    return " | ".join(line[:300] for line in chosen)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in _COLOUR.sub("", text).splitlines() if line.strip()]
