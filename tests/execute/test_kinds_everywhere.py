"""A kind of system works on each track whose cases are code, and its export can be replayed."""

import pytest

from tests.support.cli import run
from tests.support.contests import hosted
from tests.support.files import jsonl, write

# It reports each file that says `flaw`.
TOOL = """
import json, pathlib, sys
files = [p for p in pathlib.Path(sys.argv[1]).rglob("*") if p.is_file() and "flaw" in p.read_text()]
places = [[{"physicalLocation": {"artifactLocation": {"uri": str(p)}}}] for p in files]
results = [{"ruleId": "r", "message": {"text": "bug a"}, "locations": it} for it in places]
run = {"tool": {"driver": {"name": "t"}}, "results": results}
json.dump({"runs": [run]}, open(sys.argv[2], "w"))
"""


def cases(track):
    if track == "scanner":
        return [
            {"id": "a", "text": "flaw", "expected": ["secret"]},
            {"id": "b", "text": "fine", "expected": []},
        ]
    if track == "pairs":
        return [{"id": "a", "language": "go", "before": "flaw()", "after": "fine()"}]
    write("code/A.sol", "flaw")
    return [hosted("c", "a", "code")]


@pytest.mark.parametrize("kind", ["scanner", "auditor"])
@pytest.mark.parametrize("track", ["scanner", "pairs", "contest"])
def test_a_program_is_scored_and_replayed(track, kind):
    data = jsonl("cases.jsonl", cases(track))
    live = run(track, data, f"{kind}:python {write('tool.py', TOOL)} {{input}} {{output}}")
    replayed = run(track, data, "recorded:out/responses.jsonl", out="again")
    assert live.pick("f1") == [1]
    assert replayed.pick("f1", "signature") == live.pick("f1", "signature")
    assert replayed.table("predictions").equals(live.table("predictions"))
    assert "recorded" in replayed.metrics["marks"]


@pytest.mark.parametrize(
    ("track", "kind", "record"),
    [
        ("scanner", "findings", {"contest": "a", "findings": []}),
        ("pairs", "predictions", {"id": "a", "side": "before", "score": 1}),
    ],
)
def test_a_file_may_lack_some_cases_but_not_all(track, kind, record):
    data = jsonl("cases.jsonl", cases(track))
    assert run(track, data, f"{kind}:{jsonl('some.jsonl', [record])}").pick("unrecorded") == [1]
    other = {key: "z" if value == "a" else value for key, value in record.items()}
    done = run(track, data, f"{kind}:{jsonl('none.jsonl', [other])}")
    assert "answers none of the chosen cases" in done.error()
