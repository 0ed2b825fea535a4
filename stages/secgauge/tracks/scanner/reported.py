"""Finding the cases in a SARIF report that was made elsewhere."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from secgauge.core.errors import BadInput
from secgauge.findings.sarif import Log
from secgauge.scanners.batch import Scan
from secgauge.scanners.fixtures import Fixture
from secgauge.scanners.reports import from_sarif, locate, locate_file
from secgauge.tracks.scanner.settings import Sarif

log = logging.getLogger(__name__)


def reported(system: Sarif, sarif: Log, fixtures: Mapping[str, Fixture]) -> dict[str, Scan]:
    report = from_sarif(sarif)
    own_files = {
        f"{case_id}/{path}": case_id
        for case_id, fixture in fixtures.items()
        for path in (fixture.path, PurePosixPath(fixture.path).name)
    }

    def case_of(uri: str) -> str | None:
        # `cloud/config.yml` is the file of the case `cloud`, though another case is `config`.
        own = locate_file(uri, own_files)
        return own_files[own] if own else locate(uri, fixtures)

    found, strays = defaultdict(set), []
    for uri, finding in report.findings:
        if case_id := case_of(uri):
            found[case_id].add(finding)
        else:
            strays.append(uri or "no file")
    if strays and not found:
        raise BadInput(
            f"{system.path}: none of its findings is in a case (the first is in {strays[0]!r}); "
            "scan files named <case id>.txt or <case id>/<filename>"
        )
    if strays:
        message = "%s: left out %d findings that are in no chosen case, the first in %r"
        log.warning(message, system.path, len(strays), strays[0])
    skipped = set(filter(None, map(case_of, report.skipped)))
    if report.failure and len(skipped) in (0, len(fixtures)):
        raise BadInput(report.failure)
    return {case_id: Scan.of(found[case_id], case_id in skipped) for case_id in fixtures}
