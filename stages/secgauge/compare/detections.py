"""Which truths and false alarms a change gained or lost, by rule or kind, with file and line."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from secgauge.core.markdown import some
from secgauge.core.status import UNKNOWN
from secgauge.tracks.track import Track

WORDS = {
    "lost": "Lost",
    "flagged": "Newly flagged in error",
    "unlabelled": "New findings outside the labelled scope",
    "found": "Newly found",
    "cleared": "No longer flagged in error",
}
"""The ways to flip, worst first, and what the comment calls them."""

_HOW = {
    ("truth", False): "lost",
    ("truth", True): "found",
    ("alarm", True): "flagged",
    ("alarm", False): "cleared",
    ("unlabelled", True): "unlabelled",
}
_KEY = ["case", "what", "item", "line"]


@dataclass(frozen=True)
class Flip:
    """A truth that only one side found, or a false alarm that only one side raised."""

    how: str
    """A key of `WORDS`."""
    case: str
    """The case's id or, for an audit's false positives, the contest's name."""
    cluster: str
    item: str
    """Tells it from the others on the same line of its case."""
    kinds: tuple[str, ...]
    rules: tuple[str, ...]
    file: str | None
    line: int | None
    count: float
    """How many there are, as a mean over repeats."""
    case_changed: bool = False
    """Whether the head removed, relabelled or edited the case."""

    @property
    def is_loss(self) -> bool:
        return self.how in ("lost", "flagged")

    @property
    def is_truth(self) -> bool:
        return self.how in ("lost", "found")

    @property
    def subject(self) -> tuple[str, str, int | None]:
        return self.case, self.item, self.line

    @property
    def names(self) -> tuple[str, ...]:
        """A truth goes by its kinds, and any other finding by the rules that fired."""
        return self.kinds if self.is_truth else self.rules or self.kinds

    @property
    def place(self) -> str:
        line = f"line {self.line}" if self.line else None
        spot = f"{self.file}:{self.line}" if self.file and self.line else self.file or line
        return f"{self.case} ({spot})" if spot else self.case

    def as_json(self) -> dict[str, Any]:
        keys = ("case", "file", "line", "rules", "count", "case_changed")
        return {key: getattr(self, key) for key in keys}


def by_name(flips: Iterable[Flip]) -> dict[tuple[str, str | None], list[Flip]]:
    """Group flips by how they went and by rule or kind. The worst and largest come first."""
    groups: dict[tuple[str, str | None], list[Flip]] = defaultdict(list)
    for flip in flips:
        for name in flip.names or [None]:
            groups[flip.how, name].append(flip)
    order = list(WORDS)
    keys = sorted(groups, key=lambda key: (order.index(key[0]), -total(groups[key]), key[1] or ""))
    return {key: groups[key] for key in keys}


def total(flips: Iterable[Flip]) -> float:
    return round(sum(flip.count for flip in flips), 2)


def describe(flips: Collection[Flip], private: bool, most: int = 10) -> list[str]:
    """A sentence for each rule or kind among these flips. A private dataset gets counts only."""
    if private:
        counts = {how: total(flip for flip in flips if flip.how == how) for how in WORDS}
        return [f"{WORDS[how]}: {n:g} in private cases." for how, n in counts.items() if n]
    sentences = []
    for (how, name), each in by_name(flips).items():
        rules = sorted({rule for flip in each if flip.is_truth for rule in flip.rules} - {name})
        label = f" {'of' if each[0].is_truth else 'by'} {name[:120]}" if name else ""
        label += f" (rule {some(rules, most=3)})" if rules else ""
        places = some(list(dict.fromkeys(flip.place for flip in each)), most=most)
        sentences.append(f"{WORDS[how]}: {total(each):g}{label}, in {places}.")
    return sentences


def detection_flips(
    track: Track[Any],
    old: pl.DataFrame,
    new: pl.DataFrame,
    cases: pl.DataFrame,
    edited: Collection[str] = (),
) -> list[Flip]:
    """Compare two sets of grades. Lines may have moved in `edited` cases, so they are ignored.

    A finding is known by its place and not its rule, so renaming a rule flips nothing.
    """
    unknown = pl.concat(it.filter(pl.col("status").is_in(UNKNOWN))["case_id"] for it in (old, new))
    before, after = (_counted(track, grades, edited) for grades in (old, new))
    gain = (pl.col("count_right").fill_null(0) - pl.col("count").fill_null(0)).round(6)
    both = (
        before.join(after, _KEY, "full", coalesce=True, nulls_equal=True)
        .with_columns(gain=gain)
        .filter(pl.col("gain") != 0, ~pl.col("case").is_in(unknown.implode()))
        .sort(_KEY)
    )
    column = track.scoring.detections.file
    files = dict(cases.select("case_id", column).iter_rows()) if column and len(both) else {}
    found = []
    for row in both.iter_rows(named=True):
        if how := _HOW.get((row["what"], row["gain"] > 0)):
            more, fewer = ("_right", "") if row["gain"] > 0 else ("", "_right")
            rules = set(row[f"rules{more}"])
            found.append(
                Flip(
                    how=how,
                    case=row["case"],
                    cluster=row[f"cluster{more}"],
                    item=row["item"],
                    kinds=tuple(sorted(row[f"kinds{more}"])),
                    rules=tuple(sorted(rules - set(row[f"rules{fewer}"] or ()) or rules)),
                    file=row[f"file{more}"] or files.get(row["case"]),
                    line=row["line"],
                    count=abs(row["gain"]),
                )
            )
    return found


def finds_any_truth(track: Track[Any], grades: pl.DataFrame) -> bool:
    return not grades.filter(track.scoring.detections.truth, loss=0).is_empty()


def _counted(track: Track[Any], grades: pl.DataFrame, edited: Collection[str]) -> pl.DataFrame:
    """How many truths were found, and other findings made, at each place."""
    read = track.scoring.detections
    grades = grades.with_columns(_truth=read.truth.fill_null(False))
    truth = pl.col("_truth")
    clean = ~truth.any().over("case_id")
    what = (
        pl.when(truth)
        .then(pl.when(pl.col("loss") == 0).then(pl.lit("truth")))
        .when(read.false_alarm | (read.unlabelled & clean & ~read.only_listed))
        .then(pl.lit("alarm"))
        .when(read.unlabelled)
        .then(pl.lit("unlabelled"))
    )
    others = [name for name in track.scoring.item if name not in ("kind", "line")]
    repeats = pl.col("repeat").n_unique().over("case_id") if "repeat" in grades else pl.lit(1)
    moved = pl.col("case_id").is_in(pl.lit(list(edited), pl.List(pl.String)))
    return (
        grades.select(
            "cluster",
            case=pl.coalesce("case_id", "cluster"),
            what=what,
            item=pl.struct(*others, _kinds=pl.when(truth).then(read.kinds)).struct.json_encode(),
            line=pl.when(~moved).then(read.line),
            file=pl.col("file") if "file" in grades else pl.lit(None, pl.String),
            kinds=read.kinds,
            rules=read.rules,
            count=1 / repeats,
        )
        .drop_nulls("what")
        .group_by(_KEY)
        .agg(
            pl.col("cluster", "file").first(),
            pl.col("kinds", "rules").explode().drop_nulls().unique(),
            pl.col("count").sum(),
        )
    )
