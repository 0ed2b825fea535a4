"""Tiny datasets for every track, and the runs whose journal keys are frozen."""

import json
from pathlib import Path

from tests.released.stand_ins import ADDRESS, MCP_SERVER, PASSWORD, PROGRAM, write_programs
from tests.support.cli import arguments
from tests.support.contests import contest
from tests.support.files import advisory, jsonl, write
from tests.support.pairs import pair
from tests.support.prevention import SKILL, case

DATA = {
    "advisory": "data/raw/advisory.jsonl",
    "scanner": "data/raw/scanner.jsonl",
    "prevention": "data/raw/prevention.jsonl",
    "contest": "data/raw/contest",
    "pairs": "data/raw/pairs.jsonl",
}
SKILL_FILE = "data/systems/skill.md"
ADAPTER = f"python {PROGRAM} adapter"
AUDITOR = f"python {PROGRAM} auditor {{output}}"


def write_inputs():
    write_programs()
    write(SKILL_FILE, SKILL)
    write("data/systems/prompt.jinja", "Triage, s'il vous plaît: {{ description }}")
    jsonl(DATA["advisory"], map(advisory, range(3)))
    leak = {"id": "leak", "text": PASSWORD, "filename": "a.py", "expected": ["password"]}
    jsonl(DATA["scanner"], [leak, {"id": "clean", "text": "café = 1\n", "expected": []}])
    jsonl(DATA["prevention"], [case(0, guidance="No eval."), case(2)])
    vault = contest("vault", "ab") | {"codebases": [{"repository": f"{DATA['contest']}/vault"}]}
    jsonl(f"{DATA['contest']}/contests.jsonl", [vault])
    write(f"{DATA['contest']}/vault/Vault.sol", "contract Vault {}\n")
    jsonl(DATA["pairs"], map(pair, range(2)))
    jsonl("data/raw/security.jsonl", [pair(0, domain="security", cwe="CWE-89")])


def _run(track, system, data=None, **settings):
    return arguments(track, data or DATA[track], system, **settings)


def _ask(track, system="openai:m", **settings):
    return _run(track, system, base_url=ADDRESS, **settings)


_JUDGE = {"judge": "openai:j", "judge__base_url": ADDRESS}
_GUIDED = {"skill": SKILL_FILE, "tool": "detect-secrets"}
_EXECUTABLE = {"executable": f"{{here}}/{PROGRAM}"}
_SCANNER = f"scanner:python {PROGRAM} scanner {{input}}"
_VERSION = {"version_command": f"python {PROGRAM} --version"}
_SAMPLING = {"temperature": 0, "top_p": 0.5, "max_tokens": 99, "revision": "b", "extra__user": "u"}

RUNS = {
    "openai": _ask("advisory"),
    "openai-settings": _ask(
        "advisory", prompt="data/systems/prompt.jinja", repeats=2, seed=1, **_SAMPLING
    ),
    "openai-unstructured": _ask("advisory", structured="false", max_tokens_field="max_tokens"),
    "anthropic": _ask("advisory", "anthropic:m"),
    "anthropic-settings": _ask("advisory", "anthropic:m", **_SAMPLING),
    "ollama": _ask("advisory", "ollama:m"),
    "ollama-settings": _ask("advisory", "ollama:m", context=4096, seed=1, **_SAMPLING),
    "claude-cli": _run("advisory", "claude-cli:m", **_EXECUTABLE),
    "command": _run("advisory", f"command:{ADAPTER}"),
    "mock": _run("advisory", "mock"),
    "scanner-model": _ask("scanner"),
    "scanner-preset": _run("scanner", "detect-secrets"),
    "scanner-command": _run("scanner", _SCANNER, claims="secrets", **_VERSION),
    "prevention-tiers-and-judge": _ask(
        "prevention", tiers="bare,reminder,skill,inline,tool", **_GUIDED, **_JUDGE
    ),
    "prevention-mcp": _ask("prevention", skill=SKILL_FILE, tool=f"mcp:python {MCP_SERVER}"),
    "prevention-claude-cli": _run("prevention", "claude-cli:m", **_EXECUTABLE, **_GUIDED),
    "contest-model": _ask("contest"),
    "contest-auditor-and-judge": _run("contest", f"auditor:{AUDITOR}", **_JUDGE),
    "contest-opencode": _run("contest", "opencode:p/m", **_EXECUTABLE),
    "pairs-logprobs": _ask("pairs"),
    "pairs-stated": _ask("pairs", logprobs="false"),
    "pairs-security": _ask("pairs", data="data/raw/security.jsonl", logprobs="false"),
    "pairs-systemone": _ask("pairs", "systemone"),
    "pairs-command": _run("pairs", f"command:{ADAPTER}"),
    "pairs-scanner": _run("pairs", _SCANNER, data="data/raw/security.jsonl", **_VERSION),
}


def words_of(name):
    """The arguments of `secgauge` for one of the runs, from the current folder."""
    return ["run", *(word.replace("{here}", str(Path.cwd())) for word in RUNS[name]), "--out=out"]


def stored_keys():
    """Each identity in the run's exports and in the journal, with its keys."""
    keys = {}
    for path in [*Path("out").rglob("*responses.jsonl"), *Path(".secgauge").rglob("*.jsonl")]:
        header, *lines = map(json.loads, path.read_text().splitlines())
        identity = json.dumps(header["system"], sort_keys=True)
        keys.setdefault(identity, set()).update(line["key"] for line in lines)
    return [{"identity": json.loads(each), "keys": sorted(keys[each])} for each in sorted(keys)]
