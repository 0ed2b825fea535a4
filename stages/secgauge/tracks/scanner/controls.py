"""Trivial scanners, which a real one must beat."""

from collections.abc import Callable, Iterable
from itertools import product

import polars as pl

from secgauge.core.status import Status
from secgauge.core.tables import Row
from secgauge.tracks.scanner.cases import PREDICTIONS
from secgauge.tracks.scanner.grade import unit_of
from secgauge.tracks.scanner.rules import CONTROL
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Evidence


def controls(cases: pl.DataFrame, settings: ScannerSettings) -> dict[str, Evidence]:
    """`always-alert` reports each kind in scope, and each labelled package that a case names.

    In a project it reports each kind that names a truth in each labelled file, with no line.
    """
    by_case = unit_of(cases, settings) == "case"
    rows = cases.to_dicts()
    packages = {
        str(truth): truth for case in rows for truth in case["expected"] if truth["package"]
    }

    main_kinds = {truth["kind"] for case in rows for truth in case["expected"]}

    def everything(case: Row) -> list[Row]:
        if by_case:
            return [{"kind": "alert"}]
        if case["project"]:
            labels = [*case["expected"], *(case["safe"] or ())]
            kinds = sorted(main_kinds.intersection(case["scope"])) or case["scope"]
            pairs = product(kinds, sorted({each["file"] for each in labels} or [None], key=str))
            return [{"kind": kind, "file": file} for kind, file in pairs]
        text = case["text"].lower()
        # Maven's manifests write a package's two names apart.
        named = [t for t in packages.values() if t["package"].lower().rpartition(":")[2] in text]
        return [*({"kind": kind} for kind in case["scope"]), *named]

    def reporting(choose: Callable[[Row], Iterable[Row]]) -> Evidence:
        answers = [
            {
                "case_id": case["case_id"],
                "repeat": 0,
                "status": Status.OK,
                "findings": [
                    {"ids": [], **it, "tool": CONTROL, "rule": it["kind"]} for it in choose(case)
                ],
            }
            for case in rows
        ]
        return Evidence(cases, PREDICTIONS.frame(answers))

    return {
        "perfect": reporting(lambda case: case["expected"]),
        "always-alert": reporting(everything),
        "silent": reporting(lambda case: []),
    }
