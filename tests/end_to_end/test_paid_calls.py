"""What reruns under real DVC when models are involved, and which calls that costs."""

import shutil

import pytest

from tests.support.cli import arguments
from tests.support.contests import audit, by_title, contest
from tests.support.files import advisories, advisory, jsonl, snapshot, write
from tests.support.server import chat, error, right, triage

DATA = "data/raw/a.jsonl"
ONE = {"predict-advisory@one", "score-advisory"}


@pytest.fixture
def model(server):
    return {"kind": "openai", "model": "one", "base_url": server.url}


@pytest.fixture
def ran(empty, server, model):
    """One model on five advisories, committed, with a remote to which nothing is pushed."""
    advisories(5, empty / DATA)
    empty.keep_only("advisory", datasets={"a": {"path": DATA}}, systems={"one": model})
    empty.call("dvc", "remote", "add", "--default", "team", empty.path.parent / "remote")
    empty.repro()
    empty.commit()
    assert len(server.take()) == 5
    return empty


def test_a_prompt_a_model_and_a_case_cost_their_own_calls(ran, server, model):
    def models_asked():
        return [call.body["model"] for call in server.take()]

    prompt = write(ran / "data/systems/prompt.txt", "First: {{ description }}")
    with ran.params() as params:
        params["advisory"]["systems"]["two"] = model | {
            "model": "two",
            "prompt": "data/systems/prompt.txt",
        }
    two = {"predict-advisory@two", "score-advisory"}
    assert (ran.repro(), models_asked()) == (two, ["two"] * 5)

    write(prompt, "Second: {{ description }}")
    assert (ran.repro(), models_asked()) == (two, ["two"] * 5)

    with ran.params() as params:
        params["advisory"]["systems"]["one"]["model"] = "three"
    assert (ran.repro(), models_asked()) == (ONE, ["three"] * 5)

    jsonl(ran / DATA, [*map(advisory, range(4)), advisory(9)])
    assert ran.repro() == {"prepare-advisory@a"} | ONE | two
    assert [call.case for call in server.take()] == [9, 9]


def test_an_adapter_reruns_its_own_system(ran, server):
    adapter = "data/systems/advisory/example/adapter.py"
    with ran.params() as params:
        params["advisory"]["systems"]["own"] = {"kind": "command", "command": f"python {adapter}"}
    ran.repro()
    write(ran / adapter, (ran / adapter).read_text().replace('"patch"', '"major"'))
    assert ran.repro() == {"predict-advisory@own", "score-advisory"}
    assert (ran.metrics("advisory/a/own")["action_accuracy"], server.calls) == (0, [])


def test_limits_and_keys_rerun_nothing_and_names_and_branches_cost_nothing(ran, server):
    with ran.params() as params:
        params["advisory"]["systems"]["one"].update(concurrency=2, timeout=9, api_key_env="MY_KEY")
    assert ran.repro(MY_KEY="key") == set()

    ran.call("git", "switch", "--quiet", "--create", "other")
    with ran.params() as params:
        params["advisory"]["systems"]["renamed"] = params["advisory"]["systems"].pop("one")
    assert ran.repro() == {"predict-advisory@renamed", "score-advisory"}
    ran.commit()
    ran.call("git", "switch", "--quiet", "-")
    ran.repro()
    assert (server.calls, ran.changes()) == ([], "")


def test_a_budget_reruns_nothing_and_covers_all_datasets(ran, server):
    with ran.params() as params:
        params["advisory"]["systems"]["one"].update(
            max_tokens=10, price={"input": 0, "output": 100_000}
        )
    ran.repro()
    with ran.params() as params:
        params["advisory"]["systems"]["one"]["budget_usd"] = 3
    server.take()
    assert ran.repro() == set()

    with ran.params() as params:
        for name, numbers in (("b", (10, 11)), ("c", (12, 13))):
            jsonl(ran / f"data/raw/{name}.jsonl", map(advisory, numbers))
            params["advisory"]["datasets"][name] = {"path": f"data/raw/{name}.jsonl"}
    assert "budget_usd" in ran.call("dvc", "repro", check=False)
    assert len(server.calls) == 3


def test_a_failed_stage_keeps_results_and_resumes(ran, server):
    before = snapshot(ran / "metrics")
    advisories(8, ran / DATA)
    server.reply = lambda call: error(429, retry_after="999") if call.case == 7 else right(call)
    assert "exited with 3" in ran.call("dvc", "repro", check=False)
    assert snapshot(ran / "metrics") == before
    assert "predict-advisory@one | 7      | 1 " in ran.call("secgauge", "estimate")
    server.take()
    server.reply = right
    assert (ran.repro(), [call.case for call in server.calls]) == (ONE, [7])


def test_an_experiment_in_a_temporary_folder_keeps_its_answers(ran, server):
    ran.repro("exp", "run", "--temp", "-S", "advisory.systems.one.model=two")
    assert len(server.take()) == 5
    assert ran.repro("exp", "run", "-S", "advisory.systems.one.model=two") == ONE
    assert not server.calls


def test_a_teammate_pulls_and_has_nothing_to_run(ran, tmp_path):
    ran.call("dvc", "push")
    mate = ran.clone(tmp_path / "mate")
    mate.call("dvc", "pull")
    assert (mate.repro(), mate.changes()) == (set(), "")


