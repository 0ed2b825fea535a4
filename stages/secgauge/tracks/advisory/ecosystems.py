"""One name for each package ecosystem, and the order of its versions."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from secgauge.core.validation import fold

# OSV's name, then univers's class for its versions and the other names that it goes by.
_ECOSYSTEMS = {
    "npm": ("SemverVersion", "node nodejs yarn pnpm javascript"),
    "PyPI": ("PypiVersion", "pip python poetry pipenv"),
    "Maven": ("MavenVersion", "mvn gradle java"),
    "Go": ("GolangVersion", "golang gomod"),
    "crates.io": ("SemverVersion", "crates cargo rust"),
    "RubyGems": ("RubygemsVersion", "gem gems ruby bundler"),
    "NuGet": ("NugetVersion", "dotnet net"),
    "Packagist": ("PypiVersion", "composer php"),
    "Pub": ("SemverVersion", "dart"),
    "Hex": ("SemverVersion", "erlang elixir"),
    "CRAN": ("RpmVersion", "r"),
    "Hackage": ("RpmVersion", "haskell"),
    "SwiftURL": ("SemverVersion", "swift"),
    "GitHub Actions": ("SemverVersion", "actions"),
    "Alpine": ("AlpineLinuxVersion", "apk"),
    **dict.fromkeys(("Alpaquita", "Chainguard", "MinimOS", "Wolfi"), ("AlpineLinuxVersion", "")),
    "Debian": ("DebianVersion", "deb dpkg apt"),
    "Ubuntu": ("DebianVersion", ""),
    "Arch Linux": ("ArchLinuxVersion", "arch alpm"),
    "AlmaLinux": ("RpmVersion", "alma"),
    "Red Hat": ("RpmVersion", "rhel"),
    "Rocky Linux": ("RpmVersion", "rocky"),
    "SUSE": ("RpmVersion", "sles"),
    "openSUSE": ("RpmVersion", ""),
    "RPM": ("RpmVersion", "yum dnf centos fedora amazon amzn oracle mageia openeuler photon"),
}
_BY_WORD = {
    word: name
    for name, (_, others) in _ECOSYSTEMS.items()
    for word in (re.sub("[^a-z]", "", name.lower()), *others.split())
}
# SemVer misorders a distribution's epoch, tilde or revision, and ignores a fourth number.
_PACKAGED = re.compile(r"[:~]|^[\d.]+-r?\d")
_FOUR_NUMBERS = re.compile(r"[vV]?\d+(\.\d+){3}")
_COMPOSER_PATCH = re.compile(r"[-_.]?(?:patch|pl|p)\.?(\d*)$", re.IGNORECASE)


def ecosystem_of(text: str | None) -> str | None:
    """OSV's name for `pip`, `pkg:pypi`, `Debian:11` or `Red Hat Enterprise Linux 9`, if known."""
    words = re.findall("[a-z]+", fold(text or "").removeprefix("pkg:"))
    starts = ("".join(words[:length]) for length in (2, 1))
    return next((_BY_WORD[start] for start in starts if start in _BY_WORD), None)


def version_order(ecosystem: str | None, versions: Sequence[str]) -> Callable[[str], Any]:
    """A sort key for `versions`. Where the ecosystem is unknown, their form decides."""
    import univers.versions

    name = ecosystem_of(ecosystem)
    if name is None:
        kind = "RpmVersion" if any(map(_PACKAGED.search, versions)) else "SemverVersion"
    else:
        kind = _ECOSYSTEMS[name][0]
    if kind == "SemverVersion" and any(map(_FOUR_NUMBERS.match, versions)):
        kind = "RpmVersion"
    parse: Callable[[str], Any] = getattr(univers.versions, kind)
    if name == "Packagist":
        # univers's own class ignores a fourth number, and puts 2.4.6-p1 before 2.4.6.
        return lambda version: parse(_COMPOSER_PATCH.sub(r".post\1", version))
    return parse
