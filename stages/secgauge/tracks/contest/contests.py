"""The unit that judging and grading work on: one contest's truths beside its findings."""

from collections.abc import Iterator
from dataclasses import dataclass

from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.tracks.track import Evidence


@dataclass(frozen=True)
class Contest:
    name: str
    status: Status
    truths: list[Row]
    findings: list[Row]


def contests(evidence: Evidence) -> Iterator[Contest]:
    truths = evidence.cases.partition_by("contest", as_dict=True)
    for name, status, findings in evidence.predictions["contest", "status", "findings"].iter_rows():
        yield Contest(name, Status(status), truths[(name,)].to_dicts(), findings)


def audited_contests(evidence: Evidence) -> list[Contest]:
    """With those of which a model failed on some files, since its other findings stand."""
    return [contest for contest in contests(evidence) if contest.status is not Status.UNRECORDED]
