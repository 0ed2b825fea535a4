"""A diff as people read it: a pull-request comment, or the same in a terminal."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from secgauge.compare.detections import describe, total
from secgauge.compare.gates import Notice
from secgauge.compare.verdict import CASE_LISTS, Comparison, Verdict
from secgauge.core.markdown import Grid, escape, one_line, show, some
from secgauge.core.provenance import Mark, read_marks

MARKER = "<!-- secgauge -->"
"""By this, CI finds the comment to update."""
MAX_BYTES = 60_000
"""GitHub takes 65,536 characters."""

_LABELS = {
    Verdict.WORSE: "❌ worse",
    Verdict.MIXED: "⚠️ mixed",
    Verdict.BETTER: "✅ better",
    Verdict.UNCLEAR: "❔ can't tell",
    Verdict.INCOMPARABLE: "⛔ incomparable",
    Verdict.SAME: "same",
}
_CELL = 120
_OPENINGS = {
    Verdict.WORSE: "{} got worse",
    Verdict.MIXED: "{} got better in one way and worse in another",
    Verdict.BETTER: "{} got better",
    Verdict.UNCLEAR: "These cases cannot tell whether {} is better or worse overall",
    Verdict.INCOMPARABLE: "{} cannot be compared with its base",
    Verdict.SAME: "{} scores the same",
}
_COUNTED = {
    "lost": ("lost {} detection", ""),
    "flagged": ("raises {} new false alarm", ""),
    "unlabelled": ("makes {} new finding", " outside the labelled scope"),
    "found": ("gained {} detection", ""),
    "cleared": ("dropped {} false alarm", ""),
}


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
        values = " → ".join(map(show, each.values))
        counts = [len(each.cases[k]) if k in each.cases else None for k in ("fixed", "broken")]
        what = [_LABELS[each.verdict], each.name, f"{each.metric} {values}"]
        rows.append([*what, change, each.p_adjusted, *counts, list(each.why) or None])
    header = ["verdict", "system", "metric", "change (95%)", "p", "fixed", "broken", "why"]
    return Grid(header, rows)


def beside(comparisons: Sequence[Comparison]) -> Grid:
    """For several systems against one, where a cause would say nothing."""
    grid = table(comparisons)
    rows = [
        [row[0], each.system, *row[2:-1], _worse_guards(each) or each.note]
        for row, each in zip(grid.rows, comparisons, strict=True)
    ]
    return Grid([*grid.header[:-1], "note"], rows)


def _worse_guards(each: Comparison) -> str:
    return "; ".join(guard.describe(each.private) for guard in each.worse_guards[:3])


def summary(each: Comparison) -> str:
    """The verdict and what is behind it, in plain words."""
    causes = [_worse_guards(each)] if each.worse_guards else []
    if each.primary_verdict:
        before, after = map(show, each.values)
        causes.insert(0, f"{each.metric} went from {before} to {after}")
    text = _OPENINGS[each.verdict].format(each.name)
    text += f": {'; '.join(causes)}." if causes else "."
    counted = [
        f"{words.format(f'{n:g}')}{'' if n == 1 else 's'}{ending}"
        for how, (words, ending) in _COUNTED.items()
        if (n := total(flip for flip in each.flips if flip.how == how))
    ]
    if counted:
        text += f" It {' and '.join(filter(None, [', '.join(counted[:-1]), counted[-1]]))}."
    return text


def remarks(each: Comparison, most: int) -> Iterator[str]:
    """`most` limits the rules and kinds that are named."""
    by_rule = describe(each.flips, each.private)
    yield from by_rule[:most]
    if len(by_rule) > most:
        yield f"{len(by_rule) - most} more rules or kinds are in `secgauge diff --json`."
    for guard in each.worse_guards[:most]:
        yield f"Significantly worse: {guard.describe(each.private)} (p = {show(guard.p_adjusted)})."
    for status, ids in each.unanswered.items():
        yield f"Without a usable answer ({status}): {some(ids, each.private)}."
    if each.note:
        yield each.note
    if each.verdict is Verdict.UNCLEAR and each.change.detectable:
        yield f"These cases could show a change of about {show(each.change.detectable)} or more."
    for how in CASE_LISTS:
        if cases := each.cases.get(how):
            yield f"{how.capitalize()}: {some(cases, each.private)}."
    if each.set_aside:
        yield f"Set aside, and so no part of the change: {some(each.set_aside, each.private)}."
    if each.cost_change:
        before, after = (side["cost_usd"] for side in (each.base, each.head))
        yield f"Cost: {show(before)} → {show(after)} USD."
    if marks := [str(it) for it in read_marks(each.head.get("marks")) if it is not Mark.RECORDED]:
        yield f"Marked: {', '.join(marks)}."


def _blocks(
    sides: str,
    comparisons: Sequence[Comparison],
    notices: Sequence[Notice],
    protect: Callable[[str], str],
    most: int,
) -> list[str]:
    order = list(Verdict)
    changed = sorted(
        (each for each in comparisons if not _untouched(each)),
        key=lambda each: (
            order.index(each.verdict),
            not any(it.is_loss for it in each.flips),
            each.name,
        ),
    )
    counts = Counter(_LABELS[each.verdict] for each in changed)
    blocks = [", ".join(f"{label} ({n})" for label, n in counts.items()) or "nothing changed"]
    if any(notice.failed for notice in notices):
        blocks[0] = f"{blocks[0]}; a gate is missed" if changed else "❌ failed"
    if changed:
        blocks.append(protect(summary(changed[0])))
    for title, failed in (("Missed gates:", True), ("Notes on the gates:", False)):
        if lines := [f"- {protect(it.sentence)}" for it in notices if it.failed == failed]:
            more = [f"- And {len(lines) - most} more."] if len(lines) > most else []
            blocks.append("\n".join([title, *lines[:most], *more]))
    if changed:
        blocks.append(table(changed[:most]).render(protect))
    if len(changed) > most:
        blocks.append(f"{len(changed) - most} more are in `secgauge diff`.")
    for each in changed[:most]:
        if lines := [f"- {protect(remark)}" for remark in remarks(each, most)]:
            title = each.name if each is changed[0] else summary(each)
            blocks.append("\n".join([protect(title), *lines]))
    unchanged = len(comparisons) - len(changed)
    return [*blocks, protect(f"{sides}. Unchanged: {unchanged} of {len(comparisons)} results.")]


def plain(sides: str, comparisons: Sequence[Comparison], notices: Sequence[Notice] = ()) -> str:
    return "\n\n".join(_blocks(sides, comparisons, notices, one_line, sys.maxsize))


def comment(
    sides: str,
    comparisons: Sequence[Comparison],
    folded: Mapping[str, Grid],
    notices: Sequence[Notice] = (),
) -> str:
    """The folded tables lose rows until it fits, and only then the verdicts, worst last."""
    for most, rows in ((60, 200), (60, 40), (60, 0), (20, 0), (5, 0), (1, 0), (0, 0)):
        headline, *blocks = _blocks(sides, comparisons, notices, escape, most)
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
