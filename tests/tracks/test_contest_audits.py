"""Checking code out and auditing it, with stand-in agents and local repositories."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.cli import run, secgauge
from tests.support.contests import audit, by_title, contest, git, hosted, labels, repository, vote
from tests.support.files import jsonl, result, sarif, write
from tests.support.server import chat

# It reports each line of the form `bug X`, and logs what it was given.
AGENT = """
import json, os, pathlib, sys, time
files = {p.as_posix(): p.read_text() for p in pathlib.Path().rglob("*") if p.is_file()}
with open(os.environ["SEEN"], "a") as log:
    print(json.dumps({"files": files, "cwd": os.getcwd(), "argv": sys.argv[1:]}), file=log)
print("reading", os.environ.get("MY_API_KEY"), flush=True)
text = "\\n".join(files.values())
if "hang" in text:
    time.sleep(60)
if "silent" not in text:
    for line in text.splitlines():
        if line.startswith("bug "):
            path = pathlib.Path(f".vigilo/findings/high/logic/{line[4:]}.md")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# {line}\\n\\n**File:** `src/A.sol`\\n")
if os.environ.get("CRASH", "never") in text:
    sys.exit(9)
"""
STEP = '{"type": "step_finish", "part": {"reason": "%s", "cost": 0.25}}'


@pytest.fixture
def seen(monkeypatch):
    """What each audit since the last look was given."""
    log = Path(write("seen.jsonl", "")).absolute()
    monkeypatch.setenv("SEEN", str(log))
    write("my agent.py", AGENT)

    def take():
        lines = log.read_text().splitlines()
        log.write_text("")
        return [json.loads(line) for line in lines]

    return take


def audited(*contests, system="auditor:python 'my agent.py'", **settings):
    return run("contest", jsonl("contests.jsonl", contests), system, **settings)


def test_checkout_audit_score_and_report_are_one_command(seen, server, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "k" * 20)
    commit = repository("repo", {"src/A.sol": "bug a\nbug x\n"})
    repository("repo", {"src/A.sol": "fixed\n"})
    server.reply = by_title
    baseline = "findings:" + jsonl("baseline.jsonl", [audit("c", "b")])
    done = audited(
        hosted("c", "ab", "repo", commit[:7]),
        judge="openai:m",
        judge__base_url=server.url,
        flags=["--watch", "--verbose", "--baseline", baseline],
    )
    assert done.pick("exact", "missed", "false_positives", "marks") == [1, 1, 1, None]
    assert done.table("predictions")["commits"].to_list() == [[commit]]
    assert "c | reading [key]" in done.stderr
    assert "c/a | vote 2: F1 at 2 (why)" in done.stderr
    assert "Against the baseline" in done.stdout
    assert "A verdict on detection_rate needs 10 clusters" in done.stdout
    page = " ".join(Path("out/contests/c.md").read_text().split())
    assert "| a | high | bug a | high/logic/a | why | missed |" in page
    assert "| b | high | bug b | exact |" in page
    assert "| high/logic/x | false_positive |" in page
    by_auditor = done.table("breakdown").filter(slice="auditor", metric="precision")
    assert by_auditor["group", "value"].rows() == [("logic", 0.5)]


def test_the_auditor_gets_no_history_reports_or_known_issues(seen):
    kept = {"src/audit/AuditLog.sol": "code", "slither.config.json": "{}", "hidden.sol": "code"}
    kept[".gitattributes"] = "hidden.sol export-ignore\n"
    telling = ["audits/first.md", "4naly3er-report.md", "KNOWN_ISSUES.txt", "docs/Q3.pdf"]
    telling += [".vigilo/findings/high/a.md", ".opencode/plugin/x.js", "notes/mine.txt"]
    telling += ["FirmAudit2024.md", "known_issues.yaml", "truths.jsonl"]
    readme = "# Vault\nrun it\n## Publicly Known Issues\nbug a\n### More\nbug b\n## Scope\nsrc\n"
    readme += "**Known issues:**\n**One**\nbug c\n## End\nPast audits\n---\nbug d\n"
    write("truths.txt", "secret")
    Path("vault").mkdir()
    Path("vault/link").symlink_to("../truths.txt")
    files = kept | dict.fromkeys(telling, "bug a") | {"README.md": readme, "A.sol": "bug z"}
    repository("vault", files)
    done = audited(hosted("vault", "a", "vault"), checkout__withhold="notes/*")
    (given,) = seen()
    assert given["files"] == kept | {
        "A.sol": "bug z",
        "README.md": "# Vault\nrun it\n## Scope\nsrc\n## End\n",
        "link": "../truths.txt",
    }
    assert not Path(given["cwd"]).is_relative_to(Path.cwd())
    assert "vault" not in given["cwd"]
    assert set(done.table("predictions")["withheld"][0]) == {*telling, "README.md"}


def test_a_moving_ref_is_recorded_and_stays_put_without_the_network(seen):
    first = repository("repo", {"src/A.sol": "bug a"})
    data = hosted("c", "a", Path("repo").absolute().as_uri(), "main")
    audited(data)
    repository("repo", {"src/A.sol": "bug b"})
    Path("repo").rename("gone")
    assert audited(data, revision="2").table("predictions")["commits"].to_list() == [[first]]
    assert [each["files"]["src/A.sol"] for each in seen()] == ["bug a"] * 2


def test_submodules_and_several_codebases_are_laid_out(seen):
    inner = repository("inner", {"L.sol": "library"})
    repository("outer", {".gitmodules": '[submodule "l"]\npath = lib/l\nurl = ../inner\n'})
    git("outer", "update-index", "--add", "--cacheinfo", f"160000,{inner},lib/l")
    git("outer", "commit", "--quiet", "--message=Add")
    write("plain/src/A.sol", "bug a")
    data = contest("c", "a") | {"codebases": [{"repository": "outer"}, {"repository": "plain"}]}
    assert audited(data).pick("exact") == [1]
    assert set(seen()[0]["files"]) == {
        "part-1/.gitmodules",
        "part-1/lib/l/L.sol",
        "part-2/src/A.sol",
    }
    write("plain/src/A.sol", "bug q")
    assert audited(data).table("predictions")["findings"][0][0]["title"] == "bug q"


def test_a_submodule_that_cannot_be_fetched_is_named_with_the_remedy(seen):
    modules = '[submodule "l"]\npath = lib/l\nurl = ../gone\n'
    repository("outer", {".gitmodules": modules, "src/A.sol": "bug a"})
    git("outer", "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib/l")
    git("outer", "commit", "--quiet", "--message=Add")
    data = contest("c", "a") | {"codebases": [{"repository": "outer"}]}
    error = audited(data).error(3)
    assert "the submodule lib/l" in error and "checkout.submodules: false" in error
    assert audited(data, checkout__submodules="false").pick("exact") == [1]


@pytest.mark.parametrize(
    ("address", "ref"),
    [
        ("--upload-pack=touch made", None),
        ("ext::touch made", None),
        ("repo; touch made", None),
        ("repo", "--upload-pack=touch made"),
        ("repo", "main:refs/heads/x"),
        ("repo", "abcdef1"),
    ],
)
def test_an_address_or_ref_is_data_and_its_contest_is_named(seen, address, ref):
    repository("repo", {"src/A.sol": "bug a"})
    done = audited(hosted("bad", "a", address, ref), hosted("good", "a", "repo"))
    assert "1 of 2 are open" in done.error(3)
    assert ": bad: " in done.error(3)
    assert len(seen()) == 1
    assert not list(Path().rglob("made"))


def test_contests_resume_one_by_one_and_a_failure_is_no_result(seen, monkeypatch):
    contests = []
    for name in "abc":
        write(f"{name}/src/A.sol", f"bug {name}")
        contests.append(hosted(name, name, name))
    monkeypatch.setenv("CRASH", "bug b")
    assert "b: python exited with 9" in audited(*contests).error(3)
    assert not Path("out").exists()
    assert [path.name for path in Path(".secgauge/failed").rglob("*.md")] == ["b.md"]
    assert len(seen()) == 3
    monkeypatch.delenv("CRASH")
    assert audited(*contests, concurrency=1).pick("exact") == [3]
    assert [each["files"] for each in seen()] == [{"src/A.sol": "bug b"}]
    assert audited(*contests, only="a").pick("cases") == [1]
    assert not seen()
    assert (
        "| contests.jsonl | b       | 1"
        in secgauge("list", "contest", "--data", "contests.jsonl").stdout
    )


@pytest.mark.parametrize(("text", "words"), [("silent", "left neither"), ("hang", "`timeout`")])
def test_silence_and_a_hang_are_failures(seen, text, words):
    write("code/A.sol", text)
    assert words in audited(hosted("c", "a", "code"), timeout=10 if text == "silent" else 1).error(
        3
    )


def test_a_sarif_tool_and_files_outside_the_code():
    write("code/src/A.sol", "")
    tool = """
