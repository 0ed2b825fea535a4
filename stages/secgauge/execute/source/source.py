"""One program's source: the files that were given and those that were inferred."""

import json
import logging
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from secgauge.core.digest import digest, digest_path
from secgauge.core.errors import BadInput, Incomplete, ToolFailed
from secgauge.core.files import write_files
from secgauge.execute.source.inference import Inference
from secgauge.execute.source.repository import Repository, absolute, is_readme
from secgauge.execute.source.site import Setup, Site

_OUTPUTS = "outputs.json"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Declared:
    """What a program's settings say about its files."""

    command: tuple[str, ...]
    """The words of the command whose code is to be followed."""
    is_known_tool: bool
    """Whether secgauge knows how it reads its files, so that the command is only its program."""
    named: tuple[Path, ...]
    """The files and folders that count already, because a setting or the command names them."""
    included: tuple[Path, ...]
    """The files that a known tool is known to read."""
    patterns: tuple[str, ...] | None
    setup: str | None


@dataclass
class Source:
    """Paths are from the top of the repository, so that this can be moved to a worker."""

    top: Path
    workspace: Path
    hashes: dict[Path, str]
    """Each file that counts."""
    needed: list[Path]
    """Those, and the others that a copy needs, such as the README that a package is built with."""
    digest: str | None
    """None if the files that are named are all there is."""
    inferred_digest: str | None
    """What `digest` would be with no `source` and no `setup`."""
    is_own_program: bool
    setup: Setup | None
    here: Site
    """How to run it from this checkout."""
    found_in: list[Path] = field(default_factory=list)
    _failure: ToolFailed | None = None

    async def site(self) -> Site:
        """Where to run it from. The first call for a version runs its `setup`."""
        if self.setup is None:
            return self.here
        if self._failure:
            raise self._failure
        copy = self.setup.place() / "source"

        def copied(path: Path) -> Path:
            return copy / path.relative_to(self.top)

        site = Site(
            copy / self.workspace,
            [copy, *self.here.checkouts],
            {entry: copied(path) for entry, path in self.here.moved.items()},
            list(map(copied, self.here.import_roots)),
            copy.with_name("environment"),
        )
        try:
            await self.setup.run_once(self.top, self.needed, site)
        except ToolFailed as failure:
            self._failure = failure
            raise
        return site

    def moved_to(self, top: Path, tools: Path) -> "Source":
        """This source on a worker, which has its files under `top` and keeps setups in `tools`."""
        roots = [] if self.setup else [top / folder for folder in self.found_in]
        roots += [top / folder.relative_to(self.top) for folder in self.here.import_roots]
        setup = self.setup and replace(self.setup, folder=tools / self.setup.folder.name)
        here = Site(top / self.workspace, [top], import_roots=roots)
        return replace(self, top=top, setup=setup, here=here)


def find_source(declared: Declared) -> Source:
    repository = Repository()
    top, patterns = repository.top, declared.patterns
    inference = Inference(repository, declared.is_known_tool)
    inference.add_command(declared.command)
    is_followed = bool(declared.command) and not declared.is_known_tool
    named = set(map(absolute, declared.named))
    for file in filter(repository.sees, named if is_followed else ()):
        inference.add_file(file)
    inference.files.update(filter(repository.holds, map(absolute, declared.included)))
    _refuse_unseen(declared, inference)
    outputs = _outputs(repository)

    def hashed(files: Iterable[Path]) -> dict[Path, str]:
        hashes = {file: digest_path(file) for file in files}
        made = (it for it in hashes if outputs.get(os.path.relpath(it)) == hashes[it])
        left_out = set(made) - {absolute(pattern) for pattern in patterns or ()}
        for name in map(os.path.relpath, filter(repository.is_tracked, sorted(left_out))):
            raise BadInput(
                f"git tracks {name}, which appeared while the tool ran; if the tool writes it, "
                f"take it out of git or add '!{name}' to `source`, and if not add '{name}'"
            )
        return {file: each for file, each in hashes.items() if file not in left_out}

    def beyond_named(files: Iterable[Path]) -> set[Path]:
        known = named | {path.resolve() for path in named}
        return {file for file in files if known.isdisjoint((file, *file.parents))}

    def digest_of(hashes: dict[Path, str], *more: object) -> str:
        return digest([{os.path.relpath(file): each for file, each in hashes.items()}, *more])[:16]

    given, excluded = _given(repository, patterns or ())
    # A known tool's own program counts through its `version`.
    program = {Path(shutil.which(it) or it).resolve() for it in declared.command if not is_followed}
    hashes = inferred = hashed(beyond_named(inference.files - excluded - program))
    if patterns:
        for file in given - excluded if is_followed else ():
            inference.add_file(file, only_code=True)
        if declared.setup:
            inference.add_setup(declared.setup, [repository.workspace, top])
            # What an earlier build left in this checkout is no part of the copy.
            inference.files = set(filter(repository.sees, inference.files))
        hashes = hashed(beyond_named((given | inference.files) - excluded))
    for path in (*hashes, *named):
        if (path in named or path.is_symlink()) and repository.other_checkout(path.resolve()):
            raise BadInput(f"{path} leads into another checkout; give a path inside this one")
    inferred_digest = digest_of(inferred) if inferred else None
    needed = {*hashes, *(file for it in named for file in (it, *it.rglob("*")) if file.is_file())}
    setup = None
    if declared.setup:
        version = digest_of(hashed(needed), declared.setup)
        tool = digest([declared.setup, patterns])[:8]
        setup = Setup(declared.setup, version, _kept_in(repository) / tool)
        folders = {it for file in needed for it in file.parents if it.is_relative_to(top)}
        needed.update(file for it in folders for file in filter(is_readme, it.iterdir()))

    def from_top(paths: Iterable[Path]) -> list[Path]:
        return sorted(path.relative_to(top) for path in paths if path.is_relative_to(top))

    return Source(
        top,
        repository.workspace.relative_to(top),
        hashes,
        from_top(filter(Path.is_file, needed)),
        digest_of(hashes, declared.setup) if patterns else inferred_digest,
        inferred_digest,
        inference.is_own_program and (is_followed or bool(hashes)),
        setup,
        _site(repository, inference.import_roots),
        from_top(inference.found_in),
    )


