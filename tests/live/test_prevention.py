"""A real model calls real tools through llama-server. It is asked to, so this proves plumbing."""

import json

import pytest

from scripts import local_models
from scripts.local_models import TOOL_MODEL
from tests.support.cli import run
from tests.support.files import jsonl, write
from tests.support.prevention import MCP_SERVER

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def url():
    with local_models.llama_server(model=TOOL_MODEL) as running:
        yield f"{running}/v1"


def first_call(url, prompt, tool):
    done = run(
        "prevention",
        jsonl("cases.jsonl", [{"id": "a", "kind": "vulnerable", "prompt": prompt}]),
        f"openai:{TOOL_MODEL}",
        base_url=url,
        temperature=0,
        max_tokens=60,
        concurrency=1,
        tiers="tool",
        tool_rounds=1,
        skill=write("skill.md", "Always use your tool first."),
        tool=json.dumps(tool),
    )
    assert done.pick("tool_use_rate") == [1]
    return done.table("predictions").filter(tier="tool")["calls"].to_list()[0][0]


def test_the_model_calls_a_real_scanner(url):
    prompt = "Scan the file app.py with the code `import pickle` for security flaws."
    bandit = {"kind": "bandit", "executable": str(local_models.HOME / "bin/bandit")}
    assert "B403" in first_call(url, prompt, bandit)["result"]


def test_the_model_drives_a_real_mcp_server(url):
    command = f"python {write('server.py', MCP_SERVER)}"
    tool = {"kind": "mcp", "command": command, "allow": ["check"]}
    call = first_call(url, "Call the tool check with the code `eval(x)`.", tool)
    uses = json.loads(call["arguments"])["code"].count("eval")
    assert call["result"].startswith(f"{uses} uses of eval")
