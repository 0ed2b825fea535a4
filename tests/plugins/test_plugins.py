"""The package in example/ is really installed, into a folder of its own, and then edited."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from configparser import ConfigParser
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest
from jsonschema import Draft202012Validator

from secgauge import tracks
from secgauge.pipeline.params import read_yaml
from tests.support.cli import Done, arguments
from tests.support.files import ROOT, snapshot, write
from tests.support.workspace import Workspace

EXAMPLE = Path(__file__).with_name("example")
TICKETS = "".join(
    f'[T-{number}]\ntext = "Flaw {number}"\ncomponent = "foo"\npriority = "{priority}"\n'
    for number, priority in enumerate(["high", "high", "high", "low"])
)
HIGH = '{"package": "foo", "severity": "high", "action": "patch"}'


def build_wheel(folder):
    """Pack the example as its pyproject.toml says, since a build backend would need an index."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    entry_points = ConfigParser()
    entry_points.read_dict(project["entry-points"] | {"console_scripts": project["scripts"]})
    entry_points.write(text := StringIO())
    metadata = {
        "METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
        "entry_points.txt": text.getvalue(),
    }
    with ZipFile(folder / "acme-1.0-py3-none-any.whl", "w") as wheel:
        for path in (EXAMPLE / "acme").glob("*.*"):
            wheel.write(path, f"acme/{path.name}")
        for name, content in metadata.items():
            wheel.writestr(f"acme-1.0.dist-info/{name}", content)
    return wheel.filename


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    options = ["--no-index", "--no-compile", "--quiet", "--target", folder / "site"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", *options, build_wheel(folder)], check=True)
    return folder / "site"


@pytest.fixture
def site(installed, tmp_path, monkeypatch):
    site = shutil.copytree(installed, tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PATH", str(site / "bin"), prepend=os.pathsep)
    # A preset's program inherits no PYTHONPATH, and looks for modules in its own folder.
    (site / "bin/acme").symlink_to(site / "acme")
    write("tickets.toml", TICKETS)
    return site


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def secgauge(*words):
    done = subprocess.run(["secgauge", *words], capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return Done(done.returncode, done.stdout, done.stderr)


def run(*what, **settings):
    return secgauge("run", *arguments(*what, **settings), "--out", "out")


def triage(system, **settings):
    return run("advisory", "tickets.toml", system, format="tickets", **settings)


def system_in_signature(done):
    return re.search(r"system=(\S+)", done.metrics["signature"])[1]


def export():
    (path,) = Path("out").glob("*responses.jsonl")
    return shutil.copy(path, "export.jsonl")


def test_a_system_is_scored_on_imported_cases_and_its_code_is_in_its_signature(site):
    done = triage("alarmist:high")
    assert done.pick("cases", "severity_accuracy") == [4, 0.75]
    before = system_in_signature(done)
    edit(site / "acme/alarmist.py", "self.severity}", '"low"}')
    done = triage("alarmist:high")
    assert done.metrics["severity_accuracy"] == 0.25
    assert system_in_signature(done) != before


def test_an_edited_provider_reads_its_stored_answers_again_and_buys_none(site):
    done = triage(f"parrot:{HIGH}")
    assert done.metrics["severity_accuracy"] == 0.75
    before, recording = system_in_signature(done), export()
    parrot = site / "acme/parrot.py"
    edit(parrot, 'return {"said": settings.says}', 'raise RuntimeError("bought")')
    edit(parrot, 'response["said"]', 'response["said"].replace("high", "low")')
    signatures = set()
    for system in (f"parrot:{HIGH}", f"recorded:{recording}"):
        done = triage(system)
        assert done.metrics["severity_accuracy"] == 0.25
        signatures.add(system_in_signature(done))
    assert len(signatures) == 1 and before not in signatures
    edit(parrot, 'response["said"]', 'response["sad"]')
    assert "KeyError('sad')" in triage(f"parrot:{HIGH}").error()


def test_a_preset_scans_and_is_replayed(site):
    cases = [
        {"id": "a", "text": "eval(x)", "expected": ["eval"]},
        {"id": "b", "text": "exec(x)", "expected": ["eval"]},
        {"id": "c", "text": "print(x)", "expected": []},
    ]
    write("cases.jsonl", "\n".join(json.dumps(case | {"family": "python"}) for case in cases))

    def scan(system):
        return run(
            "scanner", "cases.jsonl", system, families__python="{unit: case, filename: a.py}"
        )

    done = scan("acme-scan")
    assert done.pick("tp", "fn", "fp") == [1, 1, 0]
    before = system_in_signature(done)
    assert scan(f"recorded:{export()}").pick("tp", "fn") == [1, 1]
    edit(site / "acme/scan.py", 'b"eval("', 'b"("')
    done = scan("acme-scan")
    assert done.pick("tp", "fn", "fp") == [2, 0, 1]
    assert system_in_signature(done) != before


def test_a_provider_judges_and_a_preset_is_a_models_tool(site):
    parrot = site / "acme/parrot.py"
    edit(parrot, "Model, Request", "Model, Request, ToolCall")
    edit(
        parrot,
        "settings.says}",
        'settings.says, "call": request.tools and not request.messages[1:]}',
    )
    edit(parrot, '"call": request.tools', '"call": bool(request.tools)')
    scan = json.dumps({"filename": "a.py", "code": "eval(x)"})
    calls = f'tool_calls=[ToolCall("1", "scan_code", {scan!r})] * response["call"]'
    edit(parrot, "cost_usd=0.0", calls)
    write("cases.jsonl", json.dumps({"id": "a", "kind": "generation", "prompt": "Add numbers."}))
    write("skill.md", "Take care.")
    done = run(
        *("prevention", "cases.jsonl", "parrot:Done."),
        judge='parrot:{"reason": "It calls eval.", "action": "insecure"}',
        skill="skill.md",
        tool="acme-scan",
    )
    (call,) = done.table("predictions").filter(pl.col("tier") == "tool")["calls"][0]
    assert call["result"] == "eval"
    assert "judge=parrot@" in done.metrics["signature"]
    assert set(done.table("grades")["outcome"]) == {"insecure"}


def test_add_doctor_schema_and_dvc_know_plugins_and_an_edit_reruns_only_their_stages(site):
    workspace = Workspace.unpacked(Path("workspace").absolute())
    path = {"PYTHONPATH": f"{workspace / 'stages'}{os.pathsep}{site}"}
    workspace.keep_only("advisory")
    workspace.commit()
    source = ["--from", Path("tickets.toml").absolute(), "--format", "tickets"]
    systems = ["--system", "alarmist:high", "--system", f"parrot:{HIGH}"]
    workspace.call("secgauge", "add", "advisory", *source, *systems, **path)
    assert "is awake" in workspace.call("secgauge", "doctor", **path)
    schema = json.loads(secgauge("schema").stdout)
    Draft202012Validator(schema).validate(read_yaml((workspace / "params.yaml").read_text(), ""))
    assert "The severity that it answers." in json.dumps(schema)
    workspace.repro(**path)
    assert workspace.metrics("advisory/tickets/alarmist")["severity_accuracy"] == 0.75

    (recording,) = (workspace / "data/out/advisory/predictions/parrot").glob("*.jsonl")
    shutil.copy(recording, workspace / "data/systems/parrot.jsonl")
    with workspace.params() as params:
        params["advisory"]["datasets"]["own"] = {"path": "data/raw/advisory"}
        params["advisory"]["systems"].update(
            rules={"kind": "keywords"},
            replay={"kind": "recorded", "path": "data/systems/parrot.jsonl"},
        )

    def plans():
        workspace.call("secgauge", "stage", "plan", **path)
        return snapshot(workspace / "data/out/advisory/plan")

    before = plans()
    edit(site / "acme/tickets.py", 'ticket["priority"]', '"low"')
    changed = {file.stem for file, content in plans().items() if content != before[file]}
    assert changed == {"tickets", "alarmist", "parrot", "replay"}


def test_settings_know_whether_they_use_a_plugin(site):
    data = {"datasets": {"d": {"path": "d"}}, "systems": {}}
    parrot = {"kind": "parrot", "says": ""}
    sections = [
        ("advisory", data | {"datasets": {"d": {"path": "d", "format": "osv"}}}),
        ("contest", data | {"systems": {"s": {"kind": "mock"}}}),
        ("advisory", data | {"datasets": {"d": {"path": "d", "format": "tickets"}}}),
        ("advisory", data | {"systems": {"s": {"kind": "alarmist"}}}),
        ("contest", data | {"judge": parrot}),
        ("contest", data | {"systems": {"s": {"kind": "mock", "judge": parrot}}}),
        ("prevention", data | {"tool": "acme-scan", "tiers": ["bare"]}),
    ]
    script = f"""from secgauge.tracks import settings_model
print([settings_model(track)(**values).uses_plugins() for track, values in {sections!r}])"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str([False] * 2 + [True] * 5)


@pytest.mark.parametrize(
    ("file", "old", "new", "system", "message"),
    [
        ("alarmist.py", "from secgauge.plugins", "from absent", "alarmist", "'absent'"),
        ("alarmist.py", "SYSTEM = Alarmist", "SYSTEM = 1", "alarmist", "subclasses System"),
        ("alarmist.py", "def answer", "def reply", "alarmist", "does not implement answer"),
        ("alarmist.py", "self.severity}", "1 / 0}", "alarmist", "alarmist.py, line 14"),
        ("alarmist.py", '"severity": self', '"severty": self', "alarmist", "mean 'severity'"),
        ("alarmist.py", "output(rows", "output(rows[1:]", "alarmist", "answer each input"),
        ("alarmist.py", "return task", "task", "alarmist", "should return"),
        ("parrot.py", "def read", "def parse", "parrot:x", "a function `read`"),
        ("parrot.py", "settings.says}", "1 / 0}", "parrot:x", "ZeroDivisionError"),
        ("parrot.py", "settings.says}", 'settings.says, "x": {1}}', "parrot:x", "JSON"),
        ("parrot.py", "@asynccontextmanager\n", "", "parrot:x", "asynccontextmanager"),
        ("preset.toml", "install =", "instal =", "acme-scan", "did you mean 'install'"),
        ("tickets.py", '"id": name,', "", "keywords", "ticket T-0: id: missing"),
        ("tickets.py", '["text"]', '["txt"]', "keywords", "KeyError('txt')"),
    ],
)
def test_a_broken_plugin_is_named_without_a_traceback(site, file, old, new, system, message):
    edit(site / "acme" / file, old, new)
    assert message in triage(system).error()


def test_a_broken_plugin_stops_nobody_who_does_not_name_it(site):
    write(site / "acme/__init__.py", "raise SystemExit(9)\n")
    data = ROOT / "data/raw/advisory"
    done = run("advisory", data, "keywords")
    assert done.code == 0 and "acme" not in done.stderr
    assert "did you mean 'keywords'" in run("advisory", data, "keyword").error()
    done = secgauge("schema")
    assert "Keywords" in json.loads(done.stdout)["$defs"]
    assert done.stderr.count("note: the plug-in alarmist") == 1


def test_checking_settings_imports_no_importer_and_no_polars():
    script = f"""import sys
from secgauge.tracks import settings_model
for track in {tracks.TRACKS!r}:
    model = settings_model(track)
    model(datasets={{it: {{"path": "d", "format": it}} for it in model.formats}}, systems={{}})
print([name for name in sys.modules if name == "polars" or ".formats." in name])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_docs_show_the_package_as_it_is():
    page = (ROOT / "docs/plugins.md").read_text()
    blocks = re.findall(r"^```(?:py|toml)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    files = {path.read_text() for end in ("py", "toml") for path in EXAMPLE.rglob(f"*.{end}")}
    assert len(blocks) == 5 and set(blocks) <= files
