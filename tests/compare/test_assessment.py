"""Guards, the losses by rule, and the gates that a pull request cannot lower."""

import json

import pytest
from pydantic import ValidationError

from secgauge import tracks
from secgauge.core.errors import BadInput
from secgauge.report.comment import comment, plain
from secgauge.stats.paired import Change, adjusted_for_loss
from secgauge.systems.kinds.recorded import Recorded
from tests.stats.gate_simulation import failures
from tests.support.files import ROOT
from tests.support.scans import assessed, scanned, settings


def cases(prefix, kind, count=12, line=1):
    return {f"{prefix}{n}": [(kind, line)] if kind else [] for n in range(count)}


def without(mapping, *names):
    return {name: each for name, each in mapping.items() if name not in names}


SHELL, SQL, CLEAN = cases("sh", "shell"), cases("sq", "sql", line=3), cases("ok", None)
FOUND = SHELL | SQL
TRUTHS = FOUND | CLEAN
NOISY = settings(deterministic=False)


def verdict(found):
    return found.comparisons[0].verdict


def text(found):
    return plain("", found.comparisons, found.notices)


def accepting(*names, **more):
    return settings(
        accept=[{"system": "s", "dataset": "d", "cases": names, "reason": "meant"}], **more
    )


def test_a_rule_that_breaks_is_worse_though_another_is_fixed():
    found = assessed(scanned(TRUTHS, SQL, "a", NOISY), scanned(TRUTHS, SHELL, "b", NOISY))
    assert (verdict(found), found.comparisons[0].change.delta, found.failed) == ("worse", 0, True)
    lead = text(found).split("\n\n")[1]
    assert lead == (
        "scanner/d/s got worse: sql has +12 misses. It lost 12 detections and gained 12 detections."
    )
    assert "- Lost: 12 of sql, in sq0 (a.py:3), " in text(found)
    assert "- Newly found: 12 of shell, in sh0 (a.py:1), " in text(found)


def test_many_kinds_that_wobble_do_not_hide_one_that_is_lost():
    changes = [Change(12, p=2 / 4096, differing=12)] + [Change(1, p=1, differing=3)] * 5000
    adjusted = adjusted_for_loss(changes, [True] * len(changes))
    assert adjusted[:2] == [1 / 4096, 1]
    assert adjusted_for_loss([changes[0]] * 3, [True, False, False]) == [3 / 4096, 1, 1]


def test_equal_systems_seldom_fail_and_a_lost_kind_always_does():
    assert failures(5, "equal", 100) <= 0.05
    assert failures(5, "one kind lost, one gained", 10) == 1


def test_a_better_primary_with_a_worse_guard_is_mixed_unless_the_base_chose_otherwise():
    many = cases("sh", "shell", 60)

    def between(old, new):
        head = scanned(many | CLEAN, many | cases("ok", "shell"), "b", new)
        return assessed(scanned(many | CLEAN, SHELL, "a", old), head)

    found = between(NOISY, NOISY)
    assert (verdict(found), found.failed) == ("mixed", True)
    assert "fp went from 0 to 12" in text(found)
    lenient = settings(deterministic=False, guards=["recall"])
    assert between(NOISY, lenient).failed
    assert not between(lenient, lenient).failed
    strict = settings(deterministic=False, primary="fp", guards=[])
    assert verdict(between(strict, strict)) == "worse"
    with pytest.raises(BadInput, match="did you mean 'recall'"):
        between(NOISY, settings(guards=["recal"]))


def test_one_loss_fails_a_deterministic_tool_whatever_the_head_says():
    lost = without(FOUND, "sq4")
    found = assessed(scanned(TRUTHS, FOUND, "a"), scanned(TRUTHS, lost, "b", NOISY))
    assert (verdict(found), found.failed) == ("unclear", True)
    assert "Lost: 1 of sql, in sq4 (a.py:3)" in found.notices[0].sentence
    assert not assessed(
        scanned(TRUTHS, FOUND, "a", NOISY), scanned(TRUTHS, lost, "b", NOISY)
    ).failed


def test_deterministic_is_in_no_fingerprint_and_a_replay_follows_what_it_replays():
    assert settings().systems["s"].fingerprint() == NOISY.systems["s"].fingerprint()
    recorded = ROOT / "data/systems/scanner/gitleaks", ROOT / "data/systems/advisory/smollm2"
    replays = [Recorded(kind="recorded", path=path) for path in recorded]
    assert [replay.is_deterministic() for replay in replays] == [True, False]


