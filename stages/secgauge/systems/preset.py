"""A known scanner, run as its file in presets/ says."""

import json
import re
import shlex
import shutil
import subprocess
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
from secgauge.core.settings import UserFile
from secgauge.execute.executor import Executor, Job, Tool
from secgauge.findings.finding import Scan
from secgauge.systems.projects import ANY_FAMILY, Fixture
from secgauge.systems.recipe import PRESETS, Recipe, read_recipe
from secgauge.systems.scanner import Scanner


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
        found, recipe = super().check(), self.recipe()
        if recipe.extra and recipe.extra not in self._help():
            raise BadInput(f"{recipe.pypi} is missing; install it: {recipe.install}")
        return found

    def _help(self) -> str:
        tool = self.tool()
        words, environment = [tool.locate(), "--help"], tool.environment()
        asked = subprocess.run(
            words, input="", env=environment, capture_output=True, text=True, check=False
        )
        return asked.stdout

    def version_to_pin(self) -> str:
        return self.installed_version()

    def families(self) -> Collection[str]:
        return self.claims or self.recipe().commands.keys()

    def tool(self) -> Tool:
        program, recipe = self.executable or self.kind, self.recipe()
        asking = [program, *shlex.split(recipe.version)] if recipe.version else []
        # Tools take settings and tokens from variables of their own.
        remedy = f"install it: {recipe.install}"
        return Tool(program, remedy, asking, self.version, inherits_variables=False)

    def job(self, scratch: Path, family: str = ANY_FAMILY) -> Job:
        job, recipe = super().job(scratch, family), self.recipe()
        if self.database:
            first, *others = (scratch / folder for folder in recipe.database_folders)
            _write_database(self.database, first)
            for other in others:
                shutil.copytree(first, other)
        if self.config is None:
            return job
        option = f"{recipe.config}={Path('{home}', self.config)}"
        return replace(job, arguments=[*job.arguments, option])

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
