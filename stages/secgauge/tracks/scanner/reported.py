"""Finding the cases in a SARIF report that was made elsewhere."""

import logging
from collections import defaultdict
from collections.abc import Collection

from secgauge.core.errors import BadInput
from secgauge.core.sarif import read_sarif
from secgauge.scanners.batch import Scan
from secgauge.scanners.reports import from_sarif, locate
from secgauge.tracks.scanner.settings import Sarif

log = logging.getLogger(__name__)


def reported(system: Sarif, case_ids: Collection[str]) -> dict[str, Scan]:
    report = from_sarif(read_sarif(system.path))
    found, strays = defaultdict(set), []
    for uri, finding in report.findings:
        if case_id := locate(uri, case_ids):
            found[case_id].add(finding)
        else:
            strays.append(uri)
    if strays and not found:
        raise BadInput(
            f"{system.path}: none of its findings is in a case (the first is in {strays[0]!r}); "
            "scan files named <case id>.txt or <case id>/<filename>"
        )
    if strays:
        message = "%s: left out %d findings that are in no chosen case, the first in %r"
        log.warning(message, system.path, len(strays), strays[0])
    skipped = {locate(uri, case_ids) for uri in report.skipped}
    return {case_id: Scan.of(found[case_id], case_id in skipped) for case_id in case_ids}
