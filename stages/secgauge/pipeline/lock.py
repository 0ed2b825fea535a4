"""What we need of dvc.lock: the responses that it points to, and dropping removed stages."""

import json
import logging
import re
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.core.files import read_text, write_files
from secgauge.core.variants import entry_of
from secgauge.pipeline.layout import BLANK, PRIVATE, Outs
from secgauge.pipeline.params import PARAMS, read_yaml
from secgauge.pipeline.places import journal_root

LOCK = Path("dvc.lock")
_OUR_STAGES = re.compile(
    rf"^  ((?:prepare|predict|judge)-(?:{'|'.join(tracks.TRACKS)})@[\w-]+):$", re.MULTILINE
)

log = logging.getLogger(__name__)


def stage_name(verb: str, track: str, name: str) -> str:
    """The variants of a matrix share the stage of their entry."""
    return f"{verb}-{track}@{entry_of(name)}"


def costs_money(kind: Any) -> bool:
    """Whether a kind of system or judge is paid for. A mock only goes through the motions."""
    return bool(kind.paid and not getattr(kind, "is_mock", False))


def forget_stages(current: Collection[str]) -> None:
    """DVC keeps a removed stage in the lock for ever."""
    text = read_text(LOCK) if LOCK.exists() else ""
    removed = [stage for stage in _OUR_STAGES.findall(text) if stage not in current]
    if not removed:
        return
    yaml = YAML()
    lock = yaml.load(text)
    for stage in removed:
        # The system may only have been renamed, and must not be paid for again.
        if not stage.startswith("prepare") and adopt_responses(stage):
            log.warning(
                "%s is dropped; its outputs were in neither DVC's cache nor the remote", stage
            )
        del lock["stages"][stage]
    buffer = BytesIO()
    yaml.dump(lock, buffer)
    write_files(LOCK.parent, {LOCK.name: buffer.getvalue()})


def adopt_responses(stage: str, lock: Path = LOCK) -> set[Path]:
    """Copy a stage's locked responses into the journal. Returns the outputs that are unreadable."""
    from secgauge.runner.journal import EXPORT_SUFFIX, Export, adopt

    text = read_text(lock) if lock.exists() else ""
    if f"  {stage}:" not in text:
        return set()
    from dvc.repo import Repo

    unreadable = set()
    with Repo() as repo:
        for out in read_yaml(text, LOCK)["stages"][stage].get("outs", []):
            path = Path(out["path"])
            if path.is_relative_to(PRIVATE) and out.get("nfiles") == len(BLANK):
                continue
            if (listing := _fetch(repo, out["md5"])) is None:
                unreadable.add(path)
            for file in json.loads(listing or "[]"):
                if not file["relpath"].endswith(EXPORT_SUFFIX):
                    continue
                if content := _fetch(repo, file["md5"]):
                    adopt(journal_root(), Export.parse(content, file["relpath"]))
                else:
                    unreadable.add(path)
    return unreadable


def lost_responses(verb: str, track: str, system: str, lock: Path = LOCK) -> dict[bool, BadInput]:
    """Adopt a stage's responses. Returns why not to buy again those that are lost, by privacy."""
    stage = stage_name(verb, track, system)
    causes = {
        False: ", but its responses are in neither DVC's cache nor the remote; have them pushed",
        True: " on private data, whose responses are never pushed and are not here; "
        f"copy {journal_root()} from whoever ran it",
    }
    remedy = "or set SECGAUGE_PAY_AGAIN=1 to buy them again"
    return {
        private: BadInput(f"dvc.lock says that {stage} was run{causes[private]}, {remedy}")
        for private in {path.is_relative_to(PRIVATE) for path in adopt_responses(stage, lock)}
    }


class Locked:
    """The outputs that a lock of any revision points to."""

    def __init__(self, text: str, name: object) -> None:
        self.stages: dict[str, Any] = (read_yaml(text, name) or {}).get("stages", {})
        outs = (out for stage in self.stages.values() for out in stage.get("outs", []))
        self.hashes = {out["path"]: out["md5"] for out in outs}
        self._listings: dict[str, dict[str, str]] = {}
        # A diff asks for a file more than once, and a remote is slow.
        self.fetch = cache(lambda md5: _fetch(self._repo, md5))

    @cached_property
    def _repo(self) -> Any:
        from dvc.repo import Repo

        return Repo()

    def paid_outputs(self) -> Iterator[str]:
        """The hashes of the paid systems' predictions that `dvc push` shares."""
        params = self.stages.get("plan", {}).get("params", {}).get(str(PARAMS), {})
        for track in params.keys() & set(tracks.TRACKS):
            kinds = tracks.settings_model(track).system_kinds
            for name, system in (params[track].get("systems") or {}).items():
                folder = Outs.of("predict", track, name).folder(private=False).as_posix()
                kind = system.get("kind")
                if folder in self.hashes and kind in kinds and costs_money(kinds[kind]):
                    yield self.hashes[folder]

    def read(self, path: Path) -> bytes | None:
        """None if it is in neither DVC's cache nor the remote."""
        return self.fetch(md5) if (md5 := self.md5(path)) else None

    def md5(self, path: Path) -> str | None:
        for folder in map(Path.as_posix, path.parents):
            if folder in self.hashes:
                if folder not in self._listings:
                    files = json.loads(self.fetch(self.hashes[folder]) or "[]")
                    self._listings[folder] = {
                        f"{folder}/{it['relpath']}": it["md5"] for it in files
                    }
                return self._listings[folder].get(path.as_posix())
        return None


def _fetch(repo: Any, md5: str) -> bytes | None:
    """An object from DVC's cache or default remote; the workspace's copy may be of another day."""
    for open_store in (lambda: repo.cache.local, repo.cloud.get_remote_odb):
        try:
            found = open_store().get(md5)
            return bytes(found.fs.cat_file(found.path))
        except Exception:  # Each of DVC's back ends fails in its own way.
            log.debug("%s could not be read", md5, exc_info=True)
    return None
