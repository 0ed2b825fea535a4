"""One system's report: a page for each contest, and one over them all."""

import re
from collections.abc import Iterator

import polars as pl

from secgauge.core.digest import digest, short
from secgauge.core.markdown import Grid, escape
from secgauge.core.tables import Row
from secgauge.tracks.contest.grade import Outcome

_MATCH = ["truth_id", "severity", "title", "finding_id", "reason"]
_SECTIONS = {
    "Matched": ([Outcome.EXACT], _MATCH),
    "Partly matched": ([Outcome.PARTIAL], _MATCH),
    "Missed": ([Outcome.MISSED], _MATCH[:3]),
    "Not judged": ([Outcome.UNKNOWN], _MATCH[:4]),
    "Extra findings": (
        [Outcome.FALSE_POSITIVE, Outcome.DUPLICATE, Outcome.INFORMATIONAL],
        ["finding_id", "verdict", "severity", "title"],
    ),
}


def pages(
    grades: pl.DataFrame, predictions: pl.DataFrame, baseline: pl.DataFrame | None
) -> dict[str, str]:
    if baseline is not None:
        theirs = baseline.select("case_id", baseline="verdict").drop_nulls()
        grades = grades.join(theirs, "case_id", "left", maintain_order="left")
    by_contest = grades.partition_by("contest", as_dict=True)
    found = {
        f"contests/{_file_name(audit['contest'])}.md": _page(by_contest[audit["contest"],], audit)
        for audit in predictions.iter_rows(named=True)
    }
    blocks = ["# Contests", "Each has a page of its own in contests/."]
    outside = predictions.select("contest", files_outside_code=pl.col("outside_code").list.len())
    for column in ("contest", "severity", "platform", "auditor"):
        counts = _counts(grades, column)
        if len(counts):
            counts = counts.join(outside, column).sort(column) if column == "contest" else counts
            blocks += [f"## By {column}", _grid(counts)]
    blocks.append("`files_outside_code` is - where the code was not checked out.")
    return {
        name: "\n\n".join(each) + "\n" for name, each in (found | {"contests.md": blocks}).items()
    }


def _file_name(contest: str) -> str:
    plain = re.sub(r"[^a-z0-9_-]+", "-", contest.lower())[:120]
    return plain if plain == contest else f"{plain}-{short(digest(contest))}"


def _grid(frame: pl.DataFrame) -> str:
    return Grid(frame.columns, frame.rows()).render()


def _counts(grades: pl.DataFrame, column: str) -> pl.DataFrame:
    counts = {each.value: (pl.col("verdict") == each.value).sum() for each in Outcome}
    if column == "auditor":
        del counts[Outcome.MISSED]
    elif "baseline" in grades:
        for each in (Outcome.EXACT, Outcome.PARTIAL):
            counts[f"baseline_{each}"] = (pl.col("baseline") == each.value).sum()
    return grades.drop_nulls(column).group_by(column).agg(**counts).sort(column)


def _page(grades: pl.DataFrame, audit: Row) -> list[str]:
    blocks = [f"# {escape(audit['contest'])}", *map(escape, _facts(audit))]
    blocks.append(_grid(_counts(grades, "contest").drop("contest")))
    for title, (outcomes, columns) in _SECTIONS.items():
        rows = grades.filter(pl.col("verdict").is_in(outcomes))
        if len(rows):
            beside = ["baseline"] * ("baseline" in rows and "truth_id" in columns)
            blocks += [f"## {title}", _grid(rows.select(*columns, *beside))]
    return blocks


def _facts(audit: Row) -> Iterator[str]:
    if audit["status"] != "ok":
        yield f"This audit is not whole: its status is {audit['status']}."
    if audit["outside_code"]:
        yield f"Its findings name files outside the code: {', '.join(audit['outside_code'])}."
    if audit["commits"]:
        yield f"Code: {', '.join(audit['commits'])}."
    if audit["withheld"]:
        yield f"Withheld from auditors, whole or in part: {', '.join(audit['withheld'])}."
