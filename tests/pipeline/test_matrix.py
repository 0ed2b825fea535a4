"""One entry of params.yaml that stands for several systems."""

import json

import pytest

from secgauge.core.errors import BadInput
from secgauge.pipeline.params import parse_params
from tests.support.files import write


def systems(entry, name="m", **more):
    section = {
        "datasets": {"d": {"path": "d.jsonl"}},
        "systems": {name: {"kind": "openai"} | entry},
    }
    return parse_params(json.dumps({"advisory": section | more}))["advisory"].systems


def test_each_combination_is_named_by_its_values():
    prompts = [write("prompts/terse.jinja", "a"), None]
    found = systems({"vary": {"model": ["org/qwen2.5:7b"], "prompt": prompts, "extra.k": {"n": 3}}})
    assert list(found) == ["m+qwen2-5-7b+terse+n", "m+qwen2-5-7b+null+n"]
    plain = systems({"model": "org/qwen2.5:7b", "prompt": prompts[0], "extra": {"k": 3}})["m"]
    assert found["m+qwen2-5-7b+terse+n"] == plain


def test_values_with_one_label_keep_their_names_in_any_order():
    forward, backward = (
        {name: it.model for name, it in systems({"vary": {"model": models}}).items()}
        for models in (["a/x", "b/x"], ["b/x", "a/x"])
    )
    assert forward == backward
    assert len(forward) == 2


def test_being_tuned_changes_no_journal_key():
    assert systems({"model": "a", "tuned_on": "d"})["m"].identity() == (
        systems({"model": "a"})["m"].identity()
    )


@pytest.mark.parametrize(
    ("entry", "more", "message"),
    [
        ({"vary": {"model": "a"}}, {}, "vary.model: should list its values"),
        ({"vary": {"model": ["a", "a"]}}, {}, "twice"),
        ({"vary": {}}, {}, "should give each key its values"),
        ({"model": "a", "vary": {"model": ["b"]}}, {}, "both set and varied"),
        ({"model": "a", "vary": {"top_p": [0, 7]}}, {}, r"systems.m\+7.top_p: should be less"),
        ({"vary": {"model": ["a"]}}, {"baseline": "m"}, r"baseline: 'm' is unknown.*m\+a"),
        ({"model": "a"}, {"name": "m+a"}, "a name takes"),
        ({"model": "a", "tuned_on": ["e"]}, {}, "tuned_on: 'e' is no dataset"),
    ],
)
def test_mistakes_are_named(entry, more, message):
    with pytest.raises(BadInput, match=message):
        systems(entry, **more)
