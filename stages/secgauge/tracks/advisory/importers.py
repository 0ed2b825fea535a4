"""The advisory track's own format, and turning its records into cases."""

import logging
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import field_validator, model_validator

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Placed, Record
from secgauge.core.tables import Row
from secgauge.core.validation import Converted, Folded, Listed, fold
from secgauge.tracks.advisory import truth
from secgauge.tracks.advisory.cases import Advisory, year_of
from secgauge.tracks.advisory.settings import AdvisorySettings
from secgauge.tracks.importing import dataset_records
from secgauge.tracks.settings import Dataset

_NOTHING = ("n/a", "#n/a", "-", "\u2013", "\u2014")

log = logging.getLogger(__name__)


class Package(Record):
    """A package with an ecosystem of its own, for an advisory that spans several."""

    name: Filled
    ecosystem: MaybeFilled


class AdvisoryRecord(Record):
    """`package` and `severity` may be empty but not absent, so that a misspelt key is noticed."""

    id: Filled
    description: Filled
    package: Annotated[list[Filled | Package], Listed]
    severity: Annotated[MaybeFilled, Folded]
    action: Annotated[truth.Action | None, Folded] = None
    ecosystem: MaybeFilled = None
    fixed: Annotated[list[Filled], Listed] = []
    installed: MaybeFilled = None
    cvss: MaybeFilled = None
    published: MaybeFilled = None
    cluster: MaybeFilled = None

    @field_validator("package", "severity", "action", "fixed", "installed", "cvss", mode="before")
    @classmethod
    def _a_dash_is_empty(cls, value: Any) -> Any:
        return None if isinstance(value, str) and fold(value) in _NOTHING else value

    @field_validator("fixed", "installed", mode="before")
    @classmethod
    def _version_as_typed(cls, value: Any) -> Any:
        if isinstance(value, Converted):
            raise ValueError(
                f"{value} is stored as a number or a date, which turns 1.10 into 1.1; "
                "format the column as Text and type it again"
            )
        return value

    @model_validator(mode="before")
    @classmethod
    def _vector_stands_for_label(cls, data: Any) -> Any:
        return {"severity": None} | data if isinstance(data, dict) and "cvss" in data else data


def read(dataset: Dataset, settings: AdvisorySettings) -> Iterator[Placed[Row]]:
    ranks = settings.ranks()
    for where, advisory in _advisories(dataset):
        if advisory.severity is not None and advisory.severity not in ranks:
            raise unknown_severity(where, advisory.severity, settings)
        yield where, advisory.row()


def unknown_severity(where: str, word: str, settings: AdvisorySettings) -> BadInput:
    return BadInput(
        f"{where}: severity {word[:40]!r} is none of {', '.join(settings.classes)}; "
        "correct it, or map it to one in the setting `words`"
    )


def _advisories(dataset: Dataset) -> Iterator[Placed[Advisory]]:
    undated = []
    for where, record in dataset_records("advisory", dataset, AdvisoryRecord):
        if record.published and not year_of(record.published):
            undated.append(where)
        try:
            severity = record.severity or _rating(record.cvss)
            action = record.action or truth.action(record.fixed, record.installed, record.ecosystem)
        except ValueError as error:
            raise BadInput(f"{where}: {error}; correct it") from None
        advisory = Advisory(
            id=record.id,
            description=record.description,
            packages=[
                (each, record.ecosystem) if isinstance(each, str) else (each.name, each.ecosystem)
                for each in record.package
            ],
            severity=severity,
            action=action,
            fixed=record.fixed,
            installed=record.installed,
            published=record.published,
            cluster=record.cluster,
        )
        yield where, advisory
    if undated:
        log.warning(
            "%s: published: no year of four digits, so %d cases are in no `year` slice; "
            "write dates as 2025-12-31",
            *(undated[0], len(undated)),
        )


def _rating(vector: str | None) -> str | None:
    rating = vector and truth.cvss_rating([vector])
    if vector and not rating:
        raise ValueError("cvss: should be a vector that starts with CVSS:3 or CVSS:4")
    return rating
