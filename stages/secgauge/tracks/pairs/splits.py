"""Public and private splits that share no repository and no method."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

import polars as pl

from secgauge.core.errors import BadInput
from secgauge.core.records import Placed
from secgauge.core.tables import Row
from secgauge.tracks.pairs.cases import SIDES
from secgauge.tracks.pairs.settings import Pairs, PairsSettings
from secgauge.tracks.settings import Split
from secgauge.tracks.splits import drawn_private, linked


def method(source: str) -> str:
    """The same for two copies that differ only in white space."""
    return "".join(source.split())


def _repository(row: Row) -> str:
    name: str = row["repository"]
    return name.removesuffix(".git")


def choose(rows: Sequence[Placed[Row]], dataset: Pairs) -> Sequence[Placed[Row]]:
    """The pairs of the dataset's split: as the file gives it, or else by a hash."""
    given = {row["split"] for _, row in rows} & set(get_args(Split))
    if given:
        for where, row in rows:
            if row["split"] not in get_args(Split):
                raise BadInput(f"{where}: split: should be public or private; correct it")
        _check_disjoint((where, row, row["split"]) for where, row in rows)
    if dataset.split is None:
        if "private" in given and not dataset.private:
            raise BadInput(f"{dataset.path} has private pairs; set `split` to public or private")
        return rows
    if given:
        return [(where, row) for where, row in rows if row["split"] == dataset.split]
    private = _hashed_private(rows, dataset.private_share)
    wanted = dataset.split == "private"
    return [(where, row) for where, row in rows if (_repository(row) in private) == wanted]


def _hashed_private(rows: Sequence[Placed[Row]], share: float) -> set[str]:
    """Repositories that share a method go where the first of them by name goes."""
    for where, row in rows:
        if not row["repository"]:
            raise BadInput(f"{where}: repository: missing; a split needs it")
    methods = ((_repository(row), [method(row[side]) for side in SIDES]) for _, row in rows)
    return drawn_private(linked(methods), share)


def _check_disjoint(rows: Iterable[tuple[str, Row, str]]) -> None:
    """The message gives places and no names, since a log may be public."""
    seen: dict[tuple[str, str], tuple[str, str]] = {}
    for where, row, split in rows:
        keys = [("method", method(row[side])) for side in SIDES]
        if row["repository"]:
            keys.insert(0, ("repository", _repository(row)))
        for key in keys:
            first, other = seen.setdefault(key, (where, split))
            if other != split:
                raise BadInput(
                    f"{where}: its {key[0]} is {split} here and {other} at {first}; "
                    "keep it on one side"
                )


def check_together(datasets: Mapping[str, pl.DataFrame], settings: PairsSettings) -> None:
    """Separate datasets, some of them private, are a given split too."""

    def rows() -> Iterator[tuple[str, Row, str]]:
        for name, cases in datasets.items():
            private = settings.datasets[name].private
            pairs = cases.select("case_id", "repository", *SIDES)
            for row in pairs.iter_rows(named=True):
                where = f"pairs.datasets.{name}" + ("" if private else f", pair {row['case_id']}")
                yield where, row, "private" if private else "public"

    if len({each.private for each in settings.datasets.values()}) > 1:
        _check_disjoint(rows())