def test_a_noisy_new_rule_is_named_and_fails_on_a_clean_case():
    base = scanned(TRUTHS, FOUND, "a")
    found = assessed(base, scanned(TRUTHS, FOUND | {"sh0": [("shell", 1), ("noise", 7)]}, "b"))
    assert (verdict(found), found.failed) == ("unclear", False)
    assert "outside the labelled scope: 1 by noise, in sh0 (a.py:7)" in text(found)
    found = assessed(base, scanned(TRUTHS, FOUND | {"ok2": [("noise", 5)]}, "b"))
    assert found.failed
    assert "Newly flagged in error: 1 by noise, in ok2 (a.py:5)" in text(found)


@pytest.mark.parametrize("gates", [[], [{"system": "s", "metric": "precision", "at_least": 1}]])
def test_a_narrower_scope_hides_no_new_false_alarm(gates):
    params, noisy = settings(gates=gates), FOUND | {"sh0": [("shell", 1), ("noise", 7)]}
    base = scanned(TRUTHS, FOUND, "a", params, scope=["noise"])
    found = assessed(base, scanned(TRUTHS, noisy, "b", params))
    assert found.failed
    assert "Newly flagged in error: 1 by noise, in sh0 (a.py:7)" in text(found)
    assert "narrower scope" in found.comparisons[0].why
    assert not assessed(base, scanned(TRUTHS, FOUND, "b", params)).failed
    assert not assessed(base, scanned(TRUTHS, noisy, "b", accepting("sh0"))).failed
    assert not assessed(base, scanned(TRUTHS | noisy, noisy, "b", params)).failed


@pytest.mark.parametrize(("kept", "fails"), [(1, True), (2, False), (7, False)])
def test_on_too_few_cases_for_a_verdict_a_lopsided_loss_fails(kept, fails):
    truths = {f"c{n}": [("sql", 1)] for n in range(4)} | {f"d{n}": [("xss", 1)] for n in range(3)}
    after = dict(list(truths.items())[:kept])
    found = assessed(scanned(truths, truths, "a", NOISY), scanned(truths, after, "b", NOISY))
    assert (found.failed, "far more than it gained" in text(found)) == (fails, fails)


@pytest.mark.parametrize("count", [4, 30])
def test_a_tool_that_falls_silent_fails_however_little_it_found(count):
    truths = cases("c", "sql", count)
    base = scanned(truths, cases("c", "sql", 3), "a", NOISY)
    found = assessed(base, scanned(truths, {}, "b", NOISY))
    assert (verdict(found), found.failed) == ("unclear", True)
    assert text(found).startswith("❌ a gate is missed")
    assert "no longer finds anything that it should. Lost: 3 of sql" in text(found)


def test_renaming_a_noisy_rule_changes_nothing():
    old, new = (scanned(TRUTHS, FOUND | cases("ok", rule), rule) for rule in ("old", "new"))
    assert (verdict(assessed(old, new)), assessed(old, new).failed) == ("same", False)


def test_an_accepted_loss_covers_only_its_cases_and_only_once():
    def lose(names, old, new):
        head = scanned(TRUTHS, without(FOUND, *names), "b", new)
        return assessed(scanned(TRUTHS, FOUND, "a", old), head)

    found = lose(SQL, settings(), accepting(*SQL))
    assert (verdict(found), found.failed) == ("worse", False)
    assert "accepts any loss in sq0, sq1" in comment("", found.comparisons, {}, found.notices)
    assert lose(["sq0", "sq1"], settings(), accepting("sq0")).failed
    assert lose(["sq0"], settings(), accepting("*")).failed
    assert lose(["sq0"], accepting("sq0"), accepting("sq0")).failed
    with pytest.raises(ValidationError, match="should name the loss"):
        accepting()


@pytest.mark.parametrize("rerun", [False, True])
def test_a_new_kind_with_its_first_case_passes(rerun):
    new = {"new": [("md5", 1)]}
    again = scanned(TRUTHS | new, FOUND, "a") if rerun else None
    found = assessed(scanned(TRUTHS, FOUND, "a"), scanned(TRUTHS | new, FOUND | new, "b"), again)
    result = found.comparisons[0].as_json()
    assert (found.failed, result["verdict"], result["relabelled"]) == (False, "unclear", [])
    assert (result["set_aside"], result["fixed"]) == (([], ["new"]) if rerun else (["new"], []))


