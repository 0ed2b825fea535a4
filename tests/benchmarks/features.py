"""Each importer, score and verb, on the real datasets and on ten copies of each.

python -m tests.benchmarks.features DATASETS
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

from secgauge.core.markdown import Grid, one_line
from tests.benchmarks.timing import timed
from tests.support.files import jsonl, write
from tests.support.workspace import Workspace


def copied(records, key, copies):
    return [each | {key: f"{each[key]}-{n}"} for n in range(copies) for each in records]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def inputs(datasets, folder, copies):
    """For each track: the dataset, its format, and a system."""
    with (
        zipfile.ZipFile(datasets / "advisories/ghsa.zip") as source,
        zipfile.ZipFile(folder / "osv.zip", "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for each in copied([json.loads(source.read(it)) for it in source.namelist()], "id", copies):
            target.writestr(f"{each['id']}.json", json.dumps(each))
    corpus = json.loads(next((datasets / "securevibe").rglob("corpus.json")).read_text())
    snippets = copied(corpus["fixtures"], "id", copies)
    snippets = [each | {"text": f"{each['text']}\n# {n}"} for n, each in enumerate(snippets)]
    write(folder / "corpus.json", json.dumps({"fixtures": snippets}))
    curated = next((datasets / "scabench").rglob("curated-*.json"))
    jsonl(folder / "sca.jsonl", copied(json.loads(curated.read_text()), "project_id", copies))
    audits = [json.loads(it.read_text()) for it in curated.parent.glob("baseline-results/*.json")]
    jsonl(folder / "data/systems/audits.jsonl", copied(audits, "project", copies))
    for number, file in enumerate(sorted((datasets / "sven").rglob("*.jsonl")) * copies):
        write(folder / f"sven/data_train_val/train/{number}-{file.name}", file.read_bytes())
    cases = lines(folder / "data/raw/prevention/starter.jsonl")
    asked = [it | {"prompt": f"{it['prompt']} {it['id']}"} for it in copied(cases, "id", copies)]
    jsonl(folder / "cases.jsonl", asked)
    return {
        "advisory": ("osv.zip", "osv", {"kind": "keywords"}),
        "scanner": ("corpus.json", "securevibe", {"kind": "detect-secrets", "version": "1.5.0"}),
        "contest": (
            "sca.jsonl",
            "scabench",
            {"kind": "findings", "path": "data/systems/audits.jsonl"},
        ),
        "pairs": ("sven", "sven", {"kind": "shorter"}),
        "prevention": ("cases.jsonl", None, {"kind": "mock"}),
    }


def measure(datasets, folder, copies):
    workspace = Workspace.unpacked(folder)
    timed(["git", "init"], folder)
    chosen = inputs(datasets, folder, copies)
    workspace.keep_only("advisory")
    with workspace.params() as params:
        for track, (path, format, system) in chosen.items():
            params[track].update(
                datasets={"d": {"path": path, "format": format}}, systems={"s": system}
            )
    yield "dvc repro, all five", timed(["dvc", "repro"], folder)
    yield "report, all five", timed(["secgauge", "report"], folder)
    for track, (path, format, system) in chosen.items():
        kind = ":".join(filter(None, [system["kind"], system.get("path")]))
        words = [
            "run",
            track,
            "--data",
            path,
            *["--format", format] * bool(format),
            "--system",
            kind,
        ]
        yield f"run {track}", timed(["secgauge", *words, "--out", track], folder)
        for verb, *names in (["prepare", "d"], ["score"]):
            yield f"{verb} {track}", timed(["secgauge", "stage", verb, track, *names], folder)
    for words in (
        ["diff", "advisory", "advisory"],
        ["diff", "pairs", "pairs"],
        ["show", "advisory"],
        ["--help"],
    ):
        yield " ".join(words[:2]), timed(["secgauge", *words], folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        once, tenfold = (dict(measure(Path(sys.argv[1]), Path(name, str(n)), n)) for n in (1, 10))
    rows = [[what, took, tenfold[what]] for what, took in once.items()]
    print(Grid(["command", "once", "ten times"], rows).render(one_line))
