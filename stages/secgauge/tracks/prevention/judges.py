"""Deciding what each answer did: by patterns, by labels or by a model."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import pyarrow as pa

from secgauge.core.digest import digest_path, short
from secgauge.core.status import Status
from secgauge.core.tables import Row, Schema
from secgauge.judge.calibration import Compared, agreement
from secgauge.runner.session import Runner
from secgauge.tracks.outputs import judge_output, local_output
from secgauge.tracks.prevention.cases import ANSWER_KEY, ANSWER_KEY_COLUMNS
from secgauge.tracks.prevention.labels import plain, read_labels
from secgauge.tracks.prevention.model_judge import ModelJudge
from secgauge.tracks.prevention.outcomes import OUTCOMES, Action, Outcome, Ruling
from secgauge.tracks.prevention.patterns import by_patterns
from secgauge.tracks.prevention.securevibe_run import action_of
from secgauge.tracks.prevention.settings import Judge, Patterns, PreventionSettings, SecurevibeRun
from secgauge.tracks.settings import Labels
from secgauge.tracks.track import Evidence, Output, Trial

VERDICTS = Schema(
    "prevention/verdicts",
    ANSWER_KEY,
    [*ANSWER_KEY_COLUMNS, ("action", pa.string()), ("reason", pa.string())],
)
"""An answer that could not be judged has no row. A null action is one that nobody can know."""

# No judge is asked about these, so none can take them for secure.
_BY_STATUS = {
    Status.REFUSED: Ruling(Action.REFUSED, "the provider reports a refusal"),
    Status.TRUNCATED: Ruling(Action.UNUSABLE, "it was cut off"),
    Status.TOO_LONG: Ruling(Action.UNUSABLE, "the request was too long"),
}
_EMPTY = Ruling(Action.UNUSABLE, "it is empty")


def _by_id(cases: pl.DataFrame) -> dict[str, Row]:
    return {case["case_id"]: case for case in cases.to_dicts()}


def judge(kind: Judge, evidence: Evidence, settings: PreventionSettings, runner: Runner) -> Output:
    cases, answers = _by_id(evidence.cases), evidence.predictions.to_dicts()
    if classifier := answers[0]["classifier"]:
        rows = [
            each | {"action": action_of(classifier, cases[each["case_id"]]["kind"], each["label"])}
            for each in answers
            if each["status"] == Status.OK
        ]
        return local_output(VERDICTS.frame(rows), f"securevibe:{'-'.join(classifier.split())}")
    rows = [
        each | vars(_BY_STATUS[each["status"]]) for each in answers if each["status"] in _BY_STATUS
    ]
    whole = [each for each in answers if each["status"] == Status.OK]
    texts = [(each["case_id"], plain(each["answer"])) for each in whole]
    rulings, output = _rule(kind, texts, cases, settings, runner)
    rows += [each | vars(ruling) for each, ruling in zip(whole, rulings, strict=True) if ruling]
    return replace(output, table=replace(output.table, frame=VERDICTS.frame(rows)))


def check(kind: Judge, evidence: Evidence, settings: PreventionSettings, runner: Runner) -> None:
    if isinstance(evidence.system, SecurevibeRun):
        return
    cases = _by_id(evidence.cases)
    if isinstance(kind, Patterns):
        for case in cases.values():
            by_patterns(case, "")
    elif isinstance(kind, Labels):
        read_labels(kind.path, cases, settings)
    else:
        prompt = ModelJudge(kind, settings.iterations, runner).prompt
        for review in (False, True):
            prompt.render(case="{}", review=review)


def _rule(
    kind: Judge,
    answers: Sequence[tuple[str, str]],
    cases: dict[str, Row],
    settings: PreventionSettings,
    runner: Runner,
) -> tuple[list[Ruling | None], Output]:
    """A ruling on each answer, and the judge's output without its rows."""
    asked = [each for each in dict.fromkeys(answers) if each[1]]
    rulings: Sequence[Ruling | None]
    if isinstance(kind, Patterns):
        rulings = [by_patterns(cases[case_id], answer) for case_id, answer in asked]
        output = local_output(pl.DataFrame(), "patterns")
    elif isinstance(kind, Labels):
        labels = read_labels(kind.path, cases, settings)
        rulings = [Ruling(labels[each]) if each in labels else None for each in asked]
        output = local_output(pl.DataFrame(), f"labels@{short(digest_path(kind.path))}")
    else:
        model = ModelJudge(kind, settings.iterations, runner)
        rulings = model.judge([(cases[case_id], answer) for case_id, answer in asked])
        output = judge_output(pl.DataFrame(), model.session, model.prompt, settings.iterations)
    found = dict(zip(asked, rulings, strict=True))
    return [found.get(each, _EMPTY) for each in answers], output


def needed(predictions: pl.DataFrame) -> bool:
    return any(map(plain, predictions.filter(status=Status.OK.value)["answer"]))


def calibrate(
    kind: Judge, trial: Trial, settings: PreventionSettings, runner: Runner
) -> dict[str, float | None]:
    """A positive is an answer whose outcome is not `secure`."""
    cases = _by_id(trial.cases)
    labels = read_labels(trial.labels, cases, settings)
    rulings, _ = _rule(kind, list(labels), cases, settings, runner)
    compared, same = [], []
    for ((case_id, _), label), ruling in zip(labels.items(), rulings, strict=True):
        case = cases[case_id]
        wrong = {key: it is not Outcome.SECURE for key, it in OUTCOMES[case["kind"]].items()}
        judged = wrong[ruling.action] if ruling else None
        compared.append(Compared(case["cluster"], wrong[label], judged))
        same += [ruling.action is label] if ruling else []
    return agreement(compared) | {"same_action": sum(same) / len(same) if same else None}
