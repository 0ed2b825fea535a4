"""Giving a contest's code to an auditor, or to a model, which reads one file at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath

import polars as pl
from pydantic import ValidationError

from secgauge.core.digest import digest, short
from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.status import UNUSABLE, Status
from secgauge.core.tables import Output, Row
from secgauge.execute import git
from secgauge.execute.checkout import Checkout, check_out
from secgauge.execute.executor import CODE
from secgauge.execute.trees import Folder, Tree, scratch_folder
from secgauge.findings.audits import SEVERITIES, FindingRecord
from secgauge.findings.finding import Finding, Report
from secgauge.providers.messages import Message, Request, storable
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Session
from secgauge.runner.work import Runner, Work
from secgauge.systems.plugin_rows import require_answer
from secgauge.systems.task import Task
from secgauge.tracks.contest.answers import TruthText, withhold_answers
from secgauge.tracks.contest.cases import PREDICTIONS
from secgauge.tracks.contest.settings import CheckoutSettings, ContestSettings

_CHECKOUTS_AT_ONCE = 4
_PROMPT = Path(__file__).with_name("audit.jinja")
_TEXT = {"type": "string"}
_SEVERITY = _TEXT | {"enum": list(SEVERITIES)}
_ITEM = object_schema(title=_TEXT, description=_TEXT, severity=_SEVERITY)
_SCHEMA = object_schema(findings={"type": "array", "items": _ITEM})
# A contest takes the first of these that any of its files has.
_WORST_FIRST = (
    *(Status.UNRECORDED, Status.TOO_LONG, Status.TRUNCATED),
    *(Status.REFUSED, Status.UNPARSABLE, Status.OK),
)


@dataclass(frozen=True)
class ContestCode:
    """A contest's codebases, as a `Project`."""

    name: str
    codebases: list[Row]
    settings: CheckoutSettings
    cache: Path
    truths: Sequence[TruthText]
    """To look for in the files. They are no part of `key`, so a new truth buys no new audit."""

    @property
    def key(self) -> str:
        settings = self.settings.fingerprint("submodules", "withhold")
        return digest([self.name, self.codebases, settings])

    def can_write(self, fetching: bool) -> bool:
        is_local = all(git.is_local(each["repository"]) for each in self.codebases)
        return bool(self.codebases) and (fetching or is_local)

    def write(self, target: Path) -> Checkout:
        if not self.codebases:
            raise Incomplete("the dataset gives it no `codebases`")
        trees = [self._tree(**codebase) for codebase in self.codebases]
        checkout = check_out(trees, target, self.settings.withhold)
        return withhold_answers(target, checkout, self.truths)

    def _tree(self, repository: str, commit: str | None) -> Tree:
        if git.is_plain_folder(repository):
            return Folder(Path(repository))
        source = git.Repository(repository, self.cache)
        return git.Commit(source, commit or "HEAD", self.settings.submodules)

    def keep(self, report: Report, checkout: Checkout | None) -> Report:
        report = replace(report, findings=sorted(report.findings, key=lambda it: it.id or ""))
        if checkout is None:
            return report
        outside = checkout.outside(each.path for each in report.findings if each.path)
        return replace(
            report, commits=checkout.commits, withheld=checkout.withheld, outside_code=outside
        )


