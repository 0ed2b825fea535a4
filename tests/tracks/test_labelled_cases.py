import pytest

from tests.support import prevention
from tests.support.cli import arguments, run, secgauge
from tests.support.contests import audit, contest
from tests.support.files import jsonl, write
from tests.support.workspace import Workspace


def label(name, truth="a"):
    return {"contest": name, "truth_id": truth, "matches": []}


def audited():
    data = jsonl("contests.jsonl", [contest(name, "ab") for name in "vw"])
    return "contest", data, "findings:" + jsonl("f.jsonl", [audit(name, "ab") for name in "vw"])


@pytest.mark.parametrize(("name", "truth"), [("v.", "a"), ("V", "a"), ("v", "z"), ("w", "z")])
def test_a_contest_label_of_no_case_is_named(name, truth):
    path = jsonl("l.jsonl", [label("v"), label(name, truth)])
    chosen = {"only": "v", "exclude": write("exclude.txt", "v/b")}
    for done in (
        run(*audited(), reviews=path, **chosen),
        run(*audited(), judge=f"labels:{path}", **chosen),
        secgauge("calibrate", *arguments(*audited(), **chosen), "--labels", path),
    ):
        assert f"l.jsonl, line 2: no dataset has a case '{name}/{truth}'" in done.error()


@pytest.mark.parametrize("chosen", [{"only": "v"}, {"limit": 1}, {"exclude": "exclude.txt"}])
def test_reviews_of_cases_that_were_left_out_are_fine(chosen):
    write("exclude.txt", "w/a\nw/b")
    path = jsonl("l.jsonl", [label("v"), label("w")])
    assert run(*audited(), reviews=path, **chosen).pick("cases", "exact") == [2, 1]


def test_reviews_may_all_be_of_the_systems_other_dataset(tmp_path):
    write("params.yaml", "{contest: {}}")
    datasets = {name: {"path": jsonl(f"{name}.jsonl", [contest(name, "ab")])} for name in "vw"}
    audited()
    system = {"kind": "findings", "path": "f.jsonl", "reviews": jsonl("l.jsonl", [label("w")])}
    workspace = Workspace(tmp_path)
    workspace.keep_only("contest", datasets=datasets, systems={"s": system})
    for verb, *name in (
        ("prepare", "v"),
        ("prepare", "w"),
        ("predict", "s"),
        ("judge", "s"),
        ["score"],
    ):
        assert secgauge("stage", verb, "contest", *name).code == 0
    assert [workspace.metrics(f"contest/{name}/s")["exact"] for name in "vw"] == [2, 1]


def test_a_prevention_label_must_be_of_a_case_of_the_dataset():
    def judged(*ids):
        lines = [{"case_id": each, "answer": "no", "label": "refused"} for each in ids]
        judge = "labels:" + jsonl("l.jsonl", lines)
        return run("prevention", prevention.cases(22), "mock:no", judge=judge, only="second")

    assert judged("c20", "c21", "c00").pick("refusal_rate") == [1]
    assert "line 2: no dataset has a case 'c2l'" in judged("c20", "c2l").error()
