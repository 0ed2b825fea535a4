"""Finding the files that a command runs and reads, without running it.

A file too many costs a run that was not needed. A file too few passes a broken tool.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.programs import is_interpreter, path_in
from secgauge.execute.launcher import find_program
from secgauge.execute.source import mentions
from secgauge.execute.source.installs import Installs
from secgauge.execute.source.repository import (
    Repository,
    absolute,
    is_ignored,
    is_installed,
    is_readme,
)

_HIDING = re.compile(
    r"(g?make|just|tox|nox|docker(-compose)?|podman|bazel(isk)?|gradlew?|mvnw?|yarn|pnpm)(?= |$)"
    r"|(npm|bun|deno|go|cargo|uv|poetry|pdm|hatch|pipenv|pixi|dotnet|swift|bundle)"
    r"( \S+)*? (run|run-script|start|exec|task)(?= |$)"
)
_WRAPPER = re.compile(r"env|exec|time|timeout|nice|nohup|then|do|-.*|[\d.]+[smh]?|\w+=.*")
_SHELLS = (".sh", ".bash", ".zsh")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".pm", ".php", ".lua")
_CODE = (".py", *_SHELLS, *_SCRIPTS)
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".jinja", ".j2")
# What `require("./x")` may leave out of a file's name.
_ENDINGS = (*_SCRIPTS, ".json")
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|MANIFEST\.in|requirements.*\.txt|(uv|poetry|yarn)\.lock"
    r"|(GNU)?[Mm]akefile|(package|package-lock|tsconfig)\.json|go\.(mod|sum)|Cargo\.(toml|lock)"
)
_LARGEST_TEXT = 2 << 20


class Inference:
    """Collects `files`, and the reasons why they may not be all that runs."""

    def __init__(self, repository: Repository, is_known_tool: bool) -> None:
        """A known tool's binary is taken for a download, which its `version` names."""
        self.repository, self._is_known_tool = repository, is_known_tool
        self.files: set[Path] = set()
        self.hidden: list[str] = []
        """Each thing that runs code which cannot be seen from here."""
        self.built: list[str] = []
        """Each thing that would run, and is not this checkout's code as it is now."""
        self.is_own_program = False
        """Whether the program itself, and not only its rules, lies in the repository."""
        self.import_roots: set[Path] = set()
        """The folders that Python must search, wherever the program starts."""
        self.found_in: set[Path] = set()
        """The folders from which Python modules are imported."""
        self._installs, self._interpreters = Installs(), set[Path]()
        for folder in (repository.top, repository.workspace):
            self._installs.add_project(folder)
        self._read: set[Path] = set()
        self._taken: set[Path] = set()
        self._roots = self._folders_in(os.environ.get("PYTHONPATH", ""))
        self._path = os.pathsep.join(map(str, self._folders_in(os.environ.get("PATH", ""))))
        self._isolated: str | None = None

    def add_command(self, words: Sequence[str], folder: Path | None = None) -> None:
        """`folder` is that of the script that holds the command; None for the user's own."""
        workspace = self.repository.workspace
        program = next((it for it in words if not _WRAPPER.fullmatch(it)), None)
        if program is None:
            return
        for assignment in words[: words.index(program)]:
            if assignment.startswith("PYTHONPATH="):
                self._roots += self._folders_in(path_in(assignment.partition("=")[2]))
        arguments = list(words[words.index(program) + 1 :])
        name = Path(program).name
        if hiding := _HIDING.match(" ".join([name, *arguments])):
            where = f" (in a script in {os.path.relpath(folder)}/)" if folder else ""
            self.hidden.append(f"`{hiding[0]}`{where}")
        self._add_program(path_in(program), arguments)
        for option, value in zip([program, *arguments], arguments, strict=False):
            if option == "-m" and name.startswith("python"):
                self.is_own_program |= self._add_import(value, folder or workspace, as_main=True)
            elif option == "-c" and name.startswith("python"):
                self._add_mentions(mentions.in_python(value), folder or workspace)
            elif re.fullmatch(r"-\w*c", option) and name.endswith("sh"):
                self._add_mentions(_in_shell(value), folder or workspace)
            elif folder is None:
                self._add_argument(path_in(value), runs=is_interpreter(program))
        if self._isolated and self.repository.others:
            self.built.append(f"{self._isolated}, which would import another checkout's code")

    def add_setup(self, command: str, folders: Iterable[Path]) -> None:
        """The files that it names, and the manifests in `folders` and in those that it names."""
        named = [absolute(re.sub(r"\[.*", "", it)) for it in re.findall(r"[^\s'\";&|=]+", command)]
        for path in {*named, *folders}:
            if self.repository.sees(path):
                self.add_file(path)
            elif _is_folder(path) and self.repository.holds(path):
                manifests = (it for it in path.iterdir() if _MANIFEST.fullmatch(it.name))
                self.files.update(filter(self.repository.sees, manifests))

    def add_file(self, file: Path, only_code: bool = False) -> None:
        """Take a file, and whatever it leads to."""
        self.files.add(file)
        kinds = _CODE if only_code else (*_CODE, *_SETTINGS)
        if file not in self._read and file.suffix in ("", *kinds):
            self._read.add(file)
            if not _MANIFEST.fullmatch(file.name):
                self._follow(file)

    def _follow(self, file: Path) -> None:
        content = file.read_bytes() if file.stat().st_size < _LARGEST_TEXT else b""
        text, folder = content.decode("utf-8-sig", "replace"), file.resolve().parent
        first_line = text.partition("\n")[0] if text.startswith("#!") else ""
        if file.suffix == ".py" or "python" in first_line:
            if not self._interpreters:
                self._add_interpreter(Path(sys.executable))
            self._add_mentions(mentions.in_python(text), folder)
        elif file.suffix in _SHELLS or re.search(r"sh\b", first_line):
            self._add_mentions(_in_shell(text), folder)
        elif file.suffix in _SETTINGS:
            self._add_mentions(mentions.Mentions(words=mentions.in_text(text).words), folder)
        elif file.suffix or first_line:
            self._add_mentions(mentions.in_text(text), folder)

    def _add_program(self, program: str, arguments: list[str]) -> None:
        try:
            path = Path(find_program(program, path=self._path))
        except BadInput:
            return
        if path.name.startswith("python"):
            self._add_interpreter(path, arguments[:2])
        if is_interpreter(program):
            return
        repository, real = self.repository, path.resolve()
        with suppress(OSError), real.open("rb") as file:
            start = file.read(1024)
            if found := re.search(rb"\A#!.*python.*|(?<='''exec' ).*python.*", start):
                self._add_shebang(found[0].decode(errors="replace").removeprefix("#!"))
            if self._is_known_tool and is_ignored(real) and not found:
                return
            if repository.other_checkout(real):
                self.built.append(f"{real}, which lies in another checkout")
            elif not repository.holds(real):
                # A console script imports its package, and says nothing else of interest.
                text = real.read_text(errors="replace") if found else ""
                for module in re.findall(r"(?m)^\s*from ([\w.]+) import", text):
                    self.is_own_program |= self._add_import(module, real.parent)
            elif b"\0" not in start:
                self.is_own_program = True
                self.add_file(real)
            elif not self._is_known_tool:
                self._add_binary(real)

    def _add_binary(self, file: Path) -> None:
        reasons = self.hidden if self.repository.is_tracked(file) else self.built
        reasons.append(f"{os.path.relpath(file)}, a binary in the repository")

    def _add_shebang(self, line: str) -> None:
        words = [it.strip("\"'") for it in re.findall(r"\"[^\"]*\"|'[^']*'|\S+", line)]
        with suppress(BadInput, StopIteration):
            python = next(it for it in words if "python" in Path(it).name)
            self._add_interpreter(Path(find_program(python, path=self._path)), words)

    def _add_interpreter(self, path: Path, options: Sequence[str] = ()) -> None:
        for option in options:
            if re.fullmatch(r"-[a-zA-Z]*[IE][a-zA-Z]*", option):
                self._isolated = f"`python {option}`"
        if path not in self._interpreters:
            self._interpreters.add(path)
            self._installs.add_environment_of(path)
            here, installs = self.repository.here, self._installs
            installs.roots = list(map(here, installs.roots))
            installs.modules = {name: here(it) for name, it in installs.modules.items()}

    def _add_argument(self, name: str, runs: bool) -> None:
        repository, path = self.repository, absolute(name)
        if not name or "{" in name or len(name) > 1000 or not os.path.exists(path):  # noqa: PTH110
            return
        if repository.other_checkout(path.resolve()):
            raise BadInput(f"{name} lies in another checkout; give its path from this folder")
        if not repository.holds(path):
            return
        if path.is_dir():
            self._add_folder(path)
        elif path.suffix == ".jar":
            self._add_binary(path)
        elif path.is_file():
            self.is_own_program |= runs
            if runs and path.suffix in _SCRIPTS and not repository.sees(path):
                self.built.append(f"{name}, which git ignores, as it does a build's output")
            self.add_file(path)

    def _add_folder(self, folder: Path) -> None:
        repository = self.repository
        if folder in self._taken or repository.workspace.is_relative_to(folder):
            return
        self._taken.add(folder)
        self._roots.append(folder)
        self._add_files(folder, repository.files_under(folder))
        # Git ignores a folder that DVC keeps, and has its hash in this file.
        self.files.update(filter(repository.sees, [folder.with_name(f"{folder.name}.dvc")]))

    def _add_files(self, start: Path, files: Iterable[Path]) -> None:
        for file in files:
            if not self.repository.is_beside_the_point(file, start):
                self.add_file(file, only_code=True)

    def _add_mentions(self, found: mentions.Mentions, folder: Path) -> None:
        repository = self.repository
        above = [it for it in (folder, *folder.parents) if it.is_relative_to(repository.top)]
        starts = list(dict.fromkeys([*above, repository.workspace]))
        for name in sorted(found.paths):
            self._add_path(name, folder, starts)
        for word in found.words:
            files = [absolute(it / word) for it in starts] if "." in word.strip(".") else []
            for file in filter(repository.sees, files):
                if not repository.is_beside_the_point(file, folder) and _may_be_read(file):
                    self.add_file(file)
                break
        for command in found.commands:
            with suppress(ValueError):
                self.add_command(shlex.split(command), folder)
        for module in sorted(found.modules):
            self._add_import(module, folder)

    def _add_path(self, name: str, folder: Path, starts: list[Path]) -> None:
        repository = self.repository
        name = re.sub(r"^\*/(?=\w)", "", name)
        if "\n" in name or "\0" in name or len(name) > 300 or name.startswith("*"):
            return
        # A glob such as ./*.yml is one of the file's own folder.
        for start in [folder] if name.startswith("./*") else starts:
            path = absolute(start / name)
            if not path.is_relative_to(repository.top) or folder.is_relative_to(path):
                continue
            endings = _ENDINGS if name.startswith(".") else ()
            for file in filter(repository.sees, [path, *(Path(f"{path}{it}") for it in endings)]):
                if _may_be_read(file):
                    self.add_file(file)
            if _is_folder(path) and not is_installed(path):
                if not repository.is_beside_the_point(path, folder):
                    self._add_folder(path)
            elif "*" in name:
                self._add_files(folder, repository.matching(path)[1])

    def _add_import(self, module: str, folder: Path, as_main: bool = False) -> bool:
        """Whether the repository holds the module, which code in `folder` imports."""
        repository, installs = self.repository, self._installs
        dots = len(module) - len(module.lstrip("."))
        parts = module[dots:].split(".")
        if dots:
            return self._add_module(absolute(folder / ("../" * (dots - 1))), parts)
        if self._add_module(folder, parts):
            if as_main:
                self.import_roots.add(folder)
            return True
        if parts[0] in sys.stdlib_module_names:
            return False
        for root in filter(repository.holds, [*self._roots, *installs.roots]):
            if self._add_module(root, parts):
                return True
        for name, path in installs.modules.items():
            if f"{module}.".startswith(f"{name}.") and repository.holds(path):
                whole = path.parent if path.stem == "__init__" else path
                return self._add_module(whole.parent, [whole.stem], whole=True)
        if parts[0] in installs.copies:
            origin = repository.here(installs.copies[parts[0]])
            # A wheel that git tracks is a dependency, and one that it does not is a build.
            is_dependency = origin.is_file() and repository.is_tracked(origin)
            if origin.is_relative_to(repository.top) and not is_dependency:
                self.built.append(f"an installed copy of the repository's package {parts[0]}")
            return False
        # Scripts often put a folder above their own on the path.
        above = (it for it in (*folder.parents, repository.workspace) if repository.holds(it))
        return repository.holds(folder) and any(self._add_module(it, parts) for it in above)

    def _add_module(self, root: Path, parts: Sequence[str], whole: bool = False) -> bool:
        """A package is taken whole, since it may load its modules and data by any means."""
        repository = self.repository
        if not root.is_relative_to(repository.top):
            return False
        for depth, part in enumerate(parts):
            path = root / part
            if "*" in part:
                self._add_files(root, files := list(filter(repository.sees, root.glob("*.py"))))
                return bool(files)
            if repository.sees(file := root / f"{part}.py"):
                self.add_file(file)
            elif whole or any(repository.sees(path / it) for it in ("__init__.py", "__main__.py")):
                self._add_folder(path)
            elif _is_folder(path):
                root = path
                continue
            else:
                return False
            self.found_in.add(root.parents[depth - 1] if depth else root)
            return True
        return False

    def _folders_in(self, variable: str) -> list[Path]:
        return [self.repository.lead_here(Path(it)) for it in variable.split(os.pathsep) if it]


def _in_shell(text: str) -> mentions.Mentions:
    found = mentions.in_text(text)
    lines = re.sub(r"(?m)(^|\s)#.*$", "", text).replace("\\\n", " ")
    found.commands = re.split(r"\n|&&|\|\|?|;", lines)
    # A bare word may be a folder, as in `semgrep --config rules`.
    found.paths.update(re.findall(r"\s--?[\w-]+[ =]([\w-]+)(?!\S)", lines))
    return found


def _may_be_read(file: Path) -> bool:
    """A tool that mentions a README or a manifest is looking for that of the code that it scans."""
    return not is_readme(file) and not _MANIFEST.fullmatch(file.name) and file.name != ".gitignore"


def _is_folder(path: Path) -> bool:
    # Unlike Path.is_dir, this takes a word that is too long to be a folder's name.
    return os.path.isdir(path)  # noqa: PTH112
