import csv
import io
from pathlib import Path

from secgauge.report import plots
from tests.support.cli import run, secgauge
from tests.support.files import jsonl, result, sarif
from tests.support.report import all_text


def test_no_secret_reaches_the_report():
    data = jsonl("d.jsonl", [{"id": "leak-1", "text": "key = hunter2", "expected": ["key"]}])
    run("scanner", data, 'mock:{"findings": [], "saw": "hunter2"}')
    assert "The report is out/report.html" in secgauge("report", "out").stdout
    text = all_text(Path("out/report.html")) + Path("out/report.md").read_text()
    assert "leak-1" in text
    assert "hunter2" not in text


def test_systems_share_a_rank_until_they_can_be_told_apart():
    data = jsonl("d.jsonl", [{"id": f"c{n}", "text": "x", "expected": ["key"]} for n in range(30)])

    def ranks(caught):
        ours, theirs = (
            "sarif:" + sarif(f"{count}.sarif", [result(f"c{n}.txt") for n in range(count)])
            for count in (caught, 10)
        )
        printed = run("scanner", data, ours, flags=["--baseline", theirs]).stdout
        rows = [line.replace("|", " ").split() for line in printed.splitlines()]
        return [
            row[:2] for row in rows if row[1:2] in (["sarif"], ["baseline"]) and "recorded" in row
        ]

    assert ranks(12) == [["=1", "sarif"], ["=1", "baseline"]]
    assert ranks(25) == [["1", "sarif"], ["2", "baseline"]]


def test_a_plots_text_is_no_formula_and_its_numbers_stay():
    point = {"series": "=cmd()", "x": -0.5, "y": None, "low": None, "high": None}
    board = {
        "title": "t",
        "scores": {"shape": "ranges", "title": "s", "points": [point]},
        "charts": [],
    }
    (row,) = csv.DictReader(io.StringIO(plots.files([board])["ranges.csv"].decode()))
    assert (row["series"], row["x"]) == ("'=cmd()", "-0.5")
