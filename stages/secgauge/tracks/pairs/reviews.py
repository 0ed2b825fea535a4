"""Decisions on pairs' labels, kept in a file of their own so that mining again keeps them."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated, Literal

from secgauge.core.errors import BadInput
from secgauge.core.records import Filled, MaybeFilled, Placed, Record, read_records
from secgauge.core.tables import Row
from secgauge.core.validation import Folded


class Review(Record):
    id: Filled
    verdict: Annotated[Literal["faulty", "clean", "skip"] | None, Folded]
    """Of the before side. `skip` keeps the pair out of scores, and an empty one decides nothing."""
    model: MaybeFilled = None
    """The model that decided; empty for a person."""
    note: MaybeFilled = None


def apply_reviews(rows: Sequence[Placed[Row]], path: Path) -> list[Placed[Row]]:
    """The pairs with their reviewed labels, and without those to skip."""
    reviews = read_reviews(path, {row["case_id"] for _, row in rows})
    kept, admitted = [], []
    for where, row in rows:
        if review := reviews.get(row["case_id"]):
            if review.verdict == "skip":
                continue
            if row["unreviewed"]:
                admitted.append(row)
            row["before_label"] = review.verdict == "faulty"
            row["after_label"] = row["before_label"] and bool(row["after_label"])
            row |= {"unreviewed": False, "labelled_by_model": review.model}
        kept.append((where, row))
    scored = [row for _, row in kept if not row["unreviewed"]]
    _mark_flaws_left(scored, reviews.keys())
    _join_clusters(scored, admitted)
    return kept


def _mark_flaws_left(scored: Sequence[Row], reviewed: Collection[str]) -> None:
    """Code that a review calls faulty is still faulty as the after side of an earlier fix."""
    faulty = [row for row in scored if row["before_label"]]
    by_code = {(it["repository"], it["before"]): it for it in faulty if it["case_id"] in reviewed}
    for row in faulty:
        if not row["after_label"] and (later := by_code.get((row["repository"], row["after"]))):
            row["after_label"] = True
            row["labelled_by_model"] = row.get("labelled_by_model") or later["labelled_by_model"]


def read_reviews(path: Path, ids: Collection[str]) -> dict[str, Review]:
    """Each pair's deciding review. A person's outranks a model's."""
    by_person: dict[str, Placed[Review]] = {}
    by_model: dict[str, Placed[Review]] = {}
    for where, review in read_records(path, Review):
        if review.id not in ids:
            raise BadInput(f"{where}: the dataset has no pair {review.id!r}; correct or remove it")
        if review.verdict:
            reviews = by_model if review.model else by_person
            first_at, first = reviews.setdefault(review.id, (where, review))
            if first.verdict != review.verdict:
                raise BadInput(
                    f"{where}: {review.id} is {review.verdict} here and {first.verdict} at "
                    f"{first_at}; remove one of them"
                )
    return {name: review for name, (_, review) in (by_model | by_person).items()}


def _join_clusters(scored: Sequence[Row], admitted: Sequence[Row]) -> None:
    """A pair that a review lets in joins the cluster of any other pair of the same method."""
    from networkx.utils import UnionFind

    def method(row: Row) -> tuple[str, ...]:
        return row["repository"], row["path"], row["name"]

    methods = {method(row) for row in admitted if all(method(row))}
    groups = UnionFind()
    for row in scored:
        if method(row) in methods:
            groups.union(row["cluster"], method(row))
    names: dict[object, str] = {}
    for row in scored:
        row["cluster"] = names.setdefault(groups[row["cluster"]], row["cluster"])
