"""Each page's `sh` and `python` blocks run, in order, with a stand-in for every model.

A block that needs another repository or a hosted service is marked `shell`, and is not run.
"""

import json
import re
import zipfile

import pytest

from tests.support.files import ROOT, advisory, jsonl
from tests.support.workbooks import workbook

PAGES = {page.name: page.read_text() for page in sorted((ROOT / "docs").glob("*.md"))}
BLOCKS = {
    name: blocks
    for name, text in PAGES.items()
    if (blocks := re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
}
ADDRESSES = ("MODEL_URL", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST")


@pytest.mark.parametrize("page", BLOCKS)
def test_the_commands_run(workspace, server, page):
    records = [advisory(number) for number in range(30)]
    workbook(workspace / "advisories.xlsx", Sheet=[records[0], *(it.values() for it in records)])
    sides = [{"func": f"int f() {{ return {bad}; }}", "target": bad} for bad in (1, 0)]
    jsonl(workspace / "primevul_test_paired.jsonl", [it | {"commit_id": "a"} for it in sides])
    workspace.commit()
    workspace.call("git", "update-ref", "refs/remotes/origin/develop", "HEAD")
    # It is imported as private, so git must not have it.
    with zipfile.ZipFile(workspace / "all.zip", "w") as archive:
        archive.writestr("A.json", json.dumps({"id": "A", "summary": "High: a flaw"}))
    script = "".join(
        text if language == "sh" else f"python - <<'END'\n{text}END\n"
        for language, text in BLOCKS[page]
    )
    # Without this, bash would go on after the first half of `a && b` had failed.
    script = script.replace(" && ", "\n")
    workspace.call("bash", "-exc", script, **dict.fromkeys(ADDRESSES, server.url))


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for name, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = ROOT / "docs" / (path or name)
            titles = re.findall(r"^#+ (.*)", PAGES.get(path or name, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            if not target.exists() or anchor not in ("", *anchors):
                broken.append(f"{name}: {path}#{anchor}")
    assert broken == []
