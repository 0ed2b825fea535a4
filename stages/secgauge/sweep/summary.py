"""A sweep's estimate and outcome, as text and as JSON."""

from dataclasses import dataclass
from typing import Any

from secgauge.compare.verdict import Verdict
from secgauge.core.markdown import Grid, escape, show
from secgauge.report import comment
from secgauge.sweep import racing
from secgauge.sweep.estimating import Forecast
from secgauge.sweep.racing import INCUMBENT
from secgauge.sweep.running import Outcome, Sweep

_ADVICE = {
    Verdict.BETTER: "On the holdout it is better than the incumbent.",
    Verdict.WORSE: "On the holdout it is worse than the incumbent, so keep the incumbent.",
    Verdict.MIXED: "On the holdout it is better than the incumbent, but a guard got worse.",
    Verdict.UNCLEAR: "The holdout does not show that it is better than the incumbent.",
    Verdict.INCOMPARABLE: "On the holdout it cannot be compared with the incumbent.",
    Verdict.SAME: "On the holdout it does just as the incumbent does.",
}


def estimate_text(sweep: Sweep, forecast: Forecast) -> str:
    def amount(calls: int, cost: float | None) -> str:
        return f"{calls:,} calls ({'cost unknown' if cost is None else f'about ${cost:,.4f}'})"

    text = (
        f"Estimate for {len(sweep.variants)} variants and {len(sweep.cases.frame):,} cases: up to "
        f"{amount(forecast.calls, forecast.cost_usd)}. The full grid would take "
        f"{amount(forecast.grid_calls, forecast.grid_cost_usd)}. Stored answers, later turns and "
        "second tries are not counted."
    )
    return f"{text} The judge's calls come on top." if forecast.has_paid_judge else text


@dataclass(frozen=True)
class Summary:
    sweep: Sweep
    outcome: Outcome
    entry: str
    """The winner's settings, as YAML for params.yaml."""

    def _variants(self) -> list[dict[str, Any]]:
        """Each variant as it stood in its last round. Those that lasted longest come first."""
        sweep, outcome = self.sweep, self.outcome
        frontier = racing.frontier(outcome.rounds, sweep.lower_is_better)
        clusters = sweep.cases.frame["cluster"]
        rows: dict[int, dict[str, Any]] = {}
        for last, standings in reversed(list(enumerate(outcome.rounds))):
            cases = clusters.is_in(sweep.parts.up_to(last)).sum()
            for number in (*racing.best_first(standings, sweep.lower_is_better), *standings):
                standing = standings[number]
                row = {
                    "settings": sweep.variants[number].choice,
                    "name": sweep.variants[number].name,
                    "cases": cases,
                    "value": standing.value,
                    "cost_per_case_usd": standing.cost_per_case,
                    "frontier": number in frontier,
                    "winner": number == outcome.winner,
                    "incumbent": number == INCUMBENT,
                    "ruled_out": standing.ruled_out,
                }
                rows.setdefault(number, row)
        return list(rows.values())

    def as_json(self) -> dict[str, Any]:
        sweep, outcome, found = self.sweep, self.outcome, self.outcome.comparison
        tested = found.as_json()
        kept = ("delta", "low", "high", "p", "detectable", "note", "guards")
        return {
            "winner": sweep.variants[outcome.winner].choice,
            "incumbent": sweep.variants[INCUMBENT].choice,
            "verdict": found.verdict,
            "calls": sweep.calls,
            "metric": found.metric,
            "score": tested["head"],
            "incumbent_score": tested["base"],
            **{key: tested[key] for key in kept},
            "holdout": {
                "cases": found.head["cases"],
                "clusters": found.head["clusters"],
                "uses": outcome.holdout_uses,
            },
            "metrics": found.head,
            "variants": self._variants(),
            "entry": self.entry,
        }

    def markdown(self) -> str:
        sweep, outcome, found = self.sweep, self.outcome, self.outcome.comparison
        rows = [
            [row[key] for key in ("name", "cases", "value")]
            + [None if (cost := row["cost_per_case_usd"]) is None else f"{cost:.3g}"]
            + ["*" if row["frontier"] else ""]
            + [[key for key in ("winner", "incumbent") if row[key]], row["ruled_out"] or ""]
            for row in self._variants()
        ]
        header = ["variant", "cases", found.metric, "USD a case", "frontier", "role", "ruled out"]
        kept_incumbent = outcome.winner == INCUMBENT
        advice = "It is the incumbent." if kept_incumbent else _ADVICE[found.verdict]
        blocks = [
            "## On the working part",
            Grid(header, rows).render(lambda cell: cell if cell == "*" else escape(cell)),
            "These values chose the winner, so they flatter it. No other variant is both as good "
            "and as cheap as one on the frontier.",
            outcome.board.markdown().rstrip(),
            f"## Verdict: {found.verdict}",
            "" if kept_incumbent else comment.beside([found]).render(),
            escape(
                f"The winner is {sweep.variants[outcome.winner].name}, with {found.metric} "
                f"{show(found.head.get(found.metric))} on the holdout. {advice} "
                f"This run made {sweep.calls:,} calls."
            ),
            self._wear(),
            "The winner's entry for params.yaml:",
            f"```yaml\n{self.entry}```",
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _wear(self) -> str:
        uses = self.outcome.holdout_uses
        if uses == 1:
            return "Uses of this dataset's holdout: 1."
        return (
            f"Uses of this dataset's holdout: {uses}. Each is another chance of a lucky `better`, "
            "which the p-value does not allow for; confirm the winner on new cases."
        )
