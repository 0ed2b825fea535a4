"""Telling a passing fault from a fatal one and from a model's own refusal."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from secgauge.core.errors import BadInput, Incomplete
from secgauge.providers.messages import Json, Stop

_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_error|credit balance|insufficient (balance|cre)"
)
_TOO_LONG = re.compile(
    r"context[_ ]length|context[_ ](size|window)|prompt is too long|request_too_large"
)
_REFUSED = re.compile(r"content_filter|cyber_policy|content_policy|invalid_prompt")
_NO_TOOLS = re.compile(
    r"does not support (tools|function)|requires --(jinja|enable-auto-tool-choice)"
    r"|\btools?\W{1,3}(use |calling )?(is|are) not supported|support tool use"
)
_BUSY = re.compile(r"overloaded|rate[_ ]limit")


class Transient(Exception):
    """A fault that another attempt may not meet."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def classify(
    source: str, status: int, body: str, headers: Mapping[str, str], key_remedy: str
) -> Json:
    """The response to store for an error that is the model's own result. Others are raised.

    The body counts as much as the status: an empty balance comes as 429, an overload as 200.
    """
    words = body.lower()
    said = f"{source} answered {status}: {' '.join(body.split())[:300]}"
    if status == 402 or _NO_CREDIT.search(words):
        raise Incomplete(f"{said}; the account has no credit, so add some")
    if status in (401, 403) and not _REFUSED.search(words):
        raise BadInput(f"{said}; {key_remedy}")
    if _NO_TOOLS.search(words):
        return {"declined": Stop.NO_TOOLS.value, "status": status, "body": body}
    if status == 404:
        raise BadInput(f"{said}; check `model` and `base_url`")
    if status != 429 and (status == 413 or _TOO_LONG.search(words)):
        return {"declined": Stop.TOO_LONG.value, "status": status, "body": body}
    if _REFUSED.search(words):
        return {"declined": Stop.REFUSED.value, "status": status, "body": body}
    passing = status in (200, 408, 409, 429) or status >= 500 or _BUSY.search(words)
    if passing or headers.get("x-should-retry") == "true":
        raise Transient(said, _retry_after(headers))
    if "response_format" in words or "output_config" in words:
        raise BadInput(f"{said}; if it has no structured output, set `structured` to false")
    raise BadInput(f"{said}; check the model's settings")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * seconds
    try:
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None
