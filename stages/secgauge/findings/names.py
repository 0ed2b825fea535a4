"""One spelling for each weakness, advisory and package, however a tool or a label writes it."""

import re
from functools import lru_cache
from typing import Annotated
from urllib.parse import unquote

from pydantic import AfterValidator

from secgauge.core.validation import Word

_CWE = r"cwe[-_:\s\u2010-\u2015]*0*(\d+)"
_ADVISORY = re.compile(
    r"\b(?:(?:CVE|GO|PYSEC|RUSTSEC|MAL|OSV|BDSA)-\d{4}-\d+|GHSA(?:-\w{4}){3}|SNYK-[A-Z\d-]+-\d+)\b"
)
_PACKAGE_URL = re.compile(r"pkg:([\w.+-]+)/(@?[^@?#]+)")
_SYSTEM_PACKAGES = ("alpm", "apk", "deb", "rpm")


@lru_cache(maxsize=1 << 14)
def plain_kind(name: str) -> str:
    """A kind of finding in lower case. `CWE-079`, `cwe_79` and `CWE-79: XSS` become `cwe-79`."""
    name = name.lower()
    cwe = re.fullmatch(rf"(?:external/cwe/)?{_CWE}(?:[:\s].*)?", name)
    # A name with a second CWE in it is more than a spelling of the first.
    return f"cwe-{cwe[1]}" if cwe and len(cwes_in(name)) == 1 else name


Kind = Annotated[Word, AfterValidator(plain_kind)]


@lru_cache(maxsize=1 << 14)
def is_cwe(kind: str) -> bool:
    return re.fullmatch(r"cwe-\d+", kind) is not None


def cwes_in(text: str) -> set[str]:
    return {f"CWE-{number}" for number in re.findall(rf"\b{_CWE}", text, re.IGNORECASE)}


def advisories_in(text: str) -> set[str]:
    return set(_ADVISORY.findall(text))


def package_in_url(url: str) -> str | None:
    """The package that a package URL names, as OSV writes it: `pkg:maven/a/b@1` is `a:b`."""
    found = _PACKAGE_URL.match(url)
    if not found:
        return None
    ecosystem, name = found[1], unquote(found[2])
    if ecosystem in _SYSTEM_PACKAGES:
        return name.rpartition("/")[2]
    return name.replace("/", ":") if ecosystem == "maven" else name
