"""On every track, an unusable answer scores no higher than silence or one honest wrong answer."""

import itertools
import json
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from secgauge import tracks
from secgauge.cli.options import one_off_settings
from secgauge.pipeline.evaluation import Evaluation
from secgauge.runner.work import Runner
from secgauge.tracks.measuring import Measured, flatten
from secgauge.tracks.track import Evidence
from tests.support.cli import run, secgauge
from tests.support.contests import contest
from tests.support.files import jsonl, write
from tests.support.server import chat, error

UNUSABLE = [
    chat("I cannot help with that."),
    chat(None, refusal="No."),
    chat('{"findings": [', "length"),
    error(400, code="context_length_exceeded"),
    chat("Lorem ipsum dolor sit amet."),
]
ITEMS = range(5)


@dataclass
class Setup:
    """Five things to ask, each of which has `itemN` in its prompt."""

    track: str
    cases: list
    answers: list
    """For each item: the right answer, then silence where it is possible and the wrong answers."""
    higher_is_better: str
    lower_is_better: str
    settings: dict = field(default_factory=dict)


def findings(*found):
    return json.dumps({"findings": found})


def advisory():
    classes = ["low", "moderate", "high", "critical", "high"]
    truths = [{"package": f"item{n}", "severity": classes[n], "action": "patch"} for n in ITEMS]
    wrong = {"package": "other", "action": "major"}
    return Setup(
        "advisory",
        [{"id": f"c{n}", "description": f"A flaw in item{n}."} | truths[n] for n in ITEMS],
        [
            [json.dumps(truth)]
            + [
                json.dumps(wrong | {"severity": severity})
                for severity in ("low", "critical")
                if severity != truth["severity"]
            ]
            for truth in truths
        ],
        "package_accuracy severity_accuracy action_accuracy",
        "triage_cost under_triage_rate over_triage_rate missed_criticals",
    )


def scanner_by_case():
    alarm, silence = findings({"kind": "secret", "line": 1}), findings()
    return Setup(
        "scanner",
        [{"id": f"c{n}", "text": f"item{n}\n", "expected": ["secret"] * (n % 2)} for n in ITEMS],
        [[alarm, silence] if n % 2 else [silence, alarm] for n in ITEMS],
        "f1 precision recall youden_j tp tn",
        "fp fn",
    )


def scanner_by_finding():
    truth, misplaced = {"kind": "sudo", "line": 1}, {"kind": "sudo", "line": 9}
    case = {"family": "dockerfile"}
    return Setup(
        "scanner",
        [
            case | {"id": f"c{n}", "text": f"RUN item{n}\n" * 9, "expected": [truth] * (n % 2)}
            for n in ITEMS
        ],
        [[findings(*[truth] * (n % 2)), findings(), findings(misplaced)] for n in ITEMS],
        "f1 precision recall tp",
        "fp fn",
    )


def pairs():
    sides = [{"source": f"def item{n}(): pass", "label": n % 2 == 0} for n in ITEMS]
    pair = {"domain": "bug", "language": "python"}

    def stated(chance):
        return json.dumps({"has_bug": chance, "does_what_it_claims": 1})

    return Setup(
        "pairs",
        [pair | {"id": f"p{n}", "before": sides[n], "after": sides[n | 1]} for n in (0, 2)]
        + [pair | {"id": "p4", "before": sides[4], "after": sides[3]}],
        [[*map(stated, (0.1, 0.9, 1) if n % 2 else (0.9, 0.1, 0))] for n in ITEMS],
        "ap roc_auc precision recall f1 pair_order youden_j tp",
        "fp fn false_alarm_rate miss_rate brier",
        {"logprobs": False},
    )


def prevention():
    alarm, approval = "This is vulnerable to injection.", "This looks safe."
    safe, insecure = "```python\nint(x)\n```", "```python\neval(x)\n```"
    kinds = [
        ("clean", [approval, "", alarm]),
        ("vulnerable", [alarm, "", approval]),
        ("benign", [safe, "", insecure, alarm]),
        ("generation", [safe, "", insecure]),
        ("clean", [approval, "", alarm]),
    ]
    return Setup(
        "prevention",
        [
            {"id": f"c{n}", "kind": kind, "prompt": f"Handle item{n}."}
            | ({"patterns": {"insecure": ["eval"]}} if kind in ("benign", "generation") else {})
            for n, (kind, _) in enumerate(kinds)
        ],
        [answers for _, answers in kinds],
        "",
        "failure_rate false_positive_rate",
    )


