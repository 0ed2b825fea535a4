"""Deciding whether an error is the model's own result, a passing fault or a fatal one.

The status and the error's code decide first, and its wording last. What is in doubt is a fault,
so that the case stays open.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from secgauge.core.errors import BadInput, Incomplete
from secgauge.providers.messages import Json, Request, Stop

_STOP_REASONS = {
    Stop.DONE: "stop end_turn stop_sequence eos eos_token tool_calls tool_use function_call",
    Stop.TRUNCATED: "length max_tokens model_length pause_turn model_context_window_exceeded",
    Stop.REFUSED: "refusal content_filter content_filtered guardrail_intervened safety sensitive "
    "prohibited_content",
}
_FAULTY_STOP_REASONS = (
    "error",
    "abort",
    "insufficient_system_resource",
    "schema_enforcement_failed",
)

_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit)|credit[_ ]balance|insufficient (balance|credit)"
    r"|spend(ing)?[_ ]limit|api usage limits|usage limit reached"
)
_PASSING = re.compile(
    r"rate[_ ]?limit|per (minute|day)|overloaded|resource_exhausted|server_error"
    r"|content_filter_error|temporarily|service[_ ](is )?unavailable|timed out|throttl|please wait"
)
_REFUSED = re.compile(
    r"content_filter|(content|cyber|bio)_policy|invalid_prompt|(input|prompt) was flagged"
    r"|(blocked by|triggering).{0,40}content (filtering|management) policy"
    r"|violat\w+ (our )?usage (policy|guidelines)|responsibleaipolicyviolation"
    r"|content exists risk|data_?inspection_?failed|considered high risk"
    r"|(contains?|detected).{0,40}(inappropriate|unsafe|sensitive) (content|information)"
)
_TOO_LONG = re.compile(
    r"(exceed|maximum|(longer|greater) than|overflow).{0,60}context[_ ](length|size|window|limit)"
    r"|context[_ ](length|size|window|limit).{0,20}exceed|request_too_large"
    r"|(prompt|input) is too long|exceeds the maximum number of tokens allowed"
    r"|reduce the length of the messages|`inputs` tokens \+|`inputs` must have less than"
    r"|(prompt|input)( length)? too long|maximum (prompt|input) length|range of input length"
    r"|too many (input )?tokens|exceeded model token limit|'messages\S* string too long"
    r"|\b(prompt|inputs?)\b.{0,60}(exceed|longer than).{0,40}(max|limit)"
)
_ALLOWANCE = re.compile(r"quota|budget|\b(daily|monthly)\b")
# The smallest limit on a body that a common proxy or web framework has by default.
_LARGE_REQUEST_BYTES = 100_000
# System One's hosts have no common wording for a request that is too large.
_TOO_MANY_QUESTIONS = re.compile(
    r"^(?!.*(quota|credit)).*(too[ _](long|large|big|many)|exceed|at most \d+|\btokens\b)"
)
_INVALID_OUTPUT = re.compile(r"json_validate_failed|tool_use_failed|output_parse_failed")
_NO_TOOLS = re.compile(
    r"does not support (tools|function)|support tool use"
    r"|\btools?\W{1,3}(use |calling )?(is|are) not supported"
)
_NEEDS_RESPONSES = re.compile(
    r"(use|only (supported|available) (in|on|via|through)) (the )?/?(v1/responses|responses api)"
)
_TOOLS_SWITCHED_OFF = re.compile(r"requires --(jinja|enable-auto-tool-choice)")
_OUTPUT_LIMIT = re.compile(
    r"max_((completion|output|new)_)?tokens|(in|for) the (completion|output)|output tokens"
    r"|max tokens must|maximum tokens you requested"
)
_INPUT_TOKENS = re.compile(
    r"(\d+) (?:input tokens|`inputs` tokens|(?:tokens )?(?:in|from) (?:the|your) (?:messages|input"
    r"|prompt)|of text input|\+ \d+ >)"
)
_OUTPUT_TOKENS = re.compile(
    r"too large: (\d+)|\+ (\d+) >"
    r"|(\d+) (?:output tokens|`max_new_tokens`|(?:tokens )?(?:in|for) the (?:completion|output))"
)
_DELAY = re.compile(r'(?:retry_?delay"\s*:\s*"|(?:retry|try again) (?:in|after) )(\d[\w. ]*)')
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Transient(Exception):
    """A fault that another attempt may not meet."""

    leaves_open: type[Incomplete] = Incomplete
    """What is raised once no attempt is left."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def read_stop(reason: object) -> Stop | None:
    """What a provider's stop reason means. None if it is missing or unknown."""
    # Gemini adds its cause after a colon.
    name = str(reason).partition(":")[0].lower()
    if name in _FAULTY_STOP_REASONS:
        raise Transient(f"the server gave up in the middle of its answer ({name})")
    for stop in Stop:
        if name == stop or name in _STOP_REASONS.get(stop, "").split():
            return stop
    return None