def test_a_teammate_who_only_clones_pays_for_one_new_case_even_under_a_new_name(
    ran, server, tmp_path
):
    ran.call("dvc", "push")
    mate = ran.clone(tmp_path / "mate")
    advisories(6, mate / DATA)
    with mate.params() as params:
        params["advisory"]["systems"]["renamed"] = params["advisory"]["systems"].pop("one")
    mate.repro()
    assert [call.case for call in server.calls] == [5]


def test_unshared_responses_stop_a_clone_and_shared_ones_win_over_its_own(ran, server, tmp_path):
    mate = ran.clone(tmp_path / "mate")
    assert "SECGAUGE_PAY_AGAIN" in mate.call("dvc", "repro", check=False)
    assert not server.calls

    server.reply = lambda call: chat(triage(call, severity="low"))
    mate.repro(SECGAUGE_PAY_AGAIN="1")
    assert mate.metrics("advisory/a/one")["triage_cost"] > 0
    server.take()

    ran.call("dvc", "push")
    mate.call("git", "checkout", "--quiet", ".")
    mate.repro()
    assert (server.calls, mate.changes()) == ([], "")


def test_answers_that_were_pushed_but_never_committed_are_found(ran, server, tmp_path):
    with ran.params() as params:
        params["advisory"]["systems"]["one"]["model"] = "two"
    ran.repro()
    ran.call("dvc", "push")
    server.take()
    mate = ran.clone(tmp_path / "mate")
    advisories(6, mate / DATA)
    with mate.params() as params:
        params["advisory"]["systems"]["one"]["model"] = "two"
    assert "predict-advisory@one | 5      | 1 " in mate.call("secgauge", "estimate")
    shutil.rmtree(mate / ".secgauge")
    mate.repro(SECGAUGE_PAY_AGAIN="1")
    assert [call.case for call in server.calls] == [5]


def test_missing_private_answers_stop_a_teammate_until_the_journal_is_copied(ran, server, tmp_path):
    secret = jsonl(tmp_path / "secret.jsonl", map(advisory, (77, 78)))
    with ran.params() as params:
        params["advisory"]["datasets"]["ours"] = {"path": secret, "private": True}
    ran.repro()
    ran.commit()
    ran.call("dvc", "push")
    server.take()
    mate = ran.clone(tmp_path / "mate")
    assert "private data" in mate.call("dvc", "repro", check=False)
    words = ["run", *arguments("advisory", secret, "openai:one", base_url=server.url)]
    assert "private data" in mate.call("secgauge", *words, "--out", "mine", check=False)
    with mate.params() as params:
        params["advisory"]["systems"]["renamed"] = params["advisory"]["systems"].pop("one")
    assert "private data" in mate.call("dvc", "repro", check=False)
    shutil.copytree(ran / ".secgauge", mate / ".secgauge", dirs_exist_ok=True)
    mate.repro()
    assert server.calls == []


def test_a_private_dataset_reaches_the_remote_only_as_totals(ran, server, tmp_path):
    secret = jsonl(tmp_path / "secret.jsonl", [advisory(n, id=f"HUSH-{n}") for n in (77, 78)])
    with ran.params() as params:
        params["advisory"]["datasets"]["ours"] = {"path": secret, "private": True}
    ran.repro()
    ran.call("dvc", "push")
    kept = {
        content
        for path, content in snapshot(ran / "data/out/private").items()
        if path.name != "README"
    }
    pushed = set(snapshot(tmp_path / "remote").values())
    assert len(kept) == 5
    assert not kept & pushed
    assert sum(content.startswith(b"PAR1") for content in pushed) == 4
    texts = [*pushed, *snapshot(ran / "metrics").values(), (ran / "dvc.lock").read_bytes()]
    assert not any(b"HUSH" in text or b"pkg77" in text for text in texts)

    jsonl(secret, [advisory(77, severity="low"), advisory(78)])
    assert "score-advisory" in ran.repro()
    assert ran.metrics("advisory/ours/one")["severity_accuracy"] == 0.5


def test_the_judge_and_its_settings_rerun_judge_and_score_for_the_votes_not_yet_cast(
    empty, server, model
):
    server.reply = by_title
    jsonl(empty / "data/raw/c.jsonl", [contest("c", "ab")])
    jsonl(empty / "data/systems/f.jsonl", [audit("c", "axy")])
    systems = {"s": {"kind": "findings", "path": "data/systems/f.jsonl"}}
    empty.keep_only("contest", datasets={"c": {"path": "data/raw/c.jsonl"}}, systems=systems)
    empty.repro()
    # Two truths. Unanimous votes decide after two of three, or three of five.
    for change, calls in (({"judge": model}, 4), ({"iterations": 5}, 2), ({"batch_size": 2}, 12)):
        shutil.rmtree(empty / ".secgauge", ignore_errors=True)
        with empty.params() as params:
            params["contest"].update(change)
        assert empty.repro() == {"judge-contest@s", "score-contest"}
        assert len(server.take()) == calls
    assert empty.metrics("contest/c/s")["exact"] == 1
