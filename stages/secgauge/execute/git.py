"""Fetching a commit into a cache, and writing out its files without their history.

An address or a ref comes from a dataset or from a repository's own files. It reaches git only
as an argument that cannot be an option, and never reaches a shell.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin

from filelock import FileLock

from secgauge.core.digest import digest
from secgauge.core.errors import Incomplete

_SECONDS = 1800
_DEEPEST = 8
_REF = re.compile(r"\w[\w./@+-]*")
_OPTIONS = ("core.symlinks=false", "core.autocrlf=false", "core.hooksPath=/dev/null")
# A calling git, as in a hook, sets these for its own repository.
_FOREIGN = ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_WORK_TREE", "GIT_COMMON_DIR")


class Repository:
    def __init__(self, address: str, cache: Path, may_be_local: bool = True) -> None:
        self._address, self._cache = address, cache
        self._local = may_be_local and (is_local(address) or address.startswith("file:"))
        self._folder = (cache / digest(address)).absolute()

    def _git(self, *words: str, **variables: str) -> str:
        environment = {key: value for key, value in os.environ.items() if key not in _FOREIGN}
        environment |= variables | {
            "GIT_DIR": str(self._folder),
            "GIT_ALLOW_PROTOCOL": "https:http:ssh:git" + ":file" * self._local,
            "GIT_TERMINAL_PROMPT": "0",
        }
        try:
            return subprocess.run(
                ["git", *(word for option in _OPTIONS for word in ("-c", option)), *words],
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
                timeout=_SECONDS,
                check=True,
            ).stdout
        except subprocess.TimeoutExpired:
            cause = f"no end in {_SECONDS} s"
        except subprocess.CalledProcessError as error:
            cause = error.stderr.strip().partition("\n")[0]
        if ":" not in self._address and not is_local(self._address):
            cause = "there is no such folder; write its path from the workspace"
        raise Incomplete(re.sub(r"//[^/@\s]+@", "//", f"cannot fetch {self._address} ({cause})"))

    def resolve(self, ref: str) -> str:
        """The commit. A moving ref stays where it first was, so that all systems get one code."""
        if not _REF.fullmatch(ref):
            raise Incomplete(f"{ref!r} is no commit, branch or tag")
        pin = f"refs/pinned/{digest(ref)}"
        self._cache.mkdir(parents=True, exist_ok=True)
        (self._cache / ".gitignore").write_text("*\n")
        with FileLock(self._folder.with_suffix(".lock")):
            self._git("init", "--quiet", "--bare")
            if not self._git("for-each-ref", pin):
                self._fetch(ref, pin)
            return self._git("rev-parse", f"{pin}^{{commit}}").strip()

    def _fetch(self, ref: str, pin: str) -> None:
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
        try:
            self._git(*fetch, "--depth=1", "--", self._address, f"{ref}:{pin}")
        except Incomplete:
            # A server gives out a commit only by its whole name, if at all.
            if not re.fullmatch(r"[0-9a-fA-F]{4,64}", ref):
                raise
            self._git(*fetch, f"--depth={2**31 - 1}", "--", self._address, "+refs/*:refs/all/*")
            commit = self._git("rev-parse", "--verify", f"{ref}^{{commit}}").strip()
            self._git("update-ref", pin, commit)

    def sizes(self, commit: str) -> list[int]:
        """The bytes of each file of a commit that `resolve` gave."""
        entries = self._git("ls-tree", "-r", "-l", "-z", commit).split("\0")
        return [int(entry.split()[3]) for entry in entries if entry.split()[1:2] == ["blob"]]

    def write(self, commit: str, target: Path, submodules: bool, depth: int = 0) -> None:
        """Not by `git archive`, which leaves out what a repository marks `export-ignore`."""
        target.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as scratch:
            places = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": str(target)}
            self._git("read-tree", commit, **places)
            self._git("checkout-index", "--all", "--force", **places)
        if not submodules or depth == _DEEPEST or not (target / ".gitmodules").is_file():
            return
        listing = self._git("config", "--null", "--list", "--file", str(target / ".gitmodules"))
        declared = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
        addresses = {
            path: declared.get(key.removesuffix("path") + "url")
            for key, path in declared.items()
            if key.endswith(".path")
        }
        tree = self._git("ls-tree", "-r", "-z", commit)
        for pinned, path in re.findall(r"(?:^|\0)160000 commit (\w+)\t([^\0]+)", tree):
            if address := addresses.get(path):
                if address.startswith(("./", "../")):
                    address = urljoin(f"{self._address.rstrip('/')}/", address)
                inner = Repository(address, self._cache, self._local)
                try:
                    inner.write(inner.resolve(pinned), target / path, submodules, depth + 1)
                except Incomplete as error:
                    remedy = "" if depth else "; to do without it, set `checkout.submodules: false`"
                    raise Incomplete(f"the submodule {path}: {error}{remedy}") from None


@dataclass(frozen=True)
class Commit:
    """The files of a repository at a commit, a branch or a tag, as a `Tree`."""

    repository: Repository
    ref: str
    submodules: bool = True

    def digest(self) -> str:
        return self.repository.resolve(self.ref)

    def write(self, target: Path) -> list[str]:
        self.repository.write(self.digest(), target, self.submodules)
        return []


def is_local(address: str) -> bool:
    # Unlike Path.is_dir, this takes an address that is too long to be a folder's name.
    return os.path.isdir(address)  # noqa: PTH112


def is_plain_folder(address: str) -> bool:
    return is_local(address) and not any(Path(address, it).exists() for it in (".git", "HEAD"))
