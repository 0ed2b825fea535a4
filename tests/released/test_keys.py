"""Today's code stores an answer under the same identity and key as the release at 9d4216a.

A changed key makes users pay again. record.py made keys.json; never edit it to pass a test.
"""

import json
from pathlib import Path

import pytest

from tests.released import inputs, stand_ins
from tests.support.cli import secgauge

RELEASED = json.loads(Path(__file__).with_name("keys.json").read_text())


@pytest.mark.parametrize("name", inputs.RUNS)
def test_identities_and_keys_are_as_released(name, server, monkeypatch):
    for variable, value in stand_ins.serve(server).items():
        monkeypatch.setenv(variable, value)
    inputs.write_inputs()
    done = secgauge(*inputs.words_of(name))
    assert done.code == 0, done.stderr
    assert RELEASED[name]
    assert inputs.stored_keys() == RELEASED[name]
