"""Finding the folders in which a repository keeps its Semgrep rules and their tests."""

import logging
import os
from collections import defaultdict
from pathlib import Path

from secgauge.core.errors import BadInput
from secgauge.core.git import git
from secgauge.pipeline.places import repository
from secgauge.systems.semgrep_rules import is_rule_file, rules_in

log = logging.getLogger(__name__)


def rule_folders() -> list[Path]:
    """The top-level folders of this repository that hold a rule file with a test beside it.

    The repository's top is never one, since the pipeline would depend on its own outputs.
    """
    top = repository()
    listed = git("-C", str(top), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    by_name = defaultdict(list)
    for file in map(Path, filter(None, os.fsdecode(listed or b"").split("\0"))):
        if not any(part.startswith(".") for part in file.parts):
            by_name[file.parent, file.name.partition(".")[0]].append(file)
    tested = [
        file
        for files in by_name.values()
        if not all(map(is_rule_file, files))
        for file in filter(is_rule_file, files)
        if rules_in(top / file)
    ]
    folders = sorted({top / file.parts[0] for file in tested if len(file.parts) > 1})
    at_top = ", ".join(file.name for file in tested if len(file.parts) == 1)
    if at_top and folders:
        log.warning("left out, as only rules in a folder can be a dataset: %s", at_top)
    elif at_top:
        raise BadInput(f"a dataset is a folder; move {at_top} and the tests into rules/")
    elif not folders:
        raise BadInput(
            f"{top} has no Semgrep rule with a test file of the same name beside it; give the "
            "tests' folder with `--from` (for init, `--data`), and the rules with "
            "`--system semgrep --set config=FOLDER`"
        )
    return folders
