"""Yelp's detect-secrets, offline."""

import polars as pl
from pydantic import ValidationError

from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.records import Record
from secgauge.tracks.scanner.settings import DetectSecrets
from secgauge.tracks.scanner.tools import capture, laid_out

Hit = tuple[str, str, int | None]
"""A case's id, a rule and a line. What the rule matched is never kept."""


class _Secret(Record):
    type: str
    line_number: int


class _Baseline(Record):
    version: str
    results: dict[str, list[_Secret]]


def scan(system: DetectSecrets, inputs: pl.DataFrame) -> tuple[list[Hit], str]:
    """The findings, and the version that made them."""
    # Without --no-verify it sends what it finds to the vendors. It skips, in silence, every
    # file outside the folder that it runs in.
    words = ["detect-secrets", "scan", "--no-verify", "--all-files", "."]
    with laid_out(inputs) as (folder, cases):
        printed = capture(words, _install(system), system.timeout, folder)
    try:
        report = _Baseline.model_validate_json(printed)
        hits: list[Hit] = [
            (cases[path], secret.type, secret.line_number)
            for path, secrets in report.results.items()
            for secret in secrets
        ]
    except (ValidationError, KeyError):
        raise Incomplete("detect-secrets printed a report of an unknown shape") from None
    return hits, _pinned(system, report.version)


def installed_version(system: DetectSecrets) -> str:
    printed = capture(["detect-secrets", "--version"], _install(system), system.timeout)
    return _pinned(system, printed.strip())


def _install(system: DetectSecrets) -> str:
    return "pip install detect-secrets" + (f"=={system.version}" if system.version else "")


def _pinned(system: DetectSecrets, version: str) -> str:
    if system.version not in (None, version):
        raise BadInput(
            f"detect-secrets is at {version}, but its `version` says {system.version}; "
            f"change the setting or run `{_install(system)}`"
        )
    return version
