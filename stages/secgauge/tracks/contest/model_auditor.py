"""A model as an auditor, which reads one file at a time and sees no other."""

from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from secgauge.core.digest import digest, short
from secgauge.core.errors import Incomplete
from secgauge.core.status import UNUSABLE, Status
from secgauge.core.tables import Row
from secgauge.providers.messages import Message, Request, storable
from secgauge.providers.settings import Asked
from secgauge.runner.prompts import Prompt
from secgauge.runner.replies import object_schema, read_reply
from secgauge.runner.session import Runner, Session
from secgauge.tracks.contest.audits import Codebases, each_contest
from secgauge.tracks.contest.cases import SEVERITIES
from secgauge.tracks.contest.checkout import Code
from secgauge.tracks.contest.findings import Finding
from secgauge.tracks.contest.settings import Checkout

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


class ModelAuditor:
    def __init__(self, kind: Asked, settings: Checkout, runner: Runner) -> None:
        self._settings, self._runner = settings, runner
        self.prompt = Prompt(kind.prompt or _PROMPT, ["text"], ["path"])
        self.session = Session(kind, runner)

    def run(self, contests: Codebases) -> list[Row]:
        read = each_contest(contests, self._read, self._settings, self._runner)
        files = [
            (name, path, text) for name in contests for path, text in read[name]["sources"].items()
        ]
        statuses: defaultdict[str, dict[str, Status]] = defaultdict(dict)
        findings: defaultdict[str, list[Row]] = defaultdict(list)
        for (name, path, _), (status, found) in zip(
            files, self.session.each(files, self._ask), strict=True
        ):
            statuses[name][path] = status
            findings[name] += found
        return [
            {
                "contest": name,
                "status": min(statuses[name].values(), key=_WORST_FIRST.index),
                "unusable_files": sorted(
                    path for path, status in statuses[name].items() if status in UNUSABLE
                ),
                "findings": sorted(findings[name], key=lambda finding: finding["id"]),
            }
            | read[name]["code"].facts([])
            for name in contests
        ]

    async def _read(self, contest: str, code: Code) -> Row:
        sources = {
            name: (code.folder / name).read_text("utf-8-sig", "replace")
            for name in code.files
            if PurePosixPath(name).suffix in self._settings.suffixes
            and not any(fnmatchcase(f"/{name}", pattern) for pattern in self._settings.skip)
        }
        if not sources:
            raise Incomplete("`checkout.suffixes` and `checkout.skip` leave it no file to read")
        return {"code": code, "sources": sources}

    async def _ask(self, file: tuple[str, str, str]) -> tuple[Status, list[Row]]:
        _, path, text = file
        request = Request(
            [Message("user", self.prompt.render(path=path, text=text))], schema=_SCHEMA
        )
        status, reply = read_reply(await self.session.ask(request), ["findings"])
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
                found[name] = Finding.model_validate(said | {"id": name, "file": path}).model_dump()
        except (ValidationError, AttributeError):
            return Status.UNPARSABLE, []
        return status, list(found.values())
