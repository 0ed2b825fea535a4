import json

import pytest
from jsonschema import Draft202012Validator

from secgauge import tracks
from secgauge.pipeline.params import read_yaml
from secgauge.workspace import schemas
from tests.support.cli import secgauge
from tests.support.files import ROOT

PARAMS = (ROOT / "params.yaml").read_text()


def faults(name, *values):
    schema = json.loads(secgauge("schema", name).stdout)
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    return [error.json_path for value in values for error in validator.iter_errors(value)]


def test_the_committed_schemas_are_current():
    committed = {f"schemas/{path.name}": path.read_bytes() for path in (ROOT / "schemas").iterdir()}
    assert committed == schemas.files(), "run `make schemas`"


@pytest.mark.parametrize(
    ("old", "new", "places"),
    [
        ("", "", []),
        ("batch_size:", "bach_size:", ["$.contest"]),
        ("similarity: 0.3", "similarity: 3", ["$.contest.floors.similarity"]),
        ("kind: keywords", "kind: openai", ["$.advisory.systems.keywords"]),
    ],
)
def test_the_schema_of_params_finds_what_plan_finds(old, new, places):
    assert faults("params", read_yaml(PARAMS.replace(old, new), "")) == places


@pytest.mark.parametrize("track", tracks.TRACKS)
def test_each_tracks_schema_takes_its_starter_data_and_no_empty_record(track):
    files = [each for each in (ROOT / "data/raw" / track).glob("*.jsonl") if each.stem != "answers"]
    records = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert records
    assert faults(track, *records) == []
    assert faults(track, {}) != []


def test_the_short_forms_are_in_the_schema():
    fixture = {"id": "a", "text": "x"}
    assert faults("scanner", fixture | {"expected": ["key", {"package": "p"}]}) == []
    assert faults("scanner", fixture | {"expected": [{"line": 1}]}) == ["$.expected[0]"]


def test_every_setting_has_a_description():
    schema = schemas.schemas()["params"]
    described = {
        f"{owner}.{name}": setting.get("description")
        for owner, definition in (schema["$defs"] | {"params": schema}).items()
        for name, setting in definition.get("properties", {}).items()
    }
    assert [name for name, text in described.items() if not text] == [], "add a docstring below it"
    assert described["Costs.under"] == "The cost of each class by which an answer is too low."
    assert described["Fixtures.limit"] == described["Dataset.limit"]


def test_the_definitions_have_readable_names():
    assert [name for name in schemas.schemas()["params"]["$defs"] if not name.isalpha()] == []
