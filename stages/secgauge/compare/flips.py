"""The cases on which two sets of grades differ."""

from collections.abc import Sequence

import polars as pl

_LISTS = ("fixed", "broken", "quieter", "noisier", "added", "removed")


def _losses(
    base: pl.DataFrame, head: pl.DataFrame, item: Sequence[str], loss: pl.Expr
) -> tuple[list[str], pl.DataFrame]:
    """The columns that name an item, and each item's mean loss over repeats, on both sides."""
    key, share = list(dict.fromkeys(["case_id", "cluster", *item])), pl.col("share")
    repeats = pl.col("repeat").n_unique().over("case_id") if "repeat" in base else 1
    old, new = (
        grades.with_columns(share=loss / repeats)
        .group_by(key)
        .agg(share.sum().round(6), unknown=share.has_nulls())
        for grades in (base, head)
    )
    both = old.join(new, key, "full", coalesce=True, nulls_equal=True)
    return key, both.with_columns(change=pl.col("share_right").fill_null(0) - share.fill_null(0))


def worse_grades(base: pl.DataFrame, head: pl.DataFrame, item: Sequence[str]) -> pl.DataFrame:
    """The head's grades of each item on which the base is known to have done better."""
    key, both = _losses(base, head, item, pl.col("loss"))
    worse = both.filter(pl.col("change") > 0, pl.col("unknown").ne_missing(True))
    return head.join(worse, key, "semi", nulls_equal=True, maintain_order="left")


def flips(
    base: pl.DataFrame, head: pl.DataFrame, item: Sequence[str], loss: pl.Expr | None = None
) -> dict[str, list[str]]:
    """Ids by how they differ, the largest change first. Loss is a mean over repeats.

    A case in which one `item` was gained and another lost is both fixed and broken. One whose
    outcome is unknown on either side has not flipped. Grades that are of no case, such as an
    audit's false positives, make their cluster quieter or noisier.
    """
    _, both = _losses(base, head, item, pl.col("loss") if loss is None else loss)
    change = pl.col("change")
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