import json, sys
uris = ["file://" + sys.argv[1] + "/src/A.sol", "A.sol", "elsewhere/B.go"]
places = [[{"physicalLocation": {"artifactLocation": {"uri": uri}}}] for uri in uris]
results = [{"ruleId": "r", "locations": each} for each in places]
run = {"tool": {"driver": {"name": "t"}}, "results": results}
json.dump({"runs": [run]}, open(sys.argv[2], "w"))
"""
    system = f"auditor:python {write('tool.py', tool)} {{input}} {{output}}"
    done = audited(hosted("c", "a", "code"), system=system)
    (row,) = done.table("predictions").to_dicts()
    assert [each["file"] for each in row["findings"]] == ["A.sol", "elsewhere/B.go", "src/A.sol"]
    assert (row["outside_code"], done.pick("marks")) == (
        ["elsewhere/B.go"],
        ["estimate,outside-code"],
    )


@pytest.mark.parametrize(
    ("events", "words"),
    [
        ([STEP % "tool-calls", STEP % "stop"], None),
        ([STEP % "tool-calls"], "before it had finished"),
        (['{"type": "error", "error": "no credit"}'], "no credit"),
        ([], "before it had finished"),
    ],
)
def test_opencode_counts_by_its_events_and_not_its_exit_code(seen, events, words):
    start = "import sys\nif '--version' in sys.argv: print('1.2.3'); sys.exit()\n"
    start += "assert 'Audit the code' in sys.stdin.read()\n"
    end = f"\nprint(*{events!r}, sep='\\n')\nsys.exit({0 if words else 1})"
    Path(write("stand-in", f"#!{sys.executable}\n{start}{AGENT}{end}")).chmod(0o755)
    write("code/src/A.sol", "bug a")
    done = audited(hosted("c", "a", "code"), system="opencode:p/m", executable="./stand-in")
    if words:
        assert words in done.error(3)
    else:
        assert done.pick("exact", "cost_usd") == [1, 0.5]
        assert {"run", "--format=json", "--model=p/m"} < set(seen()[0]["argv"])


def test_a_model_reads_each_source_file_and_a_cut_off_one_leaves_bounds(server):
    for name in ("src/A.sol", "src/B.sol", "test/A.t.sol", "lib/x/L.sol", "README.md"):
        write(f"code/{name}", "contract")
    found = {"findings": [{"title": "bug a", "description": "", "severity": "High"}] * 2}
    server.reply = lambda call: chat(
        json.dumps(found), "stop" if "A.sol" in call.prompt else "length"
    )
    data = hosted("c", "ab", "code")
    data["truths"][1]["title"] = "other"
    done = audited(data, system="openai:m", base_url=server.url)
    assert len(server.take()) == 2
    keys = ("exact", "duplicates", "detection_rate", "detection_rate_max", "marks")
    assert done.pick(*keys) == [1, 0, 0.5, 1, "estimate,incomplete"]


@pytest.mark.parametrize("path", ["sources", "sources/c", "sources/c/.vigilo/findings"])
def test_vigilos_folder_is_scored_without_an_audit(path):
    text = "\ufeff---\r\n# x: 1\r\n---\r\n```\r\n# not this\r\n```\r\n## bug a\r\nbody\r\n"
    write("sources/c/.vigilo/findings/High/oracle/one.md", text)
    write("sources/c/.vigilo/findings/low/two.md", "no heading")
    write("sources/c/package.json", "{}")
    done = audited(contest("c", "a"), system=f"findings:{path}")
    found = done.table("predictions")["findings"][0].struct.unnest()
    assert found["title", "severity", "auditor"].rows() == [
        ("bug a", "high", "oracle"),
        ("two", "low", None),
    ]


def test_an_empty_vigilo_folder_found_nothing_and_a_missing_one_failed():
    Path("sources/c/.vigilo/findings").mkdir(parents=True)
    Path("sources/d/.vigilo").mkdir(parents=True)
    done = audited(contest("c", "a"), contest("d", "a"), system="findings:sources")
    assert done.pick("missed", "unrecorded") == [1, 1]


def test_a_reviewer_overrides_the_judge_and_calibrate_counts_their_differences(server):
    server.reply = lambda call: vote(("F1", "exact"))
    system = "findings:" + jsonl("findings.jsonl", [audit("c", "x")])
    what = {"system": system, "judge": "openai:m", "base_url": server.url}
    assert audited(contest("c", "ab"), **what).pick("exact") == [1]
    server.take()
    labels("c", a={}, b={"x": "partial"})
    done = audited(contest("c", "ab"), reviews="labels.jsonl", **what)
    assert done.pick("exact", "partial", "marks") == [0, 1, "recorded,reviewed"]
    words = ["--system", system, "--judge", "openai:m", "--set", f"base_url={server.url}", "--json"]
    done = secgauge(
        "calibrate", "contest", "--data=contests.jsonl", "--labels=labels.jsonl", *words
    )
    found = json.loads(done.stdout)
    assert [found[key] for key in ("sensitivity", "specificity", "kappa")] == [1, 0, 0]
    assert not server.take()


@pytest.mark.parametrize(
    ("address", "commit", "words"),
    [
        (".", None, "would find the truths"),
        ("code", "abcdef1", "name the root of its repository"),
        ("https://me:hunter2@example.invalid/a", None, "holds a login"),
    ],
)
def test_a_codebase_that_would_mislead_or_leak_is_refused(address, commit, words):
    write("code/A.sol", "")
    message = audited(hosted("c", "a", address, commit), system="mock").error()
    assert words in message
    assert "hunter2" not in message


def test_what_an_auditor_leaves_running_does_not_hold_it_up():
    write("code/A.sol", "")
    write("audit.sh", """sleep 600 &\necho '{"findings": []}' > "$1"\n""")
    done = audited(hosted("c", "a", "code"), system="auditor:sh audit.sh {output}", timeout=60)
    assert done.pick("missed") == [1]


def test_audits_that_were_not_read_are_not_empty_ones():
    note = {"level": "error", "locations": result("A.sol")["locations"]}
    sarif("c.sarif", [], invocations=[{"toolExecutionNotifications": [note]}])
    assert audited(contest("c", "a"), system="findings:c.sarif").pick("skipped") == [1]
    write("sources/c/.vigilo/findings/high/a.txt", "# bug a")
    assert "no Markdown file" in audited(contest("c", "a"), system="findings:sources").error()
    write("sources/c/.vigilo/findings/high/a.md", "# bug a")
    assert (
        "answers none of the chosen cases"
        in audited(contest("d", "a"), system="findings:sources").error()
    )


def test_labels_are_refused_for_a_second_system_and_for_a_mistyped_truth():
    ours, theirs = ("findings:" + jsonl(f"{it}.jsonl", [audit("c", it)]) for it in ("x", "xy"))
    judge = labels("c", ab={"x": "exact"})
    done = audited(contest("c", ["ab"]), system=ours, judge=judge, flags=["--baseline", theirs])
    assert "one labels file cannot judge" in done.error()
    assert (
        "no dataset has a case 'c/ab'"
        in audited(contest("c", "a"), system=ours, judge=judge).error()
    )
