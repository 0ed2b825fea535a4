"""The cases on which two sets of grades differ."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Flips:
    """Each list has the largest change first."""

    fixed: list[str]
    broken: list[str]
    added: list[str]
    removed: list[str]


def _losses(grades: pl.DataFrame) -> pl.DataFrame:
    """A grade that is of no case, such as an audit's false positive, counts for its cluster."""
    loss = pl.col("loss")
    return grades.group_by(case=pl.coalesce("case_id", "cluster")).agg(
        loss=pl.when(loss.null_count() == 0).then(loss.sum().round(6)),
        is_case=pl.col("case_id").is_not_null().any(),
    )


def flips(base: pl.DataFrame, head: pl.DataFrame) -> Flips:
    """A case whose outcome is unknown on either side has not flipped."""
    both = _losses(base).join(_losses(head), on="case", how="full", coalesce=True, suffix="_head")
    was, now = pl.col("is_case"), pl.col("is_case_head")
    of_cluster = ~pl.coalesce(was, now)
    before, after = (
        pl.when(of_cluster).then(pl.col(name).fill_null(0)).otherwise(name)
        for name in ("loss", "loss_head")
    )
    both = both.with_columns(change=after - before).sort(-pl.col("change").abs(), "case")

    def cases(condition: pl.Expr) -> list[str]:
        return both.filter(condition)["case"].to_list()

    change = pl.col("change")
    return Flips(
        cases(change < 0), cases(change > 0), cases(now & was.is_null()), cases(was & now.is_null())
    )
