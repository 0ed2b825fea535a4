"""Finding and checking a project's files when its dataset is read."""

from collections.abc import Collection
from dataclasses import dataclass
from glob import escape
from pathlib import Path, PurePosixPath

from secgauge.core.digest import digest, digest_path
from secgauge.core.errors import BadInput
from secgauge.core.files import check_contained, leads_outside
from secgauge.core.limits import check_project_size
from secgauge.core.tables import Row
from secgauge.execute.git import is_local, is_plain_folder
from secgauge.tracks.scanner.project import is_withheld, visible_files
from secgauge.tracks.scanner.records import FixtureRecord, inner_path


@dataclass(frozen=True)
class Contents:
    """A project, as its cases store it."""

    project: Row
    address: str | None = None
    """Its folder or repository."""
    names: Collection[str] | None = None
    """Its files; None for a repository, which is not fetched to read its labels."""

    def lines_in(self, name: str, where: str) -> int | None:
        """The length of a labelled file, if it is known. Raises if no system would get the file."""
        if is_withheld(name, self.project["withhold"]):
            raise BadInput(
                f"{where}: {name!r} is labelled, but systems do not get it, as it may tell the "
                "answers; rename it, or correct `withhold`"
            )
        if self.names is None:
            return None
        if name not in self.names:
            raise BadInput(f"{where}: the case has no file {name!r}; give its path from the top")
        if self.address:
            return len(Path(self.address, name).read_bytes().splitlines())
        text = next(each["text"] for each in self.project["files"] if each["path"] == name)
        return len(text.encode().splitlines())


def contents_of(record: FixtureRecord, dataset: Path, where: str) -> Contents:
    """`dataset` is the file or folder that holds the record."""
    home = dataset if dataset.is_dir() else dataset.parent
    project = {"name": record.project or record.id, "withhold": sorted(record.withhold)}
    if record.files:
        return _given_files(record.files, project, where)
    if record.folder:
        return _folder(home / record.folder, home, dataset, project, where)
    assert record.repository
    beside = str(home / record.repository)
    address = beside if is_local(beside) else record.repository
    if is_plain_folder(address):
        raise BadInput(f"{where}: {address} is no git repository; give it as `folder`")
    return Contents(project | {"commit": record.commit}, address)


def _given_files(given: dict[str, str], project: Row, where: str) -> Contents:
    files = {inner_path(name): text for name, text in given.items()}
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
    if len(files) < len(given) or not folders.isdisjoint(files) or "." in files:
        raise BadInput(f"{where}: files: two of them have the same path; rename one")
    check_project_size(where, [len(text.encode()) for text in files.values()])
    listed = [{"path": name, "text": files[name]} for name in sorted(files)]
    return Contents(project | {"files": listed}, names=files.keys())


def _folder(folder: Path, home: Path, dataset: Path, project: Row, where: str) -> Contents:
    if not folder.is_dir():
        raise BadInput(f"{where}: there is no folder {folder}; give its path from {home}")
    if leads_outside(folder, home):
        raise BadInput(f"{where}: {folder} is a link out of {home}; put a copy in its place")
    check_contained(folder)
    if dataset.is_file() and dataset.resolve().is_relative_to(folder.resolve()):
        labels = dataset.resolve().relative_to(folder.resolve()).as_posix()
        project["withhold"].append(escape(labels))
    names = visible_files(folder, project["withhold"])
    if not names:
        raise BadInput(f"{where}: {folder} has no file to scan; check the path and `withhold`")
    check_project_size(f"{where}: {folder}", [(folder / name).stat().st_size for name in names])
    content = digest({name: digest_path(folder / name) for name in names})
    return Contents(project | {"folder_digest": content}, folder.as_posix(), set(names))
