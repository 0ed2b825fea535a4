"""The scanner track's metrics, and its tables across systems."""

from collections.abc import Iterator, Mapping
from functools import partial

import polars as pl

from secgauge.core.markdown import Grid
from secgauge.core.status import UNKNOWN, Status
from secgauge.stats.intervals import Array
from secgauge.stats.measures import F1, Count, Formula, Proportion, divide, f_beta
from secgauge.tracks.scanner.cases import IN_CODE, Matching
from secgauge.tracks.scanner.grade import Outcome, unit_of
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Detections, Metric

DETECTIONS = Detections(
    truth=pl.col("positive"),
    kinds=pl.col("kind"),
    false_alarm=pl.col("outcome") == Outcome.FP.value,
    unlabelled=pl.col("outcome").is_in([Outcome.OUT_OF_SCOPE, Outcome.UNREVIEWED]),
    only_listed=pl.col("only_listed").fill_null(False),
    rules=pl.col("rules"),
    line=pl.col("line"),
    file="filename",
)

_ANY_NUMBER = 1e12
_YOUDEN_COLUMNS = ("found", "positives", "passed", "negatives")


def tally(settings: ScannerSettings, best_case: bool) -> dict[str, pl.Expr]:
    counts = {outcome.value: pl.col("outcome") == outcome.value for outcome in Outcome}
    positive, status = pl.col("positive"), pl.col("status")
    forgiven = (status != Status.OK.value) & best_case
    worst_case = status.is_in(UNKNOWN) & (not best_case)
    by_case = pl.col("family").is_in([k for k, v in settings.families.items() if v.unit == "case"])
    # A case whose findings are unknown could hold one false alarm or, by the finding, any number.
    worst = pl.when(by_case).then(~positive).otherwise(_ANY_NUMBER)
    wrong = pl.col("loss").sum().over("case_id", "repeat")
    first = (pl.col("repeat") == 0) & (pl.col("entry") == 0)
    # With these weights, each of OWASP's categories counts as one positive and one negative.
    is_test = pl.col("category").is_not_null()
    weight = is_test / pl.len().over("category", "positive")
    is_fixed_flaw = positive & pl.col("flaw").is_not_null()
    is_silent = (~positive & (counts["tn"] | forgiven)).any().over("flaw", "repeat")
    return counts | {
        "fixed_flaws": is_fixed_flaw,
        "cleared": is_fixed_flaw & (counts["tp"] | forgiven) & is_silent,
        "category_positives": weight * positive,
        "category_found": weight * (counts["tp"] | (positive & forgiven)),
        "category_negatives": weight * ~positive,
        "category_passed": weight * (counts["tn"] | (~positive & forgiven)),
        "answered_positives": counts["tp"] | counts["fn"],
        "safe_flagged": counts["fp"] & pl.col("safe").fill_null(False),
        "positives": positive,
        "negatives": ~positive,
        "found": counts["tp"] | (positive & forgiven),
        "passed": counts["tn"] | (~positive & forgiven),
        "alarms": (counts["fp"] & ~forgiven) + worst_case * worst,
        "unstable": first & (wrong.n_unique().over("case_id") > 1),
    }


def metrics(settings: ScannerSettings, cases: pl.DataFrame) -> list[Metric]:
    """Counted in the family's unit. An unusable answer counts as misses and a false alarm.

    Youden's J is recall plus the share of clean cases that were passed, less 1. Like TN, it
    exists only for cases, since the findings that could have been made cannot be counted.
    """
    by_case = unit_of(cases, settings) == "case"
    has_safe = cases["safe"].is_not_null().any()
    youden = Formula(_YOUDEN_COLUMNS, _youden)
    # A false alarm on a clean case has no kind, so a kind would seem to have none.
    overall = ["family"] if by_case else None
    rates = [
        ("f1", F1(["found"], ["positives", "alarms"]), overall),
        ("precision", Proportion(["found"], ["found", "alarms"]), overall),
        ("recall", Proportion(["found"], ["positives"]), None),
        ("youden_j", youden if by_case else None, ["family"]),
    ]
    return [
        *(
            Metric(
                name,
                rate,
                headline=True,
                bounded=True,
                slices=by,
                better="higher",
                guard=name != "youden_j",
            )
            for name, rate, by in rates
        ),
        Metric("tp", Count("tp"), headline=True, better="higher"),
        Metric("fp", Count("fp"), headline=True, better="lower", guard=True),
        Metric("fn", Count("fn"), headline=True, better="lower"),
        Metric(
            "tn", Count("tn") if by_case or has_safe else None, headline=True, slices=["family"]
        ),
        Metric(
            "out_of_scope",
            None if by_case else Count("out_of_scope"),
            headline=True,
            slices=["family"],
            better="lower",
        ),
        Metric("duplicates", Count("duplicate"), better="lower"),
        Metric("unstable", Count("unstable")),
        *_where_they_apply(cases),
    ]


