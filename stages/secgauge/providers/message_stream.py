"""Joining the events of Anthropic's streamed answer into the message that it stands for."""

import json
from collections import defaultdict

from secgauge.providers.messages import Json, without_unset


def join_events(text: str) -> str:
    """The JSON of the whole message, or of the error that ended it. Other text is left as it is."""
    lines = [line for line in text.split("\n") if line.startswith("data:")]
    if not lines:
        return text
    try:
        return json.dumps(_message([json.loads(line.removeprefix("data:")) for line in lines]))
    except (ValueError, LookupError, TypeError):
        # Read as an answer that the server gave up on, and that it may bill.
        return json.dumps({"stop_reason": "abort"})


def _message(events: list[Json]) -> Json:
    message: Json = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        match event["type"]:
            case "error":
                return event
            case "message_start":
                message = event["message"]
            case "content_block_start":
                message["content"].append(event["content_block"])
            case "content_block_delta":
                for field in ("text", "thinking", "signature", "partial_json"):
                    if event["delta"].get(field):
                        pieces[event["index"], field].append(event["delta"][field])
            case "message_delta":
                message |= event["delta"]
                message["usage"] |= without_unset(**event["usage"])
            case "message_stop":
                return _filled(message, pieces)
    raise ValueError("the stream ended early")


def _filled(message: Json, pieces: dict[tuple[int, str], list[str]]) -> Json:
    for (index, field), parts in pieces.items():
        block = message["content"][index]
        if field != "partial_json":
            block[field] = (block.get(field) or "") + "".join(parts)
        elif message["stop_reason"] == "tool_use":
            # With any other reason the arguments may be cut off, and no tool is run.
            block["input"] = json.loads("".join(parts))
    return message
