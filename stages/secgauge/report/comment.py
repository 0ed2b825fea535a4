"""A diff as people read it: a pull-request comment, or the same in a terminal."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from secgauge.compare.verdict import CASE_LISTS, Comparison, Verdict
from secgauge.core.markdown import Grid, escape, one_line, show, some
from secgauge.core.provenance import Mark, read_marks

MARKER = "<!-- secgauge -->"
"""By this, CI finds the comment to update."""
MAX_BYTES = 60_000
"""GitHub takes 65,536 characters."""

_LABELS = {
    Verdict.WORSE: "❌ worse",
    Verdict.BETTER: "✅ better",
    Verdict.UNCLEAR: "❔ can't tell",
    Verdict.INCOMPARABLE: "⛔ incomparable",
    Verdict.SAME: "same",
}
_CELL = 120


def _signed(value: float | None) -> str:
    return f"{'+' if value and value > 0 else ''}{show(value)}"


def _untouched(each: Comparison) -> bool:
    return each.verdict is Verdict.SAME and not (each.why or each.cost_change)


def table(comparisons: Sequence[Comparison]) -> Grid:
    rows = []
    for each in comparisons:
        span = each.change.interval
        change = _signed(each.change.delta)
        change += f" ({_signed(span[0])} to {_signed(span[1])})" if span else ""
        values = " → ".join(show(side.get(each.metric)) for side in (each.base, each.head))
        counts = [len(each.cases[k]) if k in each.cases else None for k in ("fixed", "broken")]
        what = [_LABELS[each.verdict], each.name, f"{each.metric} {values}"]
        rows.append([*what, change, each.p_adjusted, *counts, list(each.why) or None])
    header = ["verdict", "system", "metric", "change (95%)", "p", "fixed", "broken", "why"]
    return Grid(header, rows)


def beside(comparisons: Sequence[Comparison]) -> Grid:
    """For several systems against one, where a cause would say nothing."""
    grid = table(comparisons)
    rows = [
        [row[0], each.system, *row[2:-1], each.note]
        for row, each in zip(grid.rows, comparisons, strict=True)
    ]
    return Grid([*grid.header[:-1], "note"], rows)


def remarks(each: Comparison) -> Iterator[str]:
    if each.note:
        yield each.note
    if each.verdict is Verdict.UNCLEAR and each.change.detectable:
        yield f"These cases could show a change of about {show(each.change.detectable)} or more."
    for how in CASE_LISTS:
        if cases := each.cases.get(how):
            yield f"{how.capitalize()}: {some(cases, each.private)}."
    if each.change.delta is not None and each.cases.keys() & set(CASE_LISTS[4:]):
        yield "The change is over the cases that both sides have alike."
    if each.cost_change:
        before, after = (side["cost_usd"] for side in (each.base, each.head))
        yield f"Cost: {show(before)} → {show(after)} USD."
    if marks := [str(it) for it in read_marks(each.head.get("marks")) if it is not Mark.RECORDED]:
        yield f"Marked: {', '.join(marks)}."


def _blocks(
    sides: str, comparisons: Sequence[Comparison], protect: Callable[[str], str], most: int
) -> list[str]:
    order = list(Verdict)
    changed = sorted(
        (each for each in comparisons if not _untouched(each)),
        key=lambda each: (order.index(each.verdict), each.name),
    )
    counts = Counter(_LABELS[each.verdict] for each in changed)
    blocks = [", ".join(f"{label} ({n})" for label, n in counts.items()) or "nothing changed"]
    if changed:
        blocks.append(table(changed[:most]).render(protect))
    if len(changed) > most:
        blocks.append(f"{len(changed) - most} more are in `secgauge diff`.")
    for each in changed[:most]:
        if lines := [f"- {protect(remark)}" for remark in remarks(each)]:
            blocks.append("\n".join([protect(each.name), *lines]))
    unchanged = len(comparisons) - len(changed)
    return [*blocks, protect(f"{sides}. Unchanged: {unchanged} of {len(comparisons)} results.")]


def plain(sides: str, comparisons: Sequence[Comparison]) -> str:
    return "\n\n".join(_blocks(sides, comparisons, one_line, len(comparisons)))


def comment(sides: str, comparisons: Sequence[Comparison], folded: Mapping[str, Grid]) -> str:
    """The folded tables lose rows until it fits, and only then the verdicts, worst last."""
    for most, rows in ((60, 200), (60, 40), (60, 0), (20, 0), (5, 0), (0, 0)):
        headline, *blocks = _blocks(sides, comparisons, escape, most)
        for title, grid in folded.items():
            if grid.rows:
                kept = [[show(cell)[:_CELL] for cell in row] for row in grid.rows[:rows]]
                more = [f"And {len(grid.rows) - rows} more."] * (len(grid.rows) > rows)
                shown = [Grid(grid.header, kept).render()] * bool(kept)
                blocks += [f"<details><summary>{title}</summary>", *shown, *more, "</details>"]
        text = "\n\n".join([f"{MARKER}\n### secgauge: {headline}", *blocks])
        if len(text.encode()) <= MAX_BYTES:
            break
    return text
