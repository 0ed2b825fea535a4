"""The cases on which two sets of grades differ."""

from collections.abc import Sequence

import polars as pl

_LISTS = ("fixed", "broken", "quieter", "noisier", "added", "removed")


def _by_item(grades: pl.DataFrame, item: Sequence[str], loss: pl.Expr) -> pl.DataFrame:
    repeats = pl.col("repeat").n_unique().over("case_id") if "repeat" in grades else 1
    share = pl.col("share")
    return (
        grades.with_columns(share=loss / repeats)
        .group_by(list(dict.fromkeys(["case_id", "cluster", *item])))
        .agg(share.sum().round(6), unknown=share.has_nulls())
    )


def flips(
    base: pl.DataFrame, head: pl.DataFrame, item: Sequence[str], loss: pl.Expr | None = None
) -> dict[str, list[str]]:
    """Ids by how they differ, the largest change first. Loss is a mean over repeats.

    A case in which one `item` was gained and another lost is both fixed and broken. One whose
    outcome is unknown on either side has not flipped. Grades that are of no case, such as an
    audit's false positives, make their cluster quieter or noisier.
    """
    old, new = (_by_item(it, item, pl.col("loss") if loss is None else loss) for it in (base, head))
    both = old.join(new, old.columns[:-2], "full", coalesce=True, nulls_equal=True)
    change = pl.col("share_right").fill_null(0) - pl.col("share").fill_null(0)
    cases = (
        both.group_by(
            name=pl.coalesce("case_id", "cluster"), of_case=pl.col("case_id").is_not_null()
        )
        .agg(
            gained=(-change).clip(0).sum().round(6),
            lost=change.clip(0).sum().round(6),
            known=~(pl.col("unknown").any() | pl.col("unknown_right").any()),
            was=pl.col("share").is_not_null().any(),
            now=pl.col("share_right").is_not_null().any(),
        )
        .sort("name")
    )
    shared, others = (
        cases.filter("of_case", "known", "was", "now"),
        cases.filter(~pl.col("of_case")),
    )
    found = [
        each.filter(pl.col(way) > 0).sort(way, descending=True, maintain_order=True)
        for each in (shared, others)
        for way in ("gained", "lost")
    ]
    found += [cases.filter("of_case", ~pl.col(side)) for side in ("was", "now")]
    return {how: each["name"].to_list() for how, each in zip(_LISTS, found, strict=True)}
