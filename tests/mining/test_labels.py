import json
from pathlib import Path

import pytest

from tests.support.cli import run, secgauge
from tests.support.history import History, function, left_out, mine, mine_one_fix

URL = "https://example.invalid/team/shop"


def advisory(name, commit, **more):
    Path("osv").mkdir(exist_ok=True)
    references = [{"type": "WEB", "url": f"{URL}/commit/{commit}"}]
    record = {"id": name, "details": "A flaw.", "references": references} | more
    Path(f"osv/{name}.json").write_text(json.dumps(record))


def labels(pair):
    return pair["before"]["label"], pair["after"]["label"]


@pytest.fixture
def history():
    made = History()
    made.commit({f"{name}.py": function(name, 0) for name in ("f", "g", "read_file", "open")})
    return made


def fix(history, value, *functions, message="Change"):
    return history.commit({f"{name}.py": function(name, value) for name in functions}, message)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("In shop.read_file, anyone can open a file.", ["read_file"]),
        ("`open` and g() trust the path.", ["g", "open"]),
        ("The open function in read_file.py trusts the path.", ["open"]),
        ("An open redirect, e.g. by read_files.", []),
    ],
)
def test_of_several_functions_only_those_that_the_advisory_names_are_labelled(history, text, named):
    advisory("A-1", fix(history, 1, "g", "open", "read_file"), details=text)
    done = mine(history.path, "--osv", "osv")
    assert len(done.changed) == 3
    for name, pair in done.changed.items():
        assert labels(pair) == ((True, False) if name in named else (None, None))
        assert pair["unreviewed"] == (name not in named)


def test_advisories_give_commits_by_range_or_link_with_cwe_and_date(history):
    first, second, third = (fix(history, 1, name) for name in ("f", "g", "open"))
    Path("osv").mkdir()
    Path("osv/A-1.yaml").write_text(
        f"id: A-1\ndetails: A flaw.\npublished: 2024-03-01T10:00:00Z\n"
        f"database_specific: {{cwe_ids: [CWE-22]}}\nreferences: [{{url: '{URL}/commit/{third}'}}]\n"
        f"affected:\n- ranges:\n  - type: GIT\n    repo: {URL}.git\n"
        f"    events: [{{introduced: '{third}'}}, {{fixed: '{first}'}}]\n"
    )
    advisory("A-2", second[:8])
    advisory("A-3", third, withdrawn="2024-04-01T00:00:00Z")
    advisory("A-4", "ab" * 20)
    advisory("B-1", "", references=[{"url": f"https://example.invalid/a/b/commit/{'cd' * 20}"}])
    done = mine(history.path, "--osv", "osv")
    assert list(done.changed) == ["f", "g"]
    assert done.changed["f"]["cwe"] == ["CWE-22"]
    assert done.changed["f"]["evidence"]["advisories"] == [
        {"id": "A-1", "published": "2024-03-01", "text": "A flaw."}
    ]
    assert f"{'ab' * 20} (A-4): unknown commit" in done.stderr
    assert "cdcd" not in done.stderr


def test_a_message_alone_labels_nothing_and_nothing_is_scored(history):
    fix(history, 1, "f", message="Fix a crash")
    fix(history, 1, "g", message="Tidy up")
    done = mine(history.path, "--grep", "fix|cve")
    assert [(it["name"], it["unreviewed"]) for it in done.pairs] == [("f", True)]
    assert "all 1 cases are unreviewed" in run("pairs", "pairs.jsonl", "shorter").error()


def test_a_fix_that_also_removes_a_function_is_unreviewed():
    done = mine_one_fix(
        {"a.py": function("f", 1), "b.py": function("g", 1)},
        {"a.py": function("f", 2), "b.py": None},
    )
    assert done.changed["f"]["unreviewed"]
    assert done.changed["f"]["evidence"]["unseen"] == ["b.py: g"]


def test_since_goes_by_the_day_a_fix_was_written(history):
    commits = [fix(history, 1, "f"), fix(history, 1, "g")]
    day = mine(history.path, commits=commits).changed["g"]["evidence"]["date"]
    assert list(mine(history.path, "--since", day, commits=commits).changed) == ["g"]