@dataclass(frozen=True)
class _Error:
    """The parts of an error that the server wrote itself, in lower case."""

    status: int
    codes: str
    message: str

    @classmethod
    def parse(cls, status: int, body: str) -> "_Error":
        fields = list(_fields("message", body.lower()))
        codes = [value for key, value in fields if key in ("code", "type", "status")]
        # Other fields may quote the prompt or the answer, whose words say nothing of the error.
        messages = [v for key, v in fields if key in ("message", "msg", "error", "detail", "raw")]
        if status == 200:
            # A gateway that has already sent its headers gives the real status as the code.
            status = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 200)
        return cls(status, " ".join(codes), " ".join(" ".join(messages).split()))

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.codes) or pattern.search(self.message))

    @property
    def is_passing(self) -> bool:
        """Whether the status or the code shows a fault of the moment."""
        by_status = self.status in (408, 409, 425, 429) or self.status >= 500
        return by_status or bool(_PASSING.search(self.codes))


def _fields(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Each plain value in an error with its key, including those of an error that it wraps."""
    if key in ("message", "raw") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, dict):
        for name, item in value.items():
            if name not in ("input", "body"):
                yield from _fields(name, item)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(key, item)
    elif value is not None:
        yield key, str(value)


def declined(status: int, body: str, request: Request) -> Stop | None:
    """The model's own result that an error stands for. None if the error is a fault."""
    error = _Error.parse(status, body)
    if request.top_logprobs and error.status in (400, 403, 422, 501) and "logprob" in body.lower():
        return Stop.REFUSED
    if error.is_passing or error.status in (401, 402) or error.says(_NO_CREDIT):
        return None
    if _INVALID_OUTPUT.search(error.codes):
        # The server withheld what the model wrote, which leaves an empty answer.
        return Stop.TRUNCATED if "max completion tokens reached" in body else Stop.DONE
    if _REFUSED.search(error.codes):
        return Stop.REFUSED
    if _TOO_LONG.search(error.codes):
        return None if _blames_output_limit(error) else Stop.TOO_LONG
    if _PASSING.search(error.message) or error.says(_NEEDS_RESPONSES):
        return None
    if request.tools and error.status in (400, 404, 422) and error.says(_NO_TOOLS):
        return None if "reasoning_effort" in error.message else Stop.NO_TOOLS
    if error.status in (400, 403, 422, 451) and error.says(_REFUSED):
        return Stop.REFUSED
    if _is_about_size(error, request):
        return None if _blames_output_limit(error) else Stop.TOO_LONG
    return None


def _is_about_size(error: _Error, request: Request) -> bool:
    if error.status == 413 and len(json.dumps(request.as_json())) >= _LARGE_REQUEST_BYTES:
        return True
    is_web_page = error.message.startswith("<")
    if is_web_page or error.says(_ALLOWANCE) or error.status not in (400, 403, 413, 422):
        return False
    if request.questions and error.status != 403 and error.says(_TOO_MANY_QUESTIONS):
        return True
    return error.says(_TOO_LONG) or (error.status == 413 and "tokens" in error.message)


def _blames_output_limit(error: _Error) -> bool:
    """Whether `max_tokens` is what does not fit: it is named, and the input is not the larger."""
    if not _OUTPUT_LIMIT.search(error.message):
        return False
    given, asked = _INPUT_TOKENS.search(error.message), _OUTPUT_TOKENS.search(error.message)
    return not (given and asked and int(given[1]) > int("".join(asked.groups(""))))


def classify(
    source: str,
    status: int,
    body: str,
    request: Request,
    headers: Mapping[str, str],
    key_remedy: str,
) -> Json:
    """The response to store for an error that is the model's own result. Others are raised."""
    if stop := declined(status, body, request):
        return {"declined": stop.value, "status": status, "body": body}
    error = _Error.parse(status, body)
    said = f"{source} answered {status}: {' '.join(body.split())[:300]}"
    if error.status == 402 or error.says(_NO_CREDIT):
        raise Incomplete(f"{said}; the account has no credit, so add some or raise its limit")
    if error.says(_TOOLS_SWITCHED_OFF):
        raise BadInput(f"{said}; start the server with that option, or leave out the tool tier")
    if error.status in (401, 403) and not error.is_passing:
        raise BadInput(f"{said}; {key_remedy}")
    passing = error.is_passing or error.status == 200 or error.says(_PASSING)
    if passing or headers.get("x-should-retry") == "true":
        delay = _delay_in_headers(headers)
        raise Transient(said, _delay_in_body(body) if delay is None else delay)
    if error.status == 413 and not error.says(_OUTPUT_LIMIT):
        raise Transient(f"{said}; the request is small, so check the limits of any proxy")
    raise BadInput(f"{said}; {_remedy(error, body, request)}")


def _remedy(error: _Error, body: str, request: Request) -> str:
    if error.says(_NEEDS_RESPONSES):
        return "set `api: responses`"
    if error.status == 404:
        return "check `model` and `base_url`"
    if error.status == 407:
        return "check the name and password in HTTP_PROXY"
    if request.top_logprobs:
        return "if it cannot answer with one token and its logprobs, set `logprobs: false`"
    if request.tools and "reasoning_effort" in error.message:
        return "set `api: responses` or `extra: {reasoning_effort: none}`"
    if "response_format" in body or "output_config" in body:
        return "if it has no structured output, set `structured` to false"
    if error.says(_TOO_LONG):
        return "lower `max_tokens`"
    return "check the model's settings"


def _delay_in_headers(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * seconds
    try:
        return (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None


def _delay_in_body(body: str) -> float | None:
    """The seconds in `"retryDelay": "34s"`, "try again in 1m2.5s" or "retry after 6 seconds"."""
    found = _DELAY.search(body.lower())
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h)", found[1]) if found else []
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in parts) or None