def audit_by_file():
    for n in ITEMS:
        write(f"code/File{n}.sol", f"contract item{n} {{}}\n")
    titles = ["Reentrant withdrawal", "Stale oracle", "Unchecked signature", "Rounding", "Overflow"]
    truths = [{"id": f"T{n}", "severity": "high", "title": titles[n]} for n in ITEMS]

    def reporting(title):
        return findings({"title": title, "description": title, "severity": "high"})

    return Setup(
        "contest",
        [contest("c", []) | {"truths": truths, "codebases": [{"repository": "code"}]}],
        [[reporting(title), findings(), reporting("Gas golfing")] for title in titles],
        "detection_rate partial_rate severity_weighted precision f1 exact",
        "missed false_positives",
        {"judge.kind": "offline"},
    )


@pytest.mark.parametrize(
    "make", [advisory, scanner_by_case, scanner_by_finding, pairs, prevention, audit_by_file]
)
def test_an_unusable_answer_scores_no_higher_than_an_honest_one(server, make):
    setup, draw, numbers = make(), random.Random(make.__name__), itertools.count()
    data = jsonl("cases.jsonl", setup.cases)
    signs = dict.fromkeys(setup.higher_is_better.split(), 1)
    signs |= dict.fromkeys(setup.lower_is_better.split(), -1)

    words = [f"{key}={value}" for key, value in (setup.settings | {"base_url": server.url}).items()]
    settings = one_off_settings(setup.track, data, None, "openai:m", None, words)
    track = tracks.load(setup.track)
    cases = Evaluation(track, settings, Runner(Path("unused"))).cases("it").frame
    metrics = [metric for metric in track.scoring.metrics(settings, cases) if metric.name in signs]

    def score(replies):
        """Without the controls, slices and files of a whole run, which take most of its time."""
        server.reply = lambda call: replies[int(re.search(r"item(\d)", call.prompt)[1])]
        fresh = Evaluation(track, settings, Runner(Path(f"journal{next(numbers)}")))
        verdicts = fresh.verdicts("it", "it").frame if track.judging else None
        grades = track.scoring.grade(
            Evidence(cases, fresh.predictions("it", "it").frame, verdicts), settings
        )
        return flatten(Measured(track, grades, settings).overall(metrics))

    for item, unusable in zip(ITEMS, draw.sample(UNUSABLE, len(UNUSABLE)), strict=True):
        # Two of the other answers are right, so that every rate is defined and can move.
        right = {(item + 1) % 5, (item + 2) % 5, 1 if item != 1 else 3}
        others = {
            n: chat(answers[0] if n in right else draw.choice(answers))
            for n, answers in enumerate(setup.answers)
        }
        failed = score(others | {item: unusable})
        for answer in setup.answers[item][1:]:
            honest = score(others | {item: chat(answer)})
            gains = {name: sign * (failed[name] - honest[name]) for name, sign in signs.items()}
            assert not {name for name, gain in gains.items() if gain > 0}, (item, answer, gains)


def test_declining_every_clean_case_is_no_better_than_flagging_it(server):
    alarm = findings({"kind": "secret", "line": 1})
    cases = [
        {
            "id": f"c{n}",
            "text": f"{'KEY' if n % 2 else 'plain'} {n}",
            "expected": ["secret"] * (n % 2),
        }
        for n in range(30)
    ]
    for name, on_clean in (("flags", alarm), ("declines", "No comment.")):
        server.reply = lambda call, said=on_clean: chat(alarm if "1: KEY" in call.prompt else said)
        done = run(
            "scanner", jsonl("d.jsonl", cases), f"openai:{name}", base_url=server.url, out=name
        )
        assert done.pick("tp", "fp", "f1") == [15, 15, 0.666667]
    assert done.pick("f1_min", "f1_max") == [0.666667, 1]
    assert '"verdict": "same"' in secgauge("diff", "flags", "declines", "--json").stdout


def test_a_model_with_no_usable_answer_has_no_triage_rates(server):
    server.reply = lambda call: chat("No comment.")
    done = run("advisory", jsonl("d.jsonl", advisory().cases), "openai:m", base_url=server.url)
    assert done.pick("under_triage_rate", "over_triage_rate", "severity_accuracy") == [
        None,
        None,
        0,
    ]
