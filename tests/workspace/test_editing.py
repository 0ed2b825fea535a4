import pytest
from dvc.utils.serialize import parse_yaml
from hypothesis import given
from hypothesis import strategies as st

from secgauge.core.errors import BadInput
from secgauge.core.yaml_editing import put

KEYS = ["t", "systems", "new"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "t:\n    systems:   # ours\n        a:  {x: 1}  # why\n\n    # next\n    n: 1\n",
            "t:\n    systems:   # ours\n        a:  {x: 1}  # why\n        new:\n          k: v\n"
            "\n    # next\n    n: 1\n",
        ),
        ("t:\n  systems: {}  # none\n", "t:\n  systems:  # none\n    new:\n      k: v\n"),
        ("t: {systems: {}}", "t: {systems: {new: {k: v}}}\n"),
        ("t:\n  systems: {a: 1,}\n", "t:\n  systems: {a: 1, new: {k: v},}\n"),
        (
            "t:\n  systems:\n    a: |\n      caf\u00e9\n# end\n",
            "t:\n  systems:\n    a: |\n      caf\u00e9\n    new:\n      k: v\n# end\n",
        ),
        ("t:\n  n: 1\n", "t:\n  n: 1\n  systems:\n    new:\n      k: v\n"),
        (
            "t:\n  systems:\n    new: 1\n  # kept\n",
            "t:\n  systems:\n    new:\n      k: v\n  # kept\n",
        ),
    ],
)
def test_every_other_character_stays(before, after):
    assert put(before, KEYS, {"k": "v"}, "p") == after


TEXTS = st.text(max_size=12) | st.sampled_from(["1.10", "no", "null", "http://a:1/b?c", "a #b"])


@given(TEXTS, st.sampled_from(["t:\n  systems: {}\n", "t: {systems: {new: 1}}"]))
def test_dvc_reads_back_any_text(text, before):
    value = {"k": text, "l": [text]}
    edited = put(before, KEYS, value, "p")
    assert parse_yaml(edited, "p") == {"t": {"systems": {"new": value}}}


def test_a_key_inside_a_plain_value_is_refused():
    with pytest.raises(BadInput, match="systems has no keys inside it"):
        put("t:\n  systems: none\n", KEYS, 1, "p")


def test_an_edit_that_would_change_another_value_is_refused():
    with pytest.raises(BadInput, match="remove YAML anchors"):
        put("t:\n  a: &one 1\n  b: *one\n", ["t", "a"], 2, "p")
