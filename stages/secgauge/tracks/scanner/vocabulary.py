"""Telling a tool that missed everything from one whose findings could never match the labels."""

import logging
from collections.abc import Iterable

import polars as pl

from secgauge.core.errors import BadInput
from secgauge.core.tables import Row
from secgauge.findings.names import is_cwe, plain_kind
from secgauge.tracks.scanner.cases import ANY_KIND, Matching
from secgauge.tracks.scanner.rules import Matcher
from secgauge.tracks.scanner.settings import ScannerSettings
from secgauge.tracks.track import Evidence

log = logging.getLogger(__name__)


def check_vocabulary(evidence: Evidence, settings: ScannerSettings) -> None:
    """Refuse a report that names flaws so differently from the labels that it could not score.

    A tool can score if one of its findings, its rules or the entries of its rule map names a
    labelled kind, or a kind from the same list: CWE, or the family's `kinds`. A tool that we run
    only gets a warning, because a change that broke its rules must show as a bad score.
    """
    # Rule tests are labelled by the rules' own ids, so they need no map.
    if evidence.provenance is None or Matching.SEMGREP_TESTS in evidence.cases["matching"]:
        return
    cases, report = evidence.cases, evidence.provenance.report
    named = evidence.predictions["findings"].explode().drop_nulls().struct.unnest()
    findings = named["tool", "rule", "ids", "package"].unique(maintain_order=True).to_dicts()
    kinds = pl.concat([cases["scope"].explode(), cases["expected"].explode().struct.field("kind")])
    labelled = set(map(plain_kind, kinds.drop_nulls().unique()))
    tools = {each["tool"] for each in findings} - {"model", "auditor"}
    if not tools or not labelled or ANY_KIND in labelled:
        return
    matcher = Matcher(settings, ())

    def kinds_of(findings: Iterable[Row]) -> set[str]:
        return {kind for each in findings for kind in matcher.kinds(each)}

    if any(labelled.intersection(matcher.kinds(each)) for each in findings):
        return
    found = kinds_of(findings)
    described = kinds_of({"package": None} | rule for rule in (report["rules"] if report else ()))
    possible = found.union(described, *map(matcher.mapped_kinds, tools))
    lists = [set(map(plain_kind, settings.families[name].kinds)) for name in set(cases["family"])]
    lists.append(set(filter(is_cwe, possible | labelled)))
    if possible & labelled or any(kinds & possible and kinds & labelled for kinds in lists):
        return
    first, wanted = findings[0], sorted(labelled)
    problem = (
        f"none of its findings can match a label. It reports {', '.join(sorted(found)[:5])}, "
        f"but the labels are {', '.join(wanted[:5])}; map its rules to those kinds in the setting "
        f"`rules`, as in {{{first['tool']}: {{{first['rule']!r}: {wanted[0]}}}}}"
    )
    # Clean cases alone hold nothing to match, so their score is no false zero.
    if report and any(cases["expected"].to_list()):
        raise BadInput(f"{report['path']}: {problem}")
    log.warning("%s: %s", first["tool"], problem)
