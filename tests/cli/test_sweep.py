"""`secgauge sweep` against a stand-in model."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support import prevention
from tests.support.cli import arguments, ask, secgauge
from tests.support.contests import audit, contest, hosted
from tests.support.files import advisories, advisory, jsonl, write
from tests.support.pairs import pairs
from tests.support.server import chat, error, right, triage
from tests.support.sweeps import skilled
from tests.support.vendors import Vendor

ACCURACY = {"a": 0.5, "b": 0.55, "c": 0.95, "d": 0.3, "e": 0.2, "f": 0.25}
PRICED = {"price": "{input: 1, output: 1}", "max_tokens": 20}


@pytest.fixture
def sweep(server):
    server.reply = skilled(lambda call: ACCURACY[call.body["model"]])

    def start(*words, cases=60, **settings):
        data = advisories(cases) if isinstance(cases, int) else cases
        given = arguments("advisory", data, "openai:a", base_url=server.url, **settings)
        return secgauge("sweep", *given, *words)

    return start


def found(done):
    assert done.code == 0, done.stderr
    return json.loads(done.stdout)


def test_losers_stop_early_and_only_two_see_the_holdout(sweep, server):
    done = sweep("--vary", "model=a,b,c,d,e,f", "--json", cases=330)
    result, calls = found(done), server.take()
    assert (result["winner"], result["verdict"]) == ({"model": "c"}, "better")
    asked = Counter(call.body["model"] for call in calls)
    assert asked == {"a": 330, "b": asked["b"], "c": 330, "d": 100, "e": 100, "f": 100}
    assert asked["b"] in (200, 220)
    assert result["calls"] == len(calls)
    assert result["holdout"] == {"cases": 110, "clusters": 110, "uses": 1}
    assert "up to 1,280 calls" in done.stderr
    assert "full grid would take 1,980" in done.stderr

    # The score is that of the last cases asked, which no loser saw.
    holdout = {call.case for call in calls[-110:]}
    assert holdout.isdisjoint(call.case for call in calls[:-220])
    alone = ask(server, jsonl("held.jsonl", map(advisory, holdout)), "openai:c")
    assert alone.metrics["triage_cost"] == result["score"]
    assert server.take() == []


def test_the_holdouts_uses_are_counted_across_seeds_but_a_repeat_is_none(sweep):
    def uses(*words, **more):
        return found(sweep("--json", "--vary", *words, **more))["holdout"]["uses"]

    assert [uses("model=a,c"), uses("model=a,c"), uses("model=d,c")] == [1, 1, 2]
    assert uses("model=a,c", "--seed", 1) == 3
    assert uses("model=a,c", cases=advisories(60, "copy.jsonl")) == 4
    assert uses("model=a,c", cases=advisories(50, "other.jsonl")) == 1
    assert "holdout: 4. Each is another chance" in sweep("--vary", "model=a,c").stdout


def test_an_incumbent_that_wins_is_the_same(sweep, server):
    result = found(sweep("--vary", "model=c,d", "--json"))
    assert (result["winner"], result["verdict"]) == ({"model": "c"}, "same")
    assert Counter(call.body["model"] for call in server.take()) == {"c": 60, "d": 40}


def test_a_guard_rules_out_the_variant_with_the_best_primary_metric(sweep, server):
    usual = server.reply
    server.reply = lambda call: (
        chat(triage(call, package="other")) if call.body["model"] == "b" else usual(call)
    )
    result = found(sweep("--vary", "model=a,b,c", "--json", cases=120))
    assert result["winner"] == {"model": "c"}
    (out,) = [each for each in result["variants"] if each["ruled_out"]]
    assert (out["value"], out["ruled_out"]) == (0, "package_accuracy went from 1.000 to 0.000")


def test_cost_rules_out_and_marks_the_frontier(sweep, server):
    usual = server.reply

    def reply(call):
        answer = usual(call)
        answer.body["usage"]["prompt_tokens"] = {"c": 990, "d": 490}.get(call.body["model"], 90)
        return answer

    server.reply = reply
    result = found(sweep("--vary", "model=e,a,c,d", "--json", cases=150, **PRICED))
    assert {it["name"] for it in result["variants"] if it["frontier"]} == {"model=a", "model=c"}
    limited = ["--vary", "model=e,a,c,d", "--json", "--max-cost-per-case"]
    assert found(sweep(*limited, 0.0006, cases=150, **PRICED))["winner"] == {"model": "a"}
    assert "no variant is left" in sweep(*limited, 0, cases=150, **PRICED).error()
    assert "is unknown" in sweep(*limited, 1, cases=150).error()


@pytest.mark.parametrize("how", [["--budget", 0.008], ["--set", "budget_usd=0.008"]])
def test_one_budget_covers_all_variants_and_the_next_run_resumes(sweep, server, how):
    # Each variant's 40 calls cost $0.0044, which the budget would allow.
    assert "sweep's budget" in sweep("--vary", "model=a,b,c", *how, **PRICED).error(3)
    first = len(server.take())
    assert 40 < first <= 0.008 / 0.00011
    result = found(sweep("--vary", "model=a,b,c", "--json", "--budget", 1, **PRICED))
    assert first + result["calls"] == 3 * 40 + 2 * 20
    assert "budget" not in result["entry"]


def test_a_failure_drops_no_variant(sweep, server):
    server.reply = lambda call: error(500) if call.body["model"] == "b" else right(call)
    assert "are open" in sweep("--vary", "model=a,b", retries=0).error(3)


def test_an_estimate_sends_nothing(sweep, server):
    result = found(sweep("--vary", "model=a,b,c", "--estimate", "--json", **PRICED))
    assert (result["calls"], result["grid_calls"], server.calls) == (160, 180, [])
    assert 0 < result["cost_usd"] < result["grid_cost_usd"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--vary", "model=a,b", "--holdout", 0.1], "6 of 60 clusters, and a verdict needs 10"),
        (["--vary", "model=a"], "two variants or more"),
        ([], "two variants or more"),
        (["--vary", "model=a,,b"], "a value is empty"),
        (["--vary", "model=a, a"], "a value twice"),
        (["--vary", "modle=a,b"], "--vary: unknown key 'modle'; did you mean 'model'?"),
        (["--vary", "prompt=null,no.jinja"], "with prompt=no.jinja: prompt: no.jinja does not"),
        (["--vary", "costs.under=3,0"], "changes the scoring"),
        (["--vary", "limit=40,50"], "changes the cases"),
        (["--vary", "model=a,b", "--dataset", "x"], "not both"),
    ],
)
def test_mistakes_are_named_before_any_call(sweep, server, words, message):
    assert message in sweep(*words).error()
    assert server.calls == []


def test_copies_and_clusters_stay_on_one_side(sweep, server):
    records = [advisory(n % 90, id=f"x{n}", cluster=f"c{n // 2}") for n in range(180)]
    result = found(sweep("--vary", "model=a,c,d", "--json", cases=jsonl("d.jsonl", records)))
    assert result["holdout"]["cases"] == 60
    seen = {call.case for call in server.take() if call.body["model"] == "d"}
    assert len(seen) == 50
    assert all(case ^ 1 in seen for case in seen)


def test_a_workspaces_matrix_is_swept_and_its_winner_is_a_valid_entry(server):
    server.reply = skilled(lambda call: ACCURACY[call.body["model"]])
    vary = {"model": ["a", "c"], "temperature": [0, 0.5]}
    system = {"kind": "openai", "base_url": server.url, "vary": vary}
    section = {"datasets": {"mine": {"path": advisories(60)}}, "systems": {"triage": system}}
    section["gates"] = [{"system": "triage", "no_regression": True}]
    write("params.yaml", json.dumps({"advisory": section}))
    write("dvc.yaml", "# secgauge stage\n")
    done = secgauge("sweep", "advisory", "--system", "triage", "--json", "--out", "out")
    assert YAML().load(found(done)["entry"]) == {
        "advisory": {
            "systems": {
                "triage": {"kind": "openai", "base_url": server.url, "model": "c"}
                | {"temperature": 0, "tuned_on": ["mine"]}
            }
        }
    }
    assert "always-alert" in Path("out/sweep.md").read_text()
    assert len(list(Path("holdouts/advisory").iterdir())) == 1
    assert "did you mean 'triage'" in secgauge("sweep", "advisory", "--system", "triag").error()


def test_another_kind_can_be_the_incumbent(sweep):
    result = found(sweep("--baseline", "keywords", "--vary", "model=c,d", "--json"))
    assert (result["incumbent"], result["winner"]) == ({"baseline": "keywords"}, {"model": "c"})


def test_a_tracks_own_setting_can_vary_and_goes_into_the_entry(server):
    cases = [prevention.case(4 * n) for n in range(30)]
    server.reply = lambda call: chat(
        prevention.SAFE if "Never eval" in json.dumps(call.body) else prevention.INSECURE
    )
    skills = write("vague.md", "Do well."), write("clear.md", "Never eval.")
    given = arguments("prevention", jsonl("c.jsonl", cases), "openai:m", base_url=server.url)
    result = found(secgauge("sweep", *given, "--vary", f"skill={','.join(skills)}", "--json"))
    assert (result["winner"], result["verdict"]) == ({"skill": "clear.md"}, "better")
    assert YAML().load(result["entry"])["prevention"]["skill"] == "clear.md"


def test_contests_are_held_out_whole():
    data = jsonl("contests.jsonl", (contest(f"c{n}", ["x", "y"]) for n in range(30)))
    for name, findings in (("one", ["x"]), ("both", ["x", "y"])):
        jsonl(f"{name}.jsonl", (audit(f"c{n}", findings) for n in range(30)))
    given = arguments("contest", data, "findings:one.jsonl")
    result = found(secgauge("sweep", *given, "--vary", "path=one.jsonl,both.jsonl", "--json"))
    assert (result["winner"], result["score"]) == ({"path": "both.jsonl"}, 1)
    assert result["holdout"] == {"cases": 20, "clusters": 10, "uses": 1}


def test_pairs_are_swept():
    data = pairs(30)
    for name, scores in (("wrong", (0.1, 0.9)), ("right", (0.9, 0.1))):
        sides = list(zip(("before", "after"), scores, strict=True))
        rows = [{"id": f"p{n:04}", "side": a, "score": b} for n in range(30) for a, b in sides]
        jsonl(f"{name}.jsonl", rows)
    given = arguments("pairs", data, "predictions:wrong.jsonl")
    result = found(secgauge("sweep", *given, "--vary", "path=wrong.jsonl,right.jsonl", "--json"))
    assert (result["winner"], result["verdict"]) == ({"path": "right.jsonl"}, "better")


def test_agents_are_counted_and_a_budget_that_cannot_be_kept_is_refused():
    for n in range(12):
        write(f"code/{n}/A.sol", f"contract A{n} {{}}")
    data = jsonl("contests.jsonl", (hosted(f"c{n}", "x", f"code/{n}") for n in range(12)))
    for name, findings in (("old", []), ("new", ["x"])):
        report = json.dumps({"findings": audit("", findings)["findings"]})
        write(f"{name}.sh", f"echo '{report}' > \"$1\"\n")
    words = arguments("contest", data, "auditor:sh old.sh {output}", concurrency=1)
    words += ["--vary", "command=sh old.sh {output},sh new.sh {output}", "--holdout", 0.85]
    assert "--budget cannot be kept" in secgauge("sweep", *words, "--budget", 3).error()
    result = found(secgauge("sweep", *words, "--json"))
    assert (result["winner"], result["calls"]) == ({"command": "sh new.sh {output}"}, 24 - 2)


def test_a_round_submits_every_variants_batch_before_it_waits(sweep, server):
    vendor = server.reply = Vendor()
    vendor.ends, words = False, ["--vary", "model=a,b,c", "--json"]
    for _ in range(2):
        assert "under way" in sweep(*words, batch=True, batch_wait=False).error(3)
        assert list(map(len, vendor.submitted)) == [40, 40, 40]
    vendor.ends = True
    assert found(sweep(*words, batch=True))["calls"] == 140
    assert (list(map(len, vendor.submitted)), vendor.live) == ([40, 40, 40, 20], [])


def test_batches_held_at_their_worst_case_do_not_end_a_sweep_that_fits(sweep, server):
    server.reply = Vendor()
    priced = {"price": "{input: 0, output: 1000}", "max_tokens": 20}
    # A call costs $0.005 and is held at $0.01, so the first round does not fit all at once.
    result = found(sweep("--vary", "model=a,b,c", "--json", "--budget", 0.8, batch=True, **priced))
    assert result["calls"] == 140


def adapters(**more):
    """The options of a sweep over two adapters, which note each call in a log."""
    reply = {"text": json.dumps({"package": "x", "severity": "high", "action": "patch"}), **more}
    for name in ("one", "two"):
        write(
            f"{name}/adapter.py",
            "import json, sys\n"
            "for line in sys.stdin:\n"
            "    with open('calls.log', 'a') as log: log.write('.')\n"
            f"    print(json.dumps({reply!r} | {{'id': json.loads(line)['id']}}), flush=True)\n",
        )
    one, two = (f"{sys.executable} {name}/adapter.py" for name in ("one", "two"))
    return arguments("advisory", advisories(60), f"command:{one}"), f"command={one},{two}"


def test_an_adapter_that_reports_its_cost_keeps_to_the_budget():
    given, commands = adapters(cost_usd=0.25)
    done = secgauge("sweep", *given, "--vary", commands, "--budget", 15)
    assert "sweep's budget" in done.error(3)
    assert len(Path("calls.log").read_text()) == 60


def test_an_adapter_that_reports_no_cost_stops_after_its_first_round():
    given, commands = adapters()
    assert "cannot be kept" in secgauge("sweep", *given, "--vary", commands, "--budget", 15).error()
    assert len(Path("calls.log").read_text()) == 40


def test_sources_of_one_command_are_refused_before_it_is_paid_twice():
    given, _ = adapters()
    assert "run the same program" in secgauge("sweep", *given, "--vary", "source=one,two").error()
    assert not Path("calls.log").exists()
