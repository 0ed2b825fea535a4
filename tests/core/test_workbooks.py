import pytest

from tests.support.cli import run
from tests.support.files import jsonl, write
from tests.support.workbooks import workbook

HEAD = ["id", "description", "package", "severity", "fixed"]
ROWS = [[1, "Caf\u00e9 <b>\nmore", "a", "high", "1.10"], ["007", "Two", "b, c", "low", None]]
TITLED = [
    ["Our advisories"],
    [],
    [None, " ID", "Description ", "PACKAGE", "Severity", "Fixed", "Notes"],
    [None, *ROWS[0], "#REF!"],
    [],
    [None, *ROWS[1]],
]


@pytest.mark.parametrize(
    "book",
    [
        {"Cases": [HEAD, *ROWS]},
        {"Cases": TITLED, "merged": "A1:C2"},
        {"Notes": [["Read me"]], "Empty": [], "Cases": [HEAD, *ROWS]},
        {"Old": [HEAD, ROWS[0]], "Cases": [HEAD, *ROWS], "hidden": ["Old"]},
    ],
    ids=["plain", "titled", "among other sheets", "beside a hidden copy"],
)
def test_a_workbook_gives_the_cases_of_the_same_jsonl(book):
    records = [dict(zip(HEAD, row, strict=True)) for row in ROWS]
    clean = run("advisory", jsonl("clean.jsonl", records), "keywords", out="clean")
    cases = run("advisory", workbook("our advisories.XLSX", **book), "keywords").table("cases")
    assert cases.equals(clean.table("cases"))
    assert cases["fixed"].to_list() == [[], ["1.10"]]


@pytest.mark.parametrize(
    ("book", "words"),
    [
        ({"S": [[], HEAD, ["a", "x", "p", "low", 1.10]]}, "row 3: fixed: 1.1 is stored as a num"),
        ({"S": [[], HEAD, ["a", "x", "p", "#REF!"]]}, "row 3: severity: the cell shows an error"),
        ({"S": [HEAD, *ROWS], "T": [HEAD]}, "the sheets 'S' and 'T' both hold cases"),
        ({"S": [HEAD, *ROWS], "merged": "D2:D3"}, "the cells D2:D3 are merged"),
        ({"S": [["CVE", *HEAD[1:]]]}, "lacks id; rename or add a column"),
        ({"S": []}, "no header row"),
        ({"S": [HEAD], "far": "XFD1048576"}, "over the limit of 50,000,000 cells"),
    ],
)
def test_an_ambiguous_workbook_is_refused_with_its_cause(book, words):
    message = run("advisory", workbook("d.xlsx", **book), "keywords").error()
    assert message.startswith("error: d.xlsx")
    assert words in message


def test_what_is_no_xlsx_says_how_to_save_it():
    assert "without a password" in run("advisory", write("d.xlsx", "id\n"), "keywords").error()
    assert "save it as .xlsx" in run("advisory", write("d.ods", "PK"), "keywords").error()
