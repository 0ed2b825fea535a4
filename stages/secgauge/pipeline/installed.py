"""The installed secgauge, as a workspace outside the checkout sees it.

DVC can depend only on paths, and a path of this machine would spoil the shared lock. So such a
workspace holds a link to the package, and pins it in requirements.lock for teammates and CI.
"""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution, distributions, version
from pathlib import Path

import secgauge
from secgauge.core.digest import digest_path, short
from secgauge.core.files import read_text, write_files
from secgauge.pipeline.layout import OUT

PACKAGE = Path(secgauge.__file__).parent
LIBRARIES = ("cvss", "fastexcel", "jinja2", "numpy", "polars", "pyarrow", "univers")
"""Those that shape the data."""

PINS = Path("requirements.lock")
OWN_PINS = Path("secgauge-requirements.lock")
"""Holds the pins in a repository whose requirements.lock is the user's."""
# DVC fails on a link that dangles, but takes a path through one for a missing file.
LINK = OUT / "installed" / "packages"
CODE = LINK / "secgauge"
MARKER = CODE / "py.typed"
"""Named as the output of `locate`, which so reruns in a new clone or a new environment."""

_SCANNERS = ("detect-secrets", "zizmor")
_DVC = re.compile(r"dvc(-(azure|gdrive|gs|hdfs|oss|s3|ssh|webdav|webhdfs))?")


def pins_file() -> Path:
    return OWN_PINS if OWN_PINS.exists() else PINS


def link() -> None:
    write_files(LINK.parent, {".gitignore": b"*\n"})
    LINK.unlink(missing_ok=True)
    LINK.symlink_to(PACKAGE.parent)


def installed_version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def source() -> str:
    """The requirement that installs this very secgauge."""
    origin = json.loads(distribution("secgauge").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"secgauge @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"secgauge @ {origin['url']}" if origin else f"secgauge=={version('secgauge')}"


def pins() -> dict[str, str]:
    """By name, a line for each package that can change dvc.lock, and for DVC's back ends."""
    dvc = [name for each in distributions() if _DVC.fullmatch(name := _name(each.name))]
    others = {name: f"{name}=={version(name)}" for name in sorted({*LIBRARIES, *_SCANNERS, *dvc})}
    return {"secgauge": f"{source()}  {_stamp()}"} | others


def repinned(text: str) -> str:
    """Requirements with our pins in place of older ones. The user's own lines stay."""
    fresh = pins()
    lines = [fresh.pop(_name(line), line) for line in text.splitlines()]
    return "\n".join([*lines, *fresh.values(), ""])


def is_pinned() -> bool:
    """Whatever its source, is this the code that requirements.lock names?"""
    text = read_text(pins_file())
    return _stamp() in text and {f"{name}=={version(name)}" for name in LIBRARIES} <= {
        *text.split()
    }


def _stamp() -> str:
    return f"# code {short(digest_path(PACKAGE))}"


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0].lower().replace("_", "-")
