"""A known scanner, run as its file in presets/ says."""

import asyncio
import json
import re
import shlex
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import model_validator

from secgauge.core.archives import json_records
from secgauge.core.digest import digest
from secgauge.core.errors import BadInput, suggest
from secgauge.core.files import read_text
from secgauge.core.settings import UserFile
from secgauge.execute.executor import Executor, Job, Tool
from secgauge.findings.finding import Scan
from secgauge.systems.projects import ANY_FAMILY, Fixture
from secgauge.systems.recipe import PRESETS, Recipe, read_recipe
from secgauge.systems.scanner import Scanner
from secgauge.systems.semgrep_rules import RULE_TESTS, copy_for_tests


class Preset(Scanner):
    """A scanner that secgauge knows how to run."""

    executable: str | None = None
    """Its program, if that is not on PATH under the preset's name."""
    config: UserFile | None = None
    """Its configuration or rules, in place of its default ones."""
    database: UserFile | None = None
    """OSV records, of which osv-scanner's offline database is made."""

    @model_validator(mode="after")
    def _fits_the_tool(self) -> Self:
        recipe = self.recipe()
        if self.config and not recipe.config:
            raise ValueError(f"{self.kind} takes no `config` here; run it as `kind: scanner`")
        if recipe.needs_config and not self.config:
            raise ValueError(f"{self.kind} runs offline, so it needs rules; name them in `config`")
        if bool(recipe.database_folders) != (self.database is not None):
            raise ValueError(
                "`database` names the OSV records that osv-scanner, and it alone, needs"
            )
        for family in self.claims:
            if not recipe.commands.keys() & {family, ANY_FAMILY}:
                remedy = suggest(family, recipe.commands)
                raise ValueError(f"claims: {self.kind} does not scan {family!r}; {remedy}")
        return self

    def recipe(self) -> Recipe:
        recipe = read_recipe(PRESETS[self.kind])
        # The user's own rules need not flag a canary.
        return recipe.model_copy(update={"canaries": {}}) if self.config else recipe

    def check(self) -> str:
        found, recipe, tool = super().check(), self.recipe(), self.tool()
        if recipe.extra and not self.setup:
            asking = [tool.program, "--help"]
            helper = replace(tool, version_command=asking, version_pattern=f"({recipe.extra})")
            if not asyncio.run(helper.reported_version(self.found().here)):
                raise BadInput(f"{recipe.pypi} is missing; install it: {recipe.install}")
        return found

    def version_to_pin(self) -> str:
        return self.installed_version()

    def families(self) -> Collection[str]:
        return self.claims or self.recipe().commands.keys()

    def tool(self) -> Tool:
        program, recipe = self.executable or self.kind, self.recipe()
        asking = [program, *shlex.split(recipe.version)] if recipe.version else []
        # Tools take settings and tokens from variables of their own.
        remedy = f"install it: {recipe.install}"
        return Tool(
            program,
            remedy,
            asking,
            self.version,
            known_by_hash=recipe.known_by_hash and not self.source,
            version_pattern=recipe.version_pattern,
            inherits_variables=False,
        )

    def words(self) -> list[str]:
        return [self.executable or self.kind]

    def included_files(self) -> list[Path]:
        return [file for file, _ in self._configurations()[1:]]

    def _configurations(self) -> list[tuple[Path, str]]:
        """`config` and each file that it extends, with a text that names the next one's copy.

        The tool looks for such a file from where it runs, which is the folder of the cases.
        """
        pattern, file = self.recipe().includes, self.config
        chain: dict[Path, str] = {}
        while pattern and file and file.is_file() and file not in chain:
            text = chain[file] = read_text(file)
            if not (found := re.search(pattern, text)):
                break
            extended = next(filter(Path.is_file, [Path(found[1]), file.parent / found[1]]), None)
            if extended is None:
                raise BadInput(f"{file} extends {found[1]}, which does not exist; check the path")
            copy = f"../config-{len(chain)}{extended.suffix}"
            chain[file] = text[: found.start(1)] + copy + text[found.end(1) :]
            file = extended
        return list(chain.items())

    def job(self, scratch: Path, family: str = ANY_FAMILY) -> Job:
        job, recipe = super().job(scratch, family), self.recipe()
        if self.database:
            first, *others = (scratch / folder for folder in recipe.database_folders)
            _write_database(self.database, first)
            for other in others:
                shutil.copytree(first, other)
        if self.config is None:
            return job
        config = Path("{home}", self.config)
        if family == RULE_TESTS and RULE_TESTS in recipe.commands:
            config = Path("{scratch}", "rules")
            copy_for_tests(self.config, scratch / config.name)
        elif len(chain := self._configurations()) > 1:
            config = Path("{scratch}", f"config-0{self.config.suffix}")
            for number, (file, text) in enumerate(chain):
                (scratch / f"config-{number}{file.suffix}").write_bytes(text.encode())
        return replace(job, arguments=[*job.arguments, f"{recipe.config}={config}"])

    async def scan_files(
        self, places: Mapping[str, Fixture], family: str, executor: Executor, asks_version: bool
    ) -> tuple[Scan, str | None]:
        scan, version = await super().scan_files(places, family, executor, asks_version)
        if family in self.recipe().checks_every_file:
            scan.read = scan.checked
            # The user's configuration may leave a sound file with no rule to pass.
            if self.config:
                default = self.model_copy(update={"config": None})
                scan.read = (await default.scan_files(places, family, executor, False))[0].checked
        return scan, version


def _write_database(records: Path, folder: Path) -> None:
    """osv-scanner's offline database: an archive of OSV records for each ecosystem."""
    archives: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for where, record in json_records(records):
        try:
            names = (
                each["package"]["ecosystem"] for each in record["affected"] if "package" in each
            )
            for ecosystem in {re.split(r"[:/]", name)[0].strip(".") for name in names}:
                archives[ecosystem][f"{digest(record['id'])}.json"] = json.dumps(record)
        except (KeyError, TypeError):
            raise BadInput(f"{where}: no OSV record with `id` and `affected`; remove it") from None
    folder.mkdir()
    for ecosystem, members in archives.items():
        (folder / ecosystem).mkdir(exist_ok=True)
        with zipfile.ZipFile(folder / ecosystem / "all.zip", "w") as archive:
            for name, text in members.items():
                archive.writestr(name, text)
