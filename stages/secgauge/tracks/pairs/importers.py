"""Reading pairs into cases: one domain, and one split of it."""

from collections.abc import Iterator, Sequence

from secgauge.core.errors import BadInput
from secgauge.core.records import Placed, unique
from secgauge.core.tables import Row
from secgauge.tracks.pairs import splits
from secgauge.tracks.pairs.cases import CONTEXT, SIDES
from secgauge.tracks.pairs.languages import language_of
from secgauge.tracks.pairs.reading import read_pairs
from secgauge.tracks.pairs.records import PairRecord
from secgauge.tracks.pairs.reviews import apply_reviews
from secgauge.tracks.pairs.settings import Pairs, PairsSettings


def read(dataset: Pairs, settings: PairsSettings) -> list[Placed[Row]]:
    path = dataset.path
    records = read_pairs(dataset)
    if not records:
        return []
    domain = _domain(dataset, [record for _, record in records])
    rows = list(unique(_cases(records, domain, dataset.language), lambda row: row["case_id"]))
    if dataset.reviews:
        rows = apply_reviews(rows, dataset.reviews)
    # Split before any pair is left out, so that a repository has one side in every domain.
    chosen = [each for each in splits.choose(rows, dataset) if each[1]["domain"] == domain]
    if not chosen:
        what = " ".join(filter(None, [dataset.split, domain]))
        raise BadInput(f"{path}: has no {what} pairs; check `domain`, `split` and `private_share`")
    return chosen


def _domain(dataset: Pairs, records: Sequence[PairRecord]) -> str:
    if dataset.domain:
        return dataset.domain
    named = sorted({record.domain for record in records if record.domain})
    if len(named) > 1:
        raise BadInput(
            f"{dataset.path} mixes {' and '.join(named)} pairs, which are scored apart; "
            "choose with `domain`"
        )
    if named:
        return named[0]
    if any(record.rule for record in records):
        return "lint"
    return "security" if any(record.cwe for record in records) else "bug"


def _cases(
    records: Sequence[Placed[PairRecord]], domain: str, language: str | None
) -> Iterator[Placed[Row]]:
    labelled = any(record.label(side) is not None for _, record in records for side in SIDES)
    for number, (where, record) in enumerate(records, 1):
        name = record.id or f"pair-{number}"
        repository = record.repository and record.repository.lower().rstrip("/")
        row = record.model_dump(include={"path", "name", "cwe", "rule", "split"}) | {
            "case_id": name,
            "repository": repository,
            "cluster": record.cluster or (repository.removesuffix(".git") if repository else name),
            "unreviewed": bool(record.unreviewed),
            "domain": record.domain or domain,
            "language": language_of(record.language, record.path) or language_of(language, None),
        }
        if row["language"] is None:
            raise BadInput(
                f"{where}: language: missing, and its `path` does not tell it; "
                "add it, or give the dataset a `language`"
            )
        if row["domain"] == "lint" and not record.rule:
            raise BadInput(f"{where}: rule: missing; a lint pair needs one, as a sentence")
        for side in SIDES:
            own = getattr(record, side)
            label = record.label(side) if labelled else side == "before"
            if label is None and not record.unreviewed:
                raise BadInput(
                    f"{where}: {side} has no label, though others have; add it, "
                    "or name one label for the whole pair in `fields.label`"
                )
            row |= {side: own.source, f"{side}_label": label}
            context = record.model_dump(include=set(CONTEXT), exclude_none=True)
            context |= own.model_dump(include=set(CONTEXT), exclude_none=True)
            row |= {f"{side}_{key}": context.get(key, []) for key in CONTEXT}
        row["same_sides"] = splits.method(record.before.source) == splits.method(
            record.after.source
        )
        yield where, row