def _refuse_unseen(declared: Declared, inference: Inference) -> None:
    example = "as in `source: [src/, rules/]`"
    if declared.setup and not declared.patterns:
        raise BadInput(f"`setup` runs in a copy of the tool's files; list them, {example}")
    if declared.setup or declared.patterns == ():
        return
    for reason in inference.built:
        raise BadInput(
            f"the command runs {reason}, so an edit here would not be measured; list the tool's "
            f"files, {example}, and add the command that installs or builds it, as in "
            "`setup: pip install -e .` (or write `source: []` if it is not made from this "
            "repository)"
        )
    for reason in inference.hidden if declared.patterns is None else ():
        raise BadInput(
            f"secgauge cannot see which code is run by {reason}, so it would miss a change; "
            f"list the tool's files, {example} (or write `source: []` if none is in this "
            "repository)"
        )


def _given(repository: Repository, patterns: Sequence[str]) -> tuple[set[Path], set[Path]]:
    """The files that the patterns take, and those that the ones with `!` leave out."""
    given, excluded = set[Path](), set[Path]()
    for pattern in patterns:
        path = absolute(pattern.removeprefix("!"))
        if not path.is_relative_to(repository.top):
            raise BadInput(f"source: {pattern} lies outside {repository.top}; give a path inside")
        start, files = repository.matching(path)
        if pattern.startswith("!"):
            excluded.update(files)
            continue
        if files != [path]:
            files = [it for it in files if not repository.is_beside_the_point(it, start)]
        if not files:
            from_top = os.path.relpath(repository.top / pattern)
            if repository.matching(absolute(from_top))[1] and absolute(from_top) != path:
                remedy = f"paths start at this folder, so write {from_top}"
            else:
                remedy = "correct it; a file that git ignores must be named by itself"
            raise BadInput(f"source: {pattern!r} matches no file; {remedy}")
        given.update(files)
    return given, excluded


def _site(repository: Repository, import_roots: Collection[Path]) -> Site:
    entries = os.pathsep.join(os.environ.get(name, "") for name in ("PATH", "PYTHONPATH"))
    led = {it: repository.lead_here(Path(it)) for it in entries.split(os.pathsep) if it}
    moved = {entry: path for entry, path in led.items() if repository.is_own_folder(path)}
    checkouts = [repository.top, *sorted(repository.others)]
    return Site(repository.workspace, checkouts, moved, sorted(import_roots))


def _kept_in(repository: Repository) -> Path:
    """Under the real workspace, which outlives an experiment's or a comparison's copy."""
    inside = repository.workspace.relative_to(repository.top)
    if original := os.environ.get("SECGAUGE_ORIGINAL_TREE"):
        real = Path(original, inside) if Path(original, inside).is_dir() else Path(original)
    else:
        real = Path(os.environ.get("DVC_ROOT", repository.workspace))
    return real.resolve() / ".secgauge" / "tools"


def _outputs(repository: Repository) -> dict[str, str]:
    """The files that a tool made beside itself, each with the hash that its last run left."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((_kept_in(repository) / _OUTPUTS).read_bytes()))
    return {}


@contextmanager
def watching(declared: Declared, before: Source) -> Iterator[None]:
    """Around a run: note the files that the tool made, and raise if its source changed."""
    try:
        yield
    finally:
        after = before if before.setup else find_source(declared)
        changed = sorted(it for it in before.hashes if after.hashes.get(it) != before.hashes[it])
        if not changed:
            _note_outputs({k: v for k, v in after.hashes.items() if k not in before.hashes})
    for name in map(os.path.relpath, changed):
        raise Incomplete(
            f"{name} changed while the tool ran; run again. If the tool writes it, "
            f"have git ignore it, or add '!{name}' to `source`"
        )


def _note_outputs(hashes: dict[Path, str]) -> None:
    if not hashes:
        return
    repository = Repository()
    known, made = _outputs(repository), {os.path.relpath(k): v for k, v in hashes.items()}
    for name in sorted(made.keys() - known.keys()):
        log.warning("%s is taken for the tool's output; add it to .gitignore", name)
    files = {".gitignore": b"*\n", _OUTPUTS: json.dumps(known | made).encode()}
    write_files(_kept_in(repository), files)
