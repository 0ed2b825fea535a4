"""Taking the environment's secrets out of what a program wrote, before anything stores it."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Mapping
from urllib.parse import quote

_SECRET_NAME = re.compile(
    r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|PRIVATE|MNEMONIC|COOKIE|WEBHOOK|BEARER"
    r"|(?<![A-Z])(PAT|PWD?|AUTH(ORIZATION)?|DSN|SEED|SK|PK)(?![A-Z])",
    re.IGNORECASE,
)
# A run of letters and digits that no word, version or model's name has.
_RANDOM = re.compile(r"(?<![^\W_])(?=[^\W_]*\d)(?=[^\W_]*[^\W\d_])[^\W_]{16,}")
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/@\s]+)@|[?&][^=&\s]*(?:key|token|sig)\w*=([^&\s]+)")
# An answer may rightly hold a stand-in such as `postgres` or `changeme`, or a small number.
_ORDINARY = re.compile(r".{0,5}|[a-z]{6,9}|[\d.]{6,11}")
_PATHS = re.compile(r"(~?/[\w.@+ -]+)+/?(:.*)?")


def _secrets(name: str, value: str) -> Iterator[str]:
    """The whole value if it is a secret, and the parts of it that would give it away."""
    named = name != "PWD" and _SECRET_NAME.search(name)
    # A key in Base64 may start with a slash, too.
    if _PATHS.fullmatch(value) and not (named and _RANDOM.search(value)):
        return
    parts = _RANDOM.findall(value)
    parts += [found[1] or found[2] for found in _URL_PASSWORD.finditer(value)]
    if named or parts:
        yield from (each for each in (value, *parts) if not _ORDINARY.fullmatch(each))


def _spellings(secret: str) -> set[str]:
    """As it stands in plain text, in JSON, in an address and in Base64."""
    in_json = json.dumps(secret)[1:-1]
    raw = secret.encode(errors="surrogateescape")
    encoded = base64.b64encode(raw).decode().rstrip("=")
    return {secret, in_json, in_json.replace("/", "\\/"), quote(raw, safe=""), encoded}


def redactor(environment: Mapping[str, str]) -> Callable[[str], str]:
    """A function that puts `[key]` in the place of each secret of this environment."""
    spellings = {
        spelling
        for name, value in environment.items()
        for secret in _secrets(name, value.strip())
        for spelling in _spellings(secret)
    }
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))

    def redact(text: str) -> str:
        for spelling in longest_first:
            text = text.replace(spelling, "[key]")
        return text

    return redact
