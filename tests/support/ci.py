"""The commands of the workflows that `secgauge init` writes."""

from pathlib import Path

from secgauge.pipeline.params import read_yaml

FILES = {"github": ".github/workflows/secgauge.yml", "gitlab": "ci/gitlab-ci.yml"}


def scripts(service, repository="."):
    """The commands of the job that measures, as one script for each shell that runs them."""
    workflow = read_yaml(Path(repository, FILES[service]).read_text(), service)
    if service == "gitlab":
        return ["\n".join(workflow["secgauge"][key]) for key in ("script", "after_script")]
    return [step["run"] for step in workflow["jobs"]["measure"]["steps"] if "run" in step]
