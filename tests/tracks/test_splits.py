"""Public and private splits on the tracks other than pairs, which has tests of its own."""

import pytest

from secgauge import tracks
from secgauge.cli.options import one_off_settings
from secgauge.core.errors import BadInput
from secgauge.pipeline.steps import prepare
from tests.support.contests import contest
from tests.support.files import advisory, jsonl, write
from tests.support.prevention import case

RECORDS = {
    "advisory": lambda n: advisory(n, cluster=f"c{n // 2}"),
    "contest": lambda n: contest(f"c{n}", ["x", "y"]),
    "prevention": lambda n: case(n) | {"cluster": f"c{n // 2}"},
    "scanner": lambda n: {"id": f"s{n}", "family": "secrets", "text": f"text {n}", "expected": []},
}


def cases(track, data, *assignments):
    settings = one_off_settings(track, data, None, "mock", None, assignments)
    return prepare(tracks.load(track), settings.datasets["it"], settings)


def sides(track, data, *more):
    return [cases(track, data, f"split={side}", *more) for side in ("public", " Private")]


@pytest.mark.parametrize("track", RECORDS)
def test_a_hash_divides_the_clusters_and_new_cases_move_none(track):
    data = jsonl("d.jsonl", map(RECORDS[track], range(100)))
    public, private = sides(track, data)
    assert (public.about.get("private"), private.about["private"]) == (None, True)
    assert set(public.frame["cluster"]).isdisjoint(private.frame["cluster"])
    assert len(public.frame) + len(private.frame) == len(cases(track, data).frame)
    assert 2 * len(private.frame) < len(public.frame)
    grown = sides(track, jsonl("d.jsonl", map(RECORDS[track], range(150))))
    for before, after in zip((public, private), grown, strict=True):
        assert set(before.frame["case_id"]) < set(after.frame["case_id"])


@pytest.mark.parametrize("track", RECORDS)
def test_the_files_own_split_comes_before_the_hash(track):
    records = [RECORDS[track](n) | {"Split": "public" if n < 2 else "Private"} for n in range(20)]
    public, private = sides(track, jsonl("d.jsonl", records))
    assert 9 * len(public.frame) == len(private.frame)
    records[5]["Split"] = "privat"
    with pytest.raises(BadInput, match="line 6: split: should be public or private"):
        sides(track, jsonl("d.jsonl", records))


def test_copies_of_an_input_stay_on_one_side():
    records = [advisory(n % 40, id=f"x{n}") for n in range(80)]
    public, private = sides("advisory", jsonl("d.jsonl", records), "private_share=0.5")
    assert set(public.frame["description"]).isdisjoint(private.frame["description"])
    records = [each | {"split": "private" if n < 9 else "public"} for n, each in enumerate(records)]
    with pytest.raises(BadInput, match="line 41: its cluster or input is public here and private"):
        sides("advisory", jsonl("d.jsonl", records))


def test_one_list_of_exclusions_serves_both_sides():
    data = jsonl("d.jsonl", map(advisory, range(40)))
    both = sides("advisory", data, f"exclude={write('out.txt', 'a003')}")
    assert sum(len(each.frame) for each in both) == 39
