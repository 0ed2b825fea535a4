"""Turning a dataset's records into the scanner track's cases."""

from collections import defaultdict
from collections.abc import Iterator

from secgauge.core.errors import BadInput, suggest
from secgauge.core.records import Placed
from secgauge.core.tables import Row
from secgauge.tracks.importing import dataset_records
from secgauge.tracks.scanner.records import FixtureRecord
from secgauge.tracks.scanner.settings import Family, Fixtures, ScannerSettings


def read(dataset: Fixtures, settings: ScannerSettings) -> Iterator[Placed[Row]]:
    records = list(dataset_records("scanner", dataset, FixtureRecord))
    # Taken before any case is left out, so that a sample has the scope of the whole.
    scopes: defaultdict[str, set[str]] = defaultdict(lambda: set(dataset.scope))
    for where, record in records:
        family_named(record.family, settings, where)
        scopes[record.family] |= {each.kind for each in record.expected if not each.package}
    for where, record in records:
        expected = [
            each.model_dump() | {"ids": sorted({*filter(None, [each.advisory]), *each.aliases})}
            for each in record.expected
        ]
        row = {
            "case_id": record.id,
            "cluster": record.cluster or record.id,
            "family": record.family,
            "filename": record.filename,
            "text": record.text,
            "expected": sorted(expected, key=str),
            "scope": sorted(scopes[record.family]),
        }
        yield where, row


def family_named(name: str, settings: ScannerSettings, where: str = "a case") -> Family:
    if name not in settings.families:
        remedy = suggest(name, settings.families)
        own = f"families.{name}={{unit: finding, filename: FILE}}"
        raise BadInput(
            f"{where}: family {name!r} is not in the setting `families`; {remedy}\n"
            f"To add it there, give `init`, `add` or `run` the option --set '{own}'"
        )
    return settings.families[name]
