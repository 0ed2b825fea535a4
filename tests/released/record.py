"""Records what the release at commit 9d4216a stores: keys.json and workspace.tar.xz.

    python -m tests.released.record BIN [keys] [workspace]

BIN is the `bin` folder of an environment with that commit installed. Run this only to cover more
of that release. If today's code disagrees with these files, it is today's code that is wrong.
"""

import json
import os
import re
import shutil
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.released import inputs, stand_ins
from tests.released.inputs import ADAPTER, AUDITOR, DATA, SKILL_FILE
from tests.support.contests import audit
from tests.support.files import advisory, jsonl, write
from tests.support.server import Server
from tests.support.workspace import Team

HERE = Path(__file__).resolve().parent
# These belong to one machine, and are made again where they are missing.
_LOCAL = re.compile(r"/(data/out/installed|\.dvc/tmp|\.git/(hooks|logs))(/|$)")


def record_keys():
    recorded = {}
    for name in inputs.RUNS:
        Path(name).mkdir()
        with chdir(name):
            inputs.write_inputs()
            Team(".", code="").call("secgauge", *inputs.words_of(name))
            recorded[name] = inputs.stored_keys()
    write(HERE / "keys.json", json.dumps(recorded, indent=1) + "\n")


def record_workspace():
    team = Team.init("old/team", "--ci", "none", code="")
    with chdir(team.path):
        shutil.rmtree("data")
        inputs.write_inputs()
        _configure(team)
        # The pin names the folder from which the release was installed.
        pins = Path("requirements.lock")
        write(pins, re.sub(r"secgauge @ \S+", "secgauge", pins.read_text()))
    team.repro()
    team.commit()
    run = ["--data", DATA["advisory"], "--system", "openai:m", "--out", "../run"]
    team.call("secgauge", "run", "advisory", *run, "--set", f"base_url={stand_ins.ADDRESS}")
    team.call("git", "gc", "--quiet", "--aggressive")
    with tarfile.open(HERE / "workspace.tar.xz", "w:xz") as archive:
        archive.add("old", ".", filter=_portable)


def _configure(team):
    model = {"kind": "openai", "model": "m", "base_url": stand_ins.ADDRESS}
    model["price"] = {"input": 1, "output": 2}
    scanner = {"kind": "detect-secrets", "version": "1.5.0"}
    private = {"path": jsonl("../private.jsonl", map(advisory, (77, 78))), "private": True}
    labels = [_label("a", "a", "exact"), _label("b", "y", "partial")]
    systems = {
        "advisory": {"model": dict(model), "adapter": {"kind": "command", "command": ADAPTER}},
        "scanner": {"live": dict(scanner), "model": dict(model)},
        "prevention": {"model": dict(model)},
        "contest": {
            "agent": {
                "kind": "auditor",
                "command": AUDITOR,
                "reviews": jsonl("data/systems/reviews.jsonl", [_label("b", "x", "partial")]),
            },
            "labelled": {
                "kind": "findings",
                "path": jsonl("data/systems/findings.jsonl", [audit("vault", "ayz")]),
                "judge": {"kind": "labels", "path": jsonl("data/systems/labels.jsonl", labels)},
            },
        },
        "pairs": {"model": dict(model)},
    }
    with team.params() as params:
        for track, path in DATA.items():
            params[track].update(datasets={"own": {"path": path}}, gates=[], baseline=None)
            # Through JSON, so that a mapping used twice is not written as a YAML anchor.
            params[track]["systems"] = json.loads(json.dumps(systems[track]))
        params["advisory"]["datasets"]["private"] = private
        params["prevention"].update(skill=SKILL_FILE, tool=scanner)
        for track in ("prevention", "contest"):
            params[track]["judge"] = {"kind": "openai", "model": "j", "base_url": stand_ins.ADDRESS}


def _label(truth, finding, verdict):
    matches = [{"finding_id": finding, "verdict": verdict}]
    return {"contest": "vault", "truth_id": truth, "matches": matches}


def _portable(member):
    if _LOCAL.search(member.name):
        return None
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def main(programs, *parts):
    path = f"{Path(programs).absolute()}{os.pathsep}{os.defpath}"
    with TemporaryDirectory() as home, chdir(home), Server() as server:
        write(".gitconfig", "[user]\nname = tests\nemail = tests@example.invalid\n")
        os.environ.clear()
        os.environ.update(stand_ins.serve(server), PATH=path, HOME=home, DVC_NO_ANALYTICS="1")
        os.environ["DVC_SITE_CACHE_DIR"] = f"{home}/dvc"
        recorders = {"keys": record_keys, "workspace": record_workspace}
        for part in parts or recorders:
            recorders[part]()


if __name__ == "__main__":
    main(*sys.argv[1:])
