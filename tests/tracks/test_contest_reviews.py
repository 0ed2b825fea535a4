"""Labels and reviews hold only for the content that they were about."""

import re
import shutil

from tests.support.cli import run
from tests.support.contests import contest, labels
from tests.support.files import jsonl

REVIEW = {"contest": "c", "truth_id": "a", "matches": [{"finding_id": "F1", "verdict": "exact"}]}


def score(*titles, truth="Reentrancy", **settings):
    data = contest("c", "a")
    data["truths"][0]["title"] = truth
    findings = [{"id": f"F{n}", "title": title} for n, title in enumerate(titles, 1)]
    system = "findings:" + jsonl("found.jsonl", [{"contest": "c", "findings": findings}])
    return run("contest", jsonl("c.jsonl", [data]), system, **settings)


def test_a_review_does_not_pass_to_the_next_finding_with_its_id():
    reviews = jsonl("reviews.jsonl", [REVIEW])
    assert score("Pays twice", reviews=reviews).pick("exact") == [1]
    for _ in range(2):
        done = score("Floating pragma", reviews=reviews)
        assert done.pick("exact", "marks") == [0, "estimate,recorded,reviewed,stale-reviews"]
        assert "reviews.jsonl, line 1: this review of c/a is stale" in done.stderr
    assert score("Pays twice", truth="Rounding", reviews=reviews).pick("exact") == [0]
    done = score("Pays  twice", "Something new", reviews=reviews)
    assert done.pick("exact", "marks") == [1, "estimate,recorded,reviewed"]


def test_about_confirms_a_stale_review_and_ties_it_in_any_clone():
    reviews = jsonl("reviews.jsonl", [REVIEW])
    score("Pays twice", reviews=reviews)
    about = re.search(r'"about": "(\w+)"', score("Pays two times", reviews=reviews).stderr)[1]
    jsonl(reviews, [REVIEW | {"about": about}])
    assert about in score("Pays two times", reviews=reviews, flags=["--verbose"]).stderr
    assert score("Pays two times", reviews=reviews).pick("exact") == [1]
    shutil.rmtree(".secgauge")
    assert score("Floating pragma", reviews=reviews).pick("exact") == [0]


def test_a_review_of_no_match_does_not_hide_a_later_finding():
    reviews = jsonl("reviews.jsonl", [REVIEW | {"matches": []}])
    assert score("Reentrancy?", reviews=reviews).pick("exact") == [0]
    assert score("Pragma", "Reentrancy", reviews=reviews).pick("exact") == [1]


def test_a_stale_label_leaves_its_truth_ungraded():
    judge = labels("c", a={"F1": "exact"})
    assert score("Pays twice", judge=judge).pick("exact", "ungraded") == [1, 0]
    assert score("Floating pragma", judge=judge).pick("exact", "ungraded") == [0, 1]