def test_reverted_fixes_are_left_out_unless_the_revert_was_reverted(history):
    commits = [fix(history, 1, name, message="Fix") for name in ("f", "g", "open")]
    for target in (commits[0], commits[1], "HEAD"):
        history.git("revert", "--no-edit", target)
    fix(history, 0, "open")
    done = mine(history.path, "--grep", "fix")
    assert list(done.changed) == ["g"]
    assert len(left_out(done, "fixes that were reverted")) == 1
    assert len(left_out(done, "changes that were reverted by a later edit")) == 1


def test_a_backport_is_a_repeat_even_where_the_function_differs():
    text = "def f(x):\n    log({})\n    a = b = c = 0\n    return x + {}\n"
    history = History()
    history.commit({"a.py": text.format("'old'", 1)})
    history.git("branch", "stable")
    history.commit({"a.py": text.format("'new'", 1)})
    first = history.commit({"a.py": text.format("'new'", 2)})
    history.git("checkout", "-q", "stable")
    backport = history.commit({"a.py": text.format("'old'", 2)})
    history.git("checkout", "-q", "main")
    (pair,) = mine(history.path, commits=[backport, first]).pairs
    assert (pair["evidence"]["after"]["commit"], pair["evidence"]["repeats"]) == (first, [backport])


def test_fixes_of_one_function_share_a_cluster_and_what_was_fixed_again_is_not_clean(history):
    commits = [fix(history, 1, "f"), fix(history, 1, "g"), fix(history, 2, "f")]
    first, other, again = mine(history.path, commits=commits).pairs
    assert first["cluster"] == again["cluster"] != other["cluster"]
    assert [labels(it) for it in (first, again)] == [(True, True), (True, False)]
    assert first["evidence"]["still_faulty"] == again["id"]
    assert run("pairs", "pairs.jsonl", "shorter").pick("cases", "clusters") == [3, 2]


def test_with_ten_repositories_each_is_a_cluster():
    histories, commits = [History(f"r{number}") for number in range(10)], []
    for number, each in enumerate(histories):
        fix(each, number + 100, "f", "g")
        commits += [fix(each, number, "f"), fix(each, number, "g")]
    pairs = mine(*(each.path for each in histories), commits=commits).pairs
    assert len(pairs) == 20
    assert all(pair["cluster"] == pair["repository"] for pair in pairs)


def test_an_unchanged_function_is_a_reference_until_a_later_fix_changes_it():
    history = History()
    history.commit({"a.py": function("f", 1) + function("g", 1)})
    first = history.commit({"a.py": function("f", 2) + function("g", 1)})
    done = mine(history.path, commits=[first])
    _, reference = done.pairs
    assert (reference["name"], labels(reference)) == ("g", (False, False))
    assert reference["before"] == reference["after"]
    # All four sides tie, and one is faulty.
    assert "`shorter` has an AP of 0.250" in done.stdout

    second = history.commit({"a.py": function("f", 2) + function("g", 2)})
    later = {pair["id"]: pair for pair in mine(history.path, commits=[first, second]).pairs}
    assert later[done.pairs[0]["id"]] == done.pairs[0]
    assert later[reference["id"]]["unreviewed"]


def test_reviews_let_pairs_in_and_a_models_are_marked(history):
    commits = [fix(history, 1, "f"), fix(history, 2, "f", "g", "open", "read_file")]
    ids = [pair["id"] for pair in mine(history.path, commits=commits).pairs]
    before = run("pairs", "pairs.jsonl", "shorter")
    assert before.pick("cases") == [1]
    assert "not scored: 4 unreviewed cases" in before.stdout

    rows = [f"{ids[1]},Faulty,", f"{ids[1]},clean,m1", f"{ids[2]},clean,m1", f"{ids[3]},skip,"]
    Path("reviews.csv").write_text("\n".join(["id,verdict,model", *rows, f"{ids[4]},,"]))
    mine(history.path, commits=[*commits, fix(history, 3, "open")])
    done = run("pairs", "pairs.jsonl", "shorter", reviews="reviews.csv")
    cases = {case["case_id"]: case for case in done.table("cases").to_dicts()}
    assert [cases[name]["before_label"] for name in ids[:3]] == [True, True, False]
    assert len(cases) == 4
    assert cases[ids[0]]["cluster"] == cases[ids[1]]["cluster"]
    assert "model-labelled" in done.metrics["marks"]
    assert "m1 (1 model-labelled cases); not scored: 1 unreviewed" in done.stdout


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("nobody,clean", "has no pair 'nobody'"),
        ("ID,clean\nID,faulty", "is faulty here and clean at"),
        ("ID,fault", "did you mean 'faulty'"),
    ],
)
def test_a_review_that_cannot_be_applied_is_an_error(history, rows, message):
    (pair,) = mine(history.path, commits=[fix(history, 1, "f")]).pairs
    Path("reviews.csv").write_text("id,verdict\n" + rows.replace("ID", pair["id"]))
    assert message in run("pairs", "pairs.jsonl", "shorter", reviews="reviews.csv").error()


