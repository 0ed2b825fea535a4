from types import SimpleNamespace

import pytest

from secgauge.providers.messages import Completion
from secgauge.runner.replies import read_reply

OTHER = '{"severity": "low"}'


def read(text):
    return read_reply(SimpleNamespace(completion=Completion(text)), ["severity"])


@pytest.mark.parametrize(
    "text",
    [
        '{"severity": "high", "why": "\\d", "vendor": OTHER}',
        '{"vendor": OTHER, "severity": "high"',
        '{"why": "they say OTHER",}',
        '{"why": "a "}" b", "vendor": OTHER, "severity": "high"}',
        '"severity": "high", "vendor": OTHER}',
        '{ // mine\n"severity": "high", "vendor": OTHER}',
        'They say OTHER. I say {"severity": "high",}',
        "They say OTHER. I say {'severity': 'high'}",
        "They say OTHER. I say {severity: high}",
        "{\u201cseverity\u201d: \u201chigh\u201d}, not OTHER",
        'They say OTHER. I say {"why": "it is',
        "OTHER" + '{"a": 1}' * 300 + '{"severity": "high"}',
    ],
)
def test_no_other_object_stands_in_for_the_answer(text):
    assert read(text.replace("OTHER", OTHER)) == ("unparsable", {})


@pytest.mark.parametrize(
    "text",
    [
        'It passes {"name": user} and {a: 1} on. %s',
        "if (x) { return; }\n%s\nSo the severity: high.",
        '{"a": 1}' * 300 + "%s",
        "[%s]",
    ],
)
def test_braces_that_are_no_answer_do_not_hide_it(text):
    answer = '{"severity": "high", "why": "a \\"}\\" or {"}'
    assert read(text % answer) == ("ok", {"severity": "high", "why": 'a "}" or {'})
