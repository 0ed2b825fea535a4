import json
from pathlib import Path

import polars as pl
import pytest

from secgauge import tracks
from tests.support import prevention
from tests.support.cli import secgauge
from tests.support.files import advisory, jsonl, snapshot, write
from tests.support.pairs import pair
from tests.support.workspace import Team

WORD = "quokka"


def planted(n):
    """A record for each track, with the word in every field that takes free text."""
    word, group = f"{WORD}{n}", f"{WORD}-{n % 2}"
    sides = {side: {"source": f"{word}_{side}()"} for side in ("before", "after")}
    truth = {"id": word, "severity": "high", "title": word, "description": word}
    return {
        "advisory": advisory(n, id=word, description=word, package=word, ecosystem=group),
        "scanner": {"id": word, "family": "secrets", "filename": f"{word}.py", "text": word}
        | {"expected": [{"kind": group, "line": 1}] * (n % 3 > 0)},
        "prevention": prevention.case(n, id=word, category=group, language=group, prompt=word)
        | {"guidance": word, "cluster": word},
        "contest": {"id": word, "platform": group, "truths": [truth]},
        "pairs": {"id": word, "repository": word, "language": group, "name": word, "rule": group}
        | {"path": word, "cwe": [f"CWE-{987650 + n % 2}"]}
        | sides,
    }


def stage(*words):
    done = secgauge("stage", *words)
    assert done.code == 0, done.stderr


@pytest.fixture
def team(tmp_path, monkeypatch):
    made = Team.init(tmp_path / "team", "--ci", "none")
    made.keep_only("advisory")
    monkeypatch.chdir(made.path)
    return made


def test_no_word_of_a_private_dataset_is_shared_on_any_track(team, tmp_path):
    finding = {"id": WORD, "severity": "high", "title": f"{WORD}0"}
    audits = [{"contest": f"{WORD}{n}", "findings": [finding]} for n in range(12)]
    systems = {track: {"kind": "mock"} for track in tracks.TRACKS}
    systems["contest"] = {"kind": "findings", "path": jsonl("data/systems/a.jsonl", audits)}
    credits = dict.fromkeys(("origin", "licence", "labelled_by", "tuned_tool"), WORD)

    def scored(private):
        with team.params() as params:
            for track in tracks.TRACKS:
                data = jsonl(tmp_path / f"{track}.jsonl", (planted(n)[track] for n in range(12)))
                dataset = {"path": data, "private": private} | credits
                if track in ("advisory", "prevention", "pairs"):
                    dataset["only"] = [f"{WORD}-0", f"{WORD}-1"]
                both = {name: dict(systems[track]) for name in "ab"}
                params[track].update(datasets={"d": dataset}, systems=both, baseline="a")
            params["prevention"]["skill"] = write("data/systems/skill.md", "Be careful.")
        stage("plan")
        for track in tracks.TRACKS:
            stage("prepare", track, "d")
            for verb in ("predict", "judge")[: 1 + bool(tracks.load(track).judging)]:
                stage(verb, track, "a")
                stage(verb, track, "b")
            stage("score", track)
        stage("report")
        shared = {
            path: pl.read_parquet(content).write_json()
            if path.suffix == ".parquet"
            else content.decode()
            for path, content in snapshot("data/out", "metrics").items()
            if not path.is_relative_to("data/out/private")
        }
        boards = [json.loads(text) for path, text in shared.items() if path.name == "board.json"]
        leaks = {
            path for path, text in shared.items() if WORD in text.lower() or "CWE-98765" in text
        }
        return leaks, [section for board in boards for section in board["sections"]]

    leaks, public_tables = scored(private=False)
    assert {Path(f"data/out/grades/{track}/d/board.json") for track in tracks.TRACKS} <= leaks
    leaks, private_tables = scored(private=True)
    assert leaks == set()
    totals = [
        table for table in public_tables if WORD not in str(table) and "CWE-" not in str(table)
    ]
    assert sorted(private_tables, key=str) == sorted(totals, key=str)


def pushed():
    return [path for path in Path("data").rglob("*.dvc") if "push: false" not in path.read_text()]


@pytest.mark.parametrize(
    ("given", "entries"),
    [
        (True, [["--set", "split=public"]]),
        (False, [["--set", "split=public"]]),
        (False, [[], ["--private"]]),
        (False, [["--private"], []]),
    ],
)
def test_add_withholds_every_copy_of_a_file_with_private_rows(team, given, entries):
    splits = [{"split": "private" if n else "public"} if given else {} for n in range(9)]
    data = jsonl("../p.jsonl", (pair(n, **split) for n, split in enumerate(splits)))
    before = pushed()
    for number, options in enumerate(entries):
        done = secgauge("add", "pairs", "--from", data, "--name", f"d{number}", *options)
        assert done.code == 0, done.stderr
    assert len(list(Path("data/raw/pairs").rglob("*.dvc"))) == len(entries)
    assert pushed() == before
    stage("plan")


def test_plan_refuses_a_private_file_that_git_or_dvc_would_share(team):
    data = jsonl("data/raw/ours/a.jsonl", [advisory(1)])

    def enter(**more):
        team.keep_only("advisory", datasets={"d": {"path": data, "private": True} | more})

    enter()
    assert "git would share it" in secgauge("stage", "plan").error()
    team.commit()
    assert "git rm -r --cached" in secgauge("stage", "plan").error()
    enter(keep_in_git=True)
    stage("plan")

    enter()
    team.call("git", "rm", "-r", "--cached", data)
    team.call("dvc", "add", "data/raw/ours")
    assert "`outs` in data/raw/ours.dvc" in secgauge("stage", "plan").error()
    pointer = Path("data/raw/ours.dvc")
    pointer.write_text(pointer.read_text() + "  push: false\n")
    stage("plan")