def test_a_split_keeps_a_repository_whole_though_it_has_several_clusters(history):
    pairs = mine(history.path, commits=[fix(history, 1, "f"), fix(history, 1, "g")]).pairs
    marked = [it | {"split": side} for it, side in zip(pairs, ("public", "private"), strict=True)]
    Path("split.jsonl").write_text("\n".join(map(json.dumps, marked)))
    error = run("pairs", "split.jsonl", "shorter", split="public").error()
    assert "its repository is private here and public at" in error


def test_a_fix_stands_if_the_old_function_is_only_the_start_of_todays():
    history, start = History(), "def f(x):\n    g(x)\n"
    history.commit({"a.py": start})
    commit = history.commit({"a.py": start + "    wipe(x)\n"})
    history.commit({"a.py": start + "    wipe_all(x)\n"})
    assert list(mine(history.path, commits=[commit]).changed) == ["f"]


def test_an_advisory_without_a_commit_leads_to_the_one_that_closes_its_issue(history):
    fix(history, 1, "f", message="Check the size\n\nFixes #12.")
    fix(history, 1, "g", message="Fixes #123, and see #12")
    fix(history, 1, "open", message="Fixes #7")
    links = [("REPORT", f"{URL}/issues/12"), ("WEB", f"{URL}/issues/7")]
    advisory("A-1", "", references=[{"type": kind, "url": url} for kind, url in links])
    done = mine(history.path, "--osv", "osv")
    assert {name: labels(pair) for name, pair in done.changed.items()} == {"f": (True, False)}
    history.git("remote", "add", "origin", "https://example.invalid/others/shop")
    assert "shop gave no pair" in mine(history.path, "--osv", "osv").stderr


@pytest.mark.parametrize(
    ("symbols", "named"),
    [
        (["Run", "Parse", "read", "Serve"], ["read"]),
        (["Parse", "Serve"], ["Parse"]),
        (["Parse", "Run"], ["Parse", "Run"]),
    ],
)
def test_go_symbols_that_may_only_be_callers_give_no_label(history, symbols, named):
    for value in (0, 1):
        code = [f"func {name}() int {{ return {value} }}\n" for name in ("Parse", "Run", "read")]
        commit = history.commit({"a.go": "package a\n" + "".join(code)})
    advisory("A-1", commit, affected=[{"ecosystem_specific": {"imports": [{"symbols": symbols}]}}])
    done = mine(history.path, "--osv", "osv")
    assert [name for name, pair in done.changed.items() if pair["before"]["label"]] == named


def test_a_copy_in_a_folder_of_builds_does_not_take_the_sources_place(history):
    for value in (0, 1):
        commit = history.commit({f"{it}/a.py": function("a", value) for it in ("deno_dist", "src")})
    pair = mine(history.path, commits=[commit]).changed["a"]
    assert (pair["path"], labels(pair)) == ("src/a.py", (True, False))


def test_reviews_alone_can_label_a_dataset_and_show_that_a_fix_left_a_flaw(history):
    for value in (1, 2):
        fix(history, value, "f", message="Fix")
    pairs = mine(history.path, "--grep", "fix").pairs
    # A count of 0 or 1 in the evidence is no column of labels.
    pairs[0]["evidence"]["after"]["omitted"]["callees"] = 1
    Path("pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    Path("r.csv").write_text("id,verdict\n" + "".join(f"{it['id']},faulty\n" for it in pairs))
    words = ["--data", "pairs.jsonl", "--set", "reviews=r.csv", "--system", "shorter"]
    assert secgauge("run", "pairs", *words, "--out", "run").code == 0
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert metrics["tp"] + metrics["fn"] == 3
