"""Small contests, and a stand-in judge for them."""

import json
import subprocess

from tests.support.files import jsonl, write
from tests.support.server import chat


def contest(name, truths, severity="high"):
    return {
        "id": name,
        "truths": [{"id": each, "severity": severity, "title": f"bug {each}"} for each in truths],
    }


def audit(name, findings, severity="high"):
    found = [{"id": each, "severity": severity, "title": f"bug {each}"} for each in findings]
    return {"contest": name, "findings": found}


def labels(name, **matches):
    lines = [
        {
            "contest": name,
            "truth_id": truth,
            "matches": [{"finding_id": f, "verdict": verdict} for f, verdict in found.items()],
        }
        for truth, found in matches.items()
    ]
    return "labels:" + jsonl("labels.jsonl", lines)


def shown(call):
    """The truth and the findings in a judge's prompt."""
    lines = call.prompt.split("\n")
    truth, *findings = [json.loads(line) for line in lines if line.startswith("{")]
    return truth, findings


def vote(*matches):
    found = [{"finding": name, "verdict": verdict, "reason": "why"} for name, verdict in matches]
    return chat(json.dumps({"matches": found}))


def by_title(call):
    truth, findings = shown(call)
    return vote(*((f["finding"], "exact") for f in findings if f["title"] == truth["title"]))


def git(folder, *words):
    done = subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(name, files):
    """Commits `files` to main, in a new repository or an old one, and gives the commit."""
    for path, text in files.items():
        write(f"{name}/{path}", text)
    git(name, "init", "--quiet", "--initial-branch=main")
    git(name, "add", "--all")
    git(name, "commit", "--quiet", "--message=Fix the bug a")
    return git(name, "rev-parse", "HEAD")


def hosted(name, truths, address, commit=None):
    return contest(name, truths) | {"codebases": [{"repository": address, "commit": commit}]}
