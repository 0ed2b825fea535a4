import pytest

from secgauge.core.errors import BadInput
from secgauge.core.provenance import Mark, Signature, TierMark, read_marks


def test_a_stored_signature_is_read_whole_and_written_back_alike():
    text = "data=1a system=my tool 2.0 judge=ollama:m:7b@2b+3c reviews=4d floors=5e"
    signature = Signature.read(text)
    assert signature == Signature("1a", "my tool 2.0", None, "ollama:m:7b@2b+3c", "4d", "5e")
    assert str(signature) == text
    assert signature.judge_identity(needed=True).model == "m:7b"
    assert signature.judge_identity(needed=False).model is None


def test_marks_are_read_from_text_or_names():
    marks = [Mark.MOCK, TierMark("skill", "false-alarms")]
    assert read_marks("mock,skill-adds-false-alarms") == marks
    assert read_marks(["skill-adds-false-alarms", "mock", "mock"]) == marks
    assert read_marks(None) == []
    with pytest.raises(BadInput, match="unknown mark 'shiny'"):
        read_marks("shiny")


def test_the_marks_that_unrank():
    unranking = {mark for mark in Mark if mark.unranks}
    assert unranking == {"incomplete", "mock", "estimate", "control"}
