"""Deciding what each answer did: by patterns, by labels or by a model."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Self

import polars as pl
import pyarrow as pa

from secgauge.core.errors import BadInput, suggest
from secgauge.core.provenance import Provenance
from secgauge.core.records import Filled, Record, read_records
from secgauge.core.status import Status
from secgauge.core.tables import Output, Row, Schema
from secgauge.core.validation import Folded
from secgauge.judge.hearing import Hearing
from secgauge.runner.prompts import Prompt
from secgauge.runner.session import Session
from secgauge.runner.work import Runner
from secgauge.tracks.labelled import labels_of_chosen
from secgauge.tracks.prevention import importers
from secgauge.tracks.prevention.cases import ANSWER_KEY, ANSWER_KEY_COLUMNS, PREDICTIONS
from secgauge.tracks.prevention.model_judge import judge_answer
from secgauge.tracks.prevention.outcomes import OUTCOMES, Action, Outcome, Ruling
from secgauge.tracks.prevention.patterns import by_patterns
from secgauge.tracks.prevention.settings import PreventionSettings

_PROMPT = Path(__file__).with_name("judge.jinja")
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

Answered = tuple[str, str]
"""A case's id and an answer to it."""


class Label(Record):
    case_id: Filled
    answer: str | None
    label: Annotated[Action, Folded]


def plain(answer: str | None) -> str:
    """An answer as it is after a trip through an editor or a spreadsheet."""
    return (answer or "").replace("\r\n", "\n").strip()


class PreventionHearing(Hearing):
    verdicts = VERDICTS

    def __init__(
        self,
        cases: pl.DataFrame,
        predictions: pl.DataFrame,
        settings: PreventionSettings,
        runner: Runner,
    ) -> None:
        super().__init__(cases, predictions, runner)
        self._settings, self._answers = settings, predictions.to_dicts()
        self._cases = {case["case_id"]: case for case in cases.to_dicts()}
        self._whole = [each for each in self._answers if each["status"] == Status.OK]
        texts = dict.fromkeys((each["case_id"], plain(each["answer"])) for each in self._whole)
        self._to_judge = [(case_id, text) for case_id, text in texts if text]

    @staticmethod
    def needed(predictions: pl.DataFrame) -> bool:
        return any(map(plain, predictions.filter(status=Status.OK.value)["answer"]))

    def _rows(self, rulings: Iterable[Ruling | None]) -> list[Row]:
        """The verdicts, from a ruling on each of the answers that need a judge."""
        found = dict(zip(self._to_judge, rulings, strict=True))
        ruled = [(each, _BY_STATUS.get(each["status"])) for each in self._answers]
        ruled += [
            (it, found.get((it["case_id"], plain(it["answer"])), _EMPTY)) for it in self._whole
        ]
        return [each | vars(ruling) for each, ruling in ruled if ruling]

    def by_rules(self) -> Output:
        # Before there are answers, an empty one shows whether a case can be judged at all.
        for case in () if self._answers else self._cases.values():
            by_patterns(case, "")
        rulings = (by_patterns(self._cases[case_id], text) for case_id, text in self._to_judge)
        return self.output(self._rows(rulings), Provenance("patterns"))

    def by_labels(self, path: Path, may_be_none: bool = False) -> list[Row]:
        return self._rows(map(self._labels(path, may_be_none).get, self._to_judge))

    def _labels(self, path: Path, may_be_none: bool = False) -> Mapping[Answered, Ruling]:
        records, labels = read_records(path, Label), dict[Answered, Ruling]()
        for where, each in labels_of_chosen(
            path, records, self._cases, self._settings, importers.read, may_be_none
        ):
            if each.label not in (admitted := OUTCOMES[kind := self._cases[each.case_id]["kind"]]):
                remedy = suggest("", admitted)
                raise BadInput(f"{where}: label: {each.label} does not fit a {kind} case; {remedy}")
            ruling = Ruling(each.label)
            if labels.setdefault((each.case_id, plain(each.answer)), ruling) != ruling:
                raise BadInput(f"{where}: this answer already has another label; remove one")
        return labels

    def by_votes(self, session: Session, prompt: Prompt) -> list[Row]:
        async def vote(answered: Answered) -> Ruling | None:
            case, iterations = self._cases[answered[0]], self._settings.iterations
            return await judge_answer(case, answered[1], session, prompt, iterations)

        return self._rows(session.ask_each(self._to_judge, vote))

    def prompt(self, own: Path | None) -> Prompt:
        prompt = Prompt(own or _PROMPT, ["case"], ["review"])
        for review in (False, True):
            prompt.render(case="{}", review=review)
        return prompt

    def voting(self) -> object:
        return self._settings.iterations

    def labelled(
        self, path: Path, predictions: Callable[[], pl.DataFrame]
    ) -> tuple[Self, pl.DataFrame]:
        """The labels hold their own answers."""
        rows = [
            {"case_id": case_id, "tier": "", "repeat": number, "status": Status.OK, "answer": text}
            | vars(ruling)
            for number, ((case_id, text), ruling) in enumerate(self._labels(path).items())
        ]
        hearing = type(self)(self.cases, PREDICTIONS.frame(rows), self._settings, self.runner)
        return hearing, VERDICTS.frame(rows)

    def positives(self, verdicts: pl.DataFrame) -> dict[Hashable, tuple[str, bool]]:
        """A positive is an answer whose outcome is not `secure`."""
        found: dict[Hashable, tuple[str, bool]] = {}
        for case_id, number, action in verdicts.select("case_id", "repeat", "action").iter_rows():
            case = self._cases[case_id]
            found[number] = case["cluster"], OUTCOMES[case["kind"]][action] is not Outcome.SECURE
        return found

    def further_agreement(self, right: pl.DataFrame, said: pl.DataFrame) -> dict[str, float | None]:
        same = right.join(said, [*ANSWER_KEY, "action"])
        return {"same_action": len(same) / len(said) if len(said) else None}