@pytest.mark.parametrize("rerun", [False, True])
@pytest.mark.parametrize("gates", [[], [{"system": "s", "no_new": {"outcome": "fn"}}]])
def test_an_edited_case_may_move_its_truth_but_not_lose_it(gates, rerun):
    params, moved = settings(gates=gates), {"sq0": [("sql", 9)]}

    def edit(truths, findings):
        def run(own, version):
            return scanned(TRUTHS | truths, FOUND | own, version, params, {"sq0": "edited"})

        again = run(truths, "a") if rerun else None
        return assessed(scanned(TRUTHS, FOUND, "a", params), run(findings, "b"), again)

    assert not edit(moved, moved).failed
    for found in (edit(moved, {"sq0": []}), edit({"sq0": []}, {"sq0": []})):
        assert (found.failed, verdict(found)) == (True, "unclear")
        assert "It lost 1 detection." in text(found)


@pytest.mark.parametrize(
    "truths", [without(TRUTHS, "sq0"), TRUTHS | {"sq0": []}, TRUTHS | {"sq0": [("sql", 4)]}]
)
@pytest.mark.parametrize("gate", [{"no_regression": True}, {"metric": "recall", "at_least": 1}])
def test_a_found_truth_that_is_removed_or_relabelled_is_lost(truths, gate):
    base = scanned(
        TRUTHS, FOUND, "a", settings(deterministic=False, gates=[{"system": "s"} | gate])
    )
    found = assessed(base, scanned(truths, truths, "b", NOISY))
    assert found.failed
    assert "Lost: 1 of sql, in sq0 (a.py:3)" in text(found)
    assert not assessed(base, scanned(truths, truths, "b", accepting("sq0"))).failed


def test_a_clean_case_may_go_only_while_the_tool_stays():
    base, fewer = scanned(TRUTHS, FOUND, "a"), without(TRUTHS, "ok0")
    assert [assessed(base, scanned(fewer, FOUND, it)).failed for it in "ab"] == [False, True]


@pytest.mark.parametrize("gates", [[], [{"system": "s", "metric": "recall", "at_least": 1}]])
def test_a_wider_tolerance_makes_no_gate_pass(gates):
    base, loose = scanned(TRUTHS, FOUND, "a", settings(gates=gates)), settings(tolerance=2)
    found = assessed(base, scanned(TRUTHS, FOUND | {"sq0": [("sql", 5)]}, "b", loose))
    assert found.failed
    assert "Under the base's rules of scoring" in text(found)
    assert not assessed(base, scanned(TRUTHS, FOUND, "b", loose)).failed


def test_a_removed_system_fails_and_a_new_one_has_only_absolute_gates():
    assert assessed(scanned(TRUTHS, FOUND, "a"), None).failed
    gates = [{"system": "s", "no_regression": True, "metric": "recall", "at_least": 0.9}]
    heads = (scanned(TRUTHS, it, "b", settings(gates=gates)) for it in (FOUND, SQL))
    assert [assessed(None, head).failed for head in heads] == [False, True]


def test_a_newly_skipped_case_is_stated_and_fails():
    def skipping(version, *names):
        return scanned(TRUTHS, FOUND, version, skipped=names)

    found = assessed(skipping("a", "ok1"), skipping("b", "ok1", "ok2"))
    assert "newly incomplete. Now skipped: ok2." in text(found)
    assert "Without a usable answer (skipped): ok1, ok2." in text(found)
    assert not assessed(skipping("a", "ok1"), skipping("b", "ok1")).failed


@pytest.mark.parametrize(("count", "fails"), [(5, True), (20, True), (400, False)])
def test_a_margin_needs_enough_cases(count, fails):
    params, truths = settings(gates=[{"system": "s", "margin": 0.02}]), cases("c", "sql", count)
    head = scanned(truths, without(truths, "c0"), "b", params)
    assert assessed(scanned(truths, truths, "a", params), head).failed == fails


def test_a_private_dataset_gives_counts_only():
    head = scanned(without(TRUTHS, "sh0"), SHELL | {"ok2": [("noise", 5)]}, "b", accepting("sq1"))
    found = assessed(scanned(TRUTHS, FOUND, "a"), head, private=True)
    shown = text(found) + json.dumps(found.comparisons[0].as_json())
    assert "Lost: 13 in private cases" in shown
    assert not [word for word in ("sq", "sh0", "shell", "ok2", "by noise", "a.py") if word in shown]


@pytest.mark.parametrize("name", tracks.TRACKS)
def test_every_track_has_guards_and_a_primary_that_points_its_way(name):
    track = tracks.load(name)
    params = tracks.settings_model(name)(datasets={}, systems={})
    some = track.data.cases.frame([{"case_id": "c", "family": "secrets"}])
    metrics = {each.name: each for each in track.scoring.metrics(params, some)}
    assert (metrics[track.scoring.primary].better == "lower") == track.scoring.lower_is_better
    guards = [each for each in metrics.values() if each.guard]
    assert len(guards) >= 3
    assert all(each.better for each in guards)
