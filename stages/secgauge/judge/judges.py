"""The kinds of judge. Each works on any track that gives it a `Hearing`."""

from abc import abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from secgauge.core.digest import digest, digest_path, short
from secgauge.core.kinds import Kinds, joined
from secgauge.core.provenance import Mark, Provenance
from secgauge.core.settings import Kind, UserFile
from secgauge.providers import PROVIDERS
from secgauge.providers.settings import Model, ModelSettings, Replay
from secgauge.runner.journal import exported_kind, read_export
from secgauge.runner.session import Session
from secgauge.runner.work import Runner

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.judge.hearing import Hearing


class Judge(Kind):
    @abstractmethod
    def decide(self, hearing: "Hearing") -> "Output":
        """Give the verdicts on a hearing's answers."""

    def fits_one_system(self) -> bool:
        """Whether its verdicts were written for one system's answers."""
        return False

    def decide_and_review(self, hearing: "Hearing", reviews: Path | None) -> "Output":
        """Its verdicts, with the labels in `reviews` in place of some."""
        if reviews is None:
            return self.decide(hearing)
        # A mistake in the file must show before any vote is paid for.
        reviewed = hearing.by_labels(reviews, may_be_none=True)
        output = self.decide(hearing)
        provenance = replace(output.provenance, reviews=short(digest_path(reviews)))
        frame = hearing.overlaid(output.frame, reviewed)
        return replace(output, frame=frame, provenance=provenance.marked(Mark.REVIEWED))


class Rules(Judge):
    """The track's own rules, which need no model and are rough."""

    def decide(self, hearing: "Hearing") -> "Output":
        return hearing.by_rules()


class Labels(Judge):
    """Verdicts from a file."""

    path: UserFile
    """The labels file."""

    main_setting = "path"

    def fits_one_system(self) -> bool:
        return True

    def decide(self, hearing: "Hearing") -> "Output":
        provenance = Provenance(f"labels@{short(digest_path(self.path))}")
        return hearing.output(hearing.by_labels(self.path), provenance)


class _Votes(ModelSettings, Judge):
    @abstractmethod
    def session(self, runner: Runner) -> Session: ...

    def decide(self, hearing: "Hearing") -> "Output":
        """Its prompt and the rules of voting are part of its version."""
        prompt, session = hearing.prompt(self.prompt), self.session(hearing.runner)
        rows = hearing.by_votes(session, prompt)
        made = session.provenance(prompt.digest)
        version = f"{made.version}+{short(digest([prompt.digest, hearing.voting()]))}"
        return hearing.output(rows, replace(made, version=version, prompt=None), session.export())


class ModelJudge(Model, _Votes):
    def session(self, runner: Runner) -> Session:
        return Session.live(self, runner)


class RecordedJudge(Replay, _Votes):
    """The votes that a model judge exported. Nothing is called."""

    @property
    def plugin_code(self) -> str | None:
        return PROVIDERS.code_of(exported_kind(self.path))

    def session(self, runner: Runner) -> Session:
        return Session.replay(self, read_export(self.path), runner)

    def check(self) -> str:
        return f"{self.path} has {len(read_export(self.path).lines)} answers"

    def decide(self, hearing: "Hearing") -> "Output":
        output = super().decide(hearing)
        return replace(output, provenance=self.marked(output.provenance))


def judge_kinds(rules: str) -> Kinds:
    """`rules` is what the track calls the judge that needs no model."""
    own = {rules: "Rules", "labels": "Labels", "recorded": "RecordedJudge"}
    return Kinds(
        {kind: f"{__name__}:{name}" for kind, name in own.items()},
        (PROVIDERS, lambda module: joined(module.SETTINGS, ModelJudge)),
        title=f"{rules.title()}OrOtherJudge",
    )
