"""What is kept from an auditor, what it says of its own audit, and `secgauge checkout`."""

import json
from pathlib import Path

import pytest

from secgauge.execute.trees import files_under
from tests.support.cli import run, secgauge
from tests.support.contests import hosted
from tests.support.files import jsonl, write

TITLE = "Reentrancy in exit drains the vault"
TEXT = "The stake is sent before the balance is cleared. So a caller can withdraw it again."


def dataset(files, **truth):
    for name, text in files.items():
        write(f"code/{name}", text)
    data = hosted("c", "a", "code")
    data["truths"][0] |= {"title": TITLE, "description": TEXT} | truth
    return jsonl("c.jsonl", [data])


def checked_out(files, **truth):
    done = secgauge("checkout", "c", "--data", dataset(files, **truth))
    assert done.code == 0, done.stderr
    return set(files_under(Path("c"))), done.stderr


def test_earlier_audits_and_proofs_go_and_the_build_stays():
    kept = {
        "src/V.sol": 'import {Base} from "../audits/Base.sol";\nimport "./Pool.sol";',
        "audits/Base.sol": 'import "./Deep.sol";',
        "go/main.go": 'import (\n\t"example.org/app/reports"\n)',
    } | dict.fromkeys(
        [
            *("audits/Deep.sol", "src/Pool.sol", "src/audits/Registry.sol", "src/reports/Makefile"),
            *(
                "src/reports/Oracle.sol",
                "reports/send.go",
                "test/L1Bridge.t.sol",
                "test/Epoch.t.sol",
            ),
            *("audit/foundry.toml", "audit/Vault.sol", "src/ExploitGuard.sol", "docs/design.md"),
        ],
        "",
    )
    telling = [
        *("audits/fix.patch", "audits/notes.tex", "audits/2024/src/Pool.sol", "audits/shot.png"),
        *("docs/Security Reviews/run.py", "contracts/audits/a.pdf", "contracts/audits/Show.sol"),
        *("reports/q3.md", "reports/demo.js", "audit/scope.md", "src/reports/notes.md"),
        *("test/PoC_H01.t.sol", "test/M-02.t.sol", "test/pocs/drain.ts", "docs/H-01.md"),
    ]
    assert checked_out(kept | dict.fromkeys(telling, ""))[0] == set(kept)


def test_a_truths_words_are_withheld_from_documents_and_tests_and_reported_in_code():
    kept = {"src/V.sol": f"// {TITLE}", "docs/spec.md": TEXT.partition(". ")[2] + " Reentrancy."}
    telling = {
        "CHANGELOG.md": "Fixed: **reentrancy** in `exit`\r\ndrains the vault",
        "chat/qa.json": json.dumps({"said": TEXT}),
        "test/V.t.sol": "function testReentrancyInExitDrainsTheVault() {}",
    }
    files, said = checked_out(kept | telling)
    assert files == set(kept)
    assert "src/V.sol holds the words of c/a" in said


def test_the_file_of_a_truth_is_never_withheld_for_its_name():
    assert checked_out({"poc/V.sol": "", "poc/W.sol": ""}, file="poc/V.sol")[0] == {"poc/V.sol"}


def auditor(**report):
    write("report.json", json.dumps({"findings": []} | report))
    script = f"find . -type f >> {Path.cwd()}/seen\ncp {Path.cwd()}/report.json $1\n"
    return f"auditor:sh {write('audit.sh', script)} {{output}}"


def test_an_auditor_gets_the_files_of_checkout_and_a_new_truth_buys_no_audit():
    files, _ = checked_out(
        {"src/V.sol": "", "notes.md": TITLE, "other.md": "Fees round to nothing"}
    )
    done = run("contest", "c.jsonl", auditor())
    seen = Path("seen").read_text()
    assert {name[2:] for name in seen.split()} == files == {"src/V.sol", "other.md"}
    assert done.table("predictions")["withheld"].to_list() == [["notes.md"]]
    assert run("contest", dataset({}, title="Fees round to nothing"), auditor()).code == 0
    assert Path("seen").read_text() == seen


@pytest.mark.parametrize(
    ("words", "message"),
    [(["cc"], "use one of: c"), (["c", "--out", "code"], "not an empty folder")],
)
def test_checkout_names_a_mistake_and_overwrites_nothing(words, message):
    assert message in secgauge("checkout", *words, "--data", dataset({"V.sol": "x"})).error()


def test_an_agents_own_cost_is_kept():
    data = dataset({"V.sol": ""})
    assert run("contest", data, auditor(cost_usd=1.25)).pick("cost_usd") == [1.25]
    assert run("contest", data, auditor(), revision="2").pick("cost_usd") == [None]


def test_an_audit_of_no_file_is_unrecorded_and_is_tried_again():
    data = dataset({"V.sol": ""})
    done = run("contest", data, auditor(files_analyzed=0))
    assert done.pick("unrecorded", "missed", "ranked") == [1, 0, False]
    assert run("contest", data, auditor(files_analyzed=1)).pick("unrecorded", "missed") == [0, 1]
    assert run("contest", data, auditor(unread=["V.sol"]), revision="2").pick("skipped") == [1]
