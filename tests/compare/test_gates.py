import polars as pl
import pytest

from secgauge import tracks
from secgauge.compare.flips import flips, worse_grades
from secgauge.compare.gates import forbidden_grades
from secgauge.core.errors import BadInput
from secgauge.tracks.settings import Gate


def test_no_new_takes_a_count_that_no_grade_has_yet():
    def forbidden(value):
        gate, grades = Gate(system="s", no_new={"tool_errors": value}), {"tool_errors": [0]}
        return forbidden_grades(tracks.load("prevention"), gate, "", pl.DataFrame(grades), False)

    later = pl.DataFrame({"tool_errors": [0, 1, None]})
    assert later.select(forbidden(1)).to_series().to_list() == [False, True, False]
    with pytest.raises(BadInput, match="no grade can have tool_errors 'one'"):
        forbidden("one")


def test_show_against_and_flips_agree_when_repeats_differ():
    def grades(repeats, **losses):
        return pl.DataFrame(
            {"case_id": name, "cluster": name, "repeat": repeat, "loss": loss}
            for name, loss in losses.items()
            for repeat in range(repeats)
        )

    base, head = grades(1, a=1.0, b=0.0, c=None), grades(3, a=1.0, b=1.0, c=1.0)
    assert worse_grades(base, head, ["case_id"])["case_id"].to_list() == ["b"] * 3
    assert flips(base, head, ["case_id"])["broken"] == ["b"]