def _youden(found: Array, positives: Array, passed: Array, negatives: Array) -> Array:
    return divide(found, positives) + divide(passed, negatives) - 1


def _where_they_apply(cases: pl.DataFrame) -> Iterator[Metric]:
    """The metrics of code, of incomplete labels and of public suites.

    A suite's own headline is the primary metric of a dataset that holds nothing else.
    """
    suites = set(cases["matching"])
    is_owasp, is_realvuln = suites == {Matching.OWASP}, suites == {Matching.REALVULN}
    rate = partial(Metric, headline=True, better="higher", slices=["family"])
    if cases.select(IN_CODE.any()).item():
        for beta in (2, 3):
            score = f_beta(beta, "found", "positives", "alarms")
            yield rate(f"f{beta}", score, bounded=True, primary=is_realvuln and beta == 2)
    if is_realvuln:
        # The suite leaves a repository with no report out of its score.
        score = f_beta(2, "tp", "answered_positives", "fp")
        yield rate("f2_of_answered", score, better=None, of_answered=True)
    if is_owasp:
        score = Formula([f"category_{name}" for name in _YOUDEN_COLUMNS], _youden)
        yield rate("owasp_score", score, bounded=True, primary=True, slices=None)
    if cases["safe"].is_not_null().any():
        yield Metric("safe_flagged", Count("safe_flagged"), better="lower")
    if cases["safe"].explode().struct.field("flaw").is_not_null().any():
        # Of the flaws whose fix is a case too: those found, and no longer reported after it.
        yield Metric("cleared", Count("cleared"), headline=True, better="higher")
        yield rate("cleared_rate", Proportion(["cleared"], ["fixed_flaws"]), bounded=True)
    if cases["incomplete"].any():
        judged = ["found", "alarms", "unreviewed"]
        yield Metric("unreviewed", Count("unreviewed"), headline=True)
        yield rate("precision_at_least", Proportion(["found"], judged), slices=None)
        yield rate("precision_at_most", Proportion(["found", "unreviewed"], judged), slices=None)


def comparisons(grades: Mapping[str, pl.DataFrame]) -> Iterator[tuple[str, Grid]]:
    truths = {name: each.filter("positive", repeat=0) for name, each in grades.items()}
    caught = {name: each["outcome"] == Outcome.TP.value for name, each in truths.items()}
    kinds = next(iter(truths.values()))["kind"]
    rows = []
    for kind in sorted({kind for each in kinds for kind in each}):
        among = kinds.list.contains(kind)
        rows.append([kind, among.sum(), *((each & among).sum() for each in caught.values())])
    yield "Caught, by kind", Grid(["kind", "labelled", *grades], rows)
    if len(grades) > 1:
        missed = {name: each["outcome"] == Outcome.FN.value for name, each in truths.items()}
        gaps = [
            [a, *(None if a == b else (caught[a] & missed[b]).sum() for b in grades)]
            for a in grades
        ]
        title = "The recall gap (secgauge show MISSER --against CATCHER lists the cases)"
        yield title, Grid(["caught by", *(f"missed by {name}" for name in grades)], gaps)
    for outcome, title in (
        (Outcome.OUT_OF_SCOPE, "Findings outside the labelled scope"),
        (Outcome.UNREVIEWED, "Unreviewed findings"),
    ):
        unscored = [
            [name, rule, number]
            for name, each in grades.items()
            for rule, number in each.filter(outcome=outcome.value)["rules"]
            .list.first()
            .value_counts()
            .sort("rules")
            .iter_rows()
        ]
        if unscored:
            yield title, Grid(["system", "rule", "findings"], unscored)
