"""Where a workspace keeps things. dvc.yaml names the same folders."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from secgauge.core.digest import digest, digest_bytes
from secgauge.core.files import replace_folder
from secgauge.core.variants import SEPARATOR

OUT = Path("data/out")
PRIVATE = OUT / "private"
RAW = Path("data/raw")
METRICS = Path("metrics")
REPORT = OUT / "report.md"
BOARD = "board.json"
BOARD_FORMAT = 1

# `dvc pull` fails on an output that was never pushed, unless the remote holds the same content
# under another name. So a private output with nothing private in it holds just this file, and
# `plan` has one such folder that is pushed.
BLANK = {"README": b"Outputs of private datasets stand beside this file. `dvc push` leaves them.\n"}
PUSHED_BLANK = PRIVATE / "blank"

_KEPT_IN = {"prepare": "cases", "predict": "predictions", "judge": "verdicts"}


@dataclass(frozen=True)
class Outs:
    """A stage's two output folders: the one that is pushed, and the one that is not."""

    path: Path

    @classmethod
    def of(cls, verb: str, track: str, name: str = "") -> "Outs":
        """A variant has a folder inside that of its entry, which is the stage's output."""
        if verb not in _KEPT_IN:
            return cls(Path("grades", track))
        return cls(Path(track, _KEPT_IN[verb], *name.split(SEPARATOR, 1)))

    def folder(self, private: bool) -> Path:
        return (PRIVATE if private else OUT) / self.path

    def write(self, public: Mapping[str, bytes], private: Mapping[str, bytes]) -> None:
        if private:
            # Through this file, later stages notice a private change with one dependency.
            whole = digest({name: digest_bytes(content) for name, content in private.items()})
            public = {**public, "private.digest": f"{whole}\n".encode()}
        replace_folder(self.folder(private=True), {**BLANK, **private})
        replace_folder(self.folder(private=False), public)


def write_score(
    track: str,
    metrics: Mapping[str, bytes],
    public: Mapping[str, bytes],
    private: Mapping[str, bytes],
) -> None:
    # Git keeps no empty folder, and DVC would take its absence for a change.
    nothing = {"none.json": b"{}\n"}
    Outs.of("score", track).write(public or nothing, private)
    replace_folder(METRICS / track, metrics or nothing)


def is_unused(track: str) -> bool:
    """By its plan, which DVC has just made current and which needs no library to read."""
    plan = OUT / track / "plan"
    return plan.is_dir() and not (plan / "prepare").exists()