class ContestTask(Task):
    track, predictions = "contest", PREDICTIONS

    def __init__(self, inputs: pl.DataFrame, settings: ContestSettings, runner: Runner) -> None:
        super().__init__(inputs, runner)
        self._settings = settings.checkout
        self._truths: defaultdict[str, list[TruthText]] = defaultdict(list)

    def keep_from_systems(self, cases: pl.DataFrame) -> None:
        for truth in cases.iter_rows(named=True):
            self._truths[truth["contest"]].append(TruthText.of(truth))

    def projects(self) -> dict[str, ContestCode]:
        cache = self.runner.journal.with_name("checkouts")
        return {
            name: ContestCode(name, codebases, self._settings, cache, self._truths[name])
            for name, codebases in self.inputs.iter_rows()
        }

    def row(self, name: str, report: Report) -> Row:
        return {"contest": name} | report.row()

    def checked(self, row: Row) -> Row:
        require_answer(row, "findings")
        try:
            findings = [FindingRecord.model_validate(each) for each in row.get("findings") or []]
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"`{first['loc'][0]}`: {first['msg']}"
            raise BadInput(f"a bad finding in {row['contest']}: {problem}; correct it") from None
        if len({each.id for each in findings}) < len(findings):
            raise BadInput(f"two findings of one `id`, in {row['contest']}; give each its own")
        return row | {"findings": [each.model_dump() for each in findings]}

    def output(
        self, rows: Sequence[Row], provenance: Provenance, responses: bytes | None = None
    ) -> Output:
        if any(row.get("outside_code") for row in rows):
            provenance = provenance.marked(Mark.OUTSIDE_CODE)
        return super().output(rows, provenance, responses)

    def ask(self, session: Session) -> Output:
        prompt, projects = (
            Prompt(session.settings.prompt or _PROMPT, ["text"], ["path"]),
            self.projects(),
        )
        read = Work(self.runner, {}).each(
            list(projects),
            lambda name: asyncio.to_thread(self._sources, projects[name]),
            _CHECKOUTS_AT_ONCE,
            named=True,
        )
        files = [
            (name, path, text)
            for name, (_, sources) in zip(projects, read, strict=True)
            for path, text in sources.items()
        ]
        statuses: defaultdict[str, dict[str, Status]] = defaultdict(dict)
        findings: defaultdict[str, list[Finding]] = defaultdict(list)
        answers = session.ask_each(files, partial(_audit_file, session, prompt))
        for (name, path, _), (status, found) in zip(files, answers, strict=True):
            statuses[name][path] = status
            findings[name] += found
        rows = []
        for (name, project), (checkout, _) in zip(projects.items(), read, strict=True):
            report = Report(min(statuses[name].values(), key=_WORST_FIRST.index), findings[name])
            unusable = sorted(path for path, it in statuses[name].items() if it in UNUSABLE)
            rows.append(
                self.row(name, project.keep(report, checkout)) | {"unusable_files": unusable}
            )
        return self.output(rows, session.provenance(prompt.digest), session.export())

    def _sources(self, project: ContestCode) -> tuple[Checkout, dict[str, str]]:
        """The text of each file that a model reads."""
        with scratch_folder() as scratch:
            checkout = project.write(scratch / CODE)
            sources = {
                name: (scratch / CODE / name).read_text("utf-8-sig", "replace")
                for name in checkout.files
                if PurePosixPath(name).suffix in self._settings.suffixes
                and not any(fnmatchcase(f"/{name}", pattern) for pattern in self._settings.skip)
            }
        if not sources:
            raise Incomplete("`checkout.suffixes` and `checkout.skip` leave it no file to read")
        return checkout, sources


async def _audit_file(
    session: Session, prompt: Prompt, file: tuple[str, str, str]
) -> tuple[Status, list[Finding]]:
    _, path, text = file
    request = Request([Message("user", prompt.render(path=path, text=text))], schema=_SCHEMA)
    status, reply = read_reply(await session.ask(request), ["findings"])
    if status is not Status.OK:
        return status, []
    if not isinstance(reply["findings"], list):
        return Status.UNPARSABLE, []
    found = {}
    try:
        for each in reply["findings"]:
            said = {k: each.get(k) and storable(each[k]) for k in _ITEM["properties"]}
            # By its content, so that a label never passes to another finding.
            name = f"{path}#{short(digest(said))}"
            found[name] = FindingRecord.model_validate(said | {"id": name, "file": path}).finding()
    except (ValidationError, AttributeError):
        return Status.UNPARSABLE, []
    return status, list(found.values())
