"""Stand-ins for the batch APIs, the Responses API and Anthropic's streams.

tests/providers/test_stand_ins.py runs the vendors' own SDKs against them.
"""

import email
import json
import re
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from tests.support.server import Call, Reply, chat, error, triage


def message(*blocks, stop="end_turn", **usage):
    """Anthropic's answer."""
    content = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks]
    usage = {"input_tokens": 100, "output_tokens": 10} | usage
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m-1"}
    return Reply(head | {"content": content, "stop_reason": stop, "usage": usage})


def events(whole):
    """The events that stream one of Anthropic's answers."""
    usage = whole["usage"] | {"output_tokens": 1}
    start = whole | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    for index, block in enumerate(whole["content"]):
        streamed = {name: block[name] for name in ("text", "thinking") if name in block}
        empty = block | dict.fromkeys(streamed, "")
        if "input" in block:
            streamed, empty = {"partial_json": json.dumps(block["input"])}, block | {"input": {}}
        deltas = [
            {"type": f"{name.replace('partial', 'input')}_delta", name: text[at : at + 7]}
            for name, text in streamed.items()
            for at in range(0, len(text), 7)
        ]
        if "signature" in block:
            empty["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": it} for it in deltas)
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": whole["usage"]["output_tokens"], "input_tokens": None}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def stream(sent):
    text = "".join(
        f"event: {it['type']}\ndata: {json.dumps(it, ensure_ascii=False)}\n\n" for it in sent
    )
    return Reply(text.encode(), headers={"content-type": "text/event-stream"})


def response(*items, incomplete=None, **part):
    """An answer of the Responses API."""
    head = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    output = [
        head | {"content": [{"type": "output_text", "text": it, "annotations": []} | part]}
        if isinstance(it, str)
        else it
        for it in items
    ]
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return Reply(
        {"id": "resp_1", "object": "response", "created_at": 1.0, "model": "m-1", "error": None}
        | {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        | {"status": "incomplete" if incomplete else "completed", "output": output, "usage": usage}
        | {"incomplete_details": incomplete and {"reason": incomplete}}
    )


def as_chat(call):
    """The same call with `messages`, so that `prompt` and `case` read it in any API."""
    return Call(
        call.number, call.path, call.headers, {"messages": call.body.get("input")} | call.body
    )


def right(call):
    """The right answer to an advisory, in the API that was called."""
    form = {"completions": chat, "responses": response, "messages": message}
    return form[call.path.rpartition("/")[2]](triage(as_chat(call)))


class Vendor:
    """A `Server`'s `reply` with both vendors' batch APIs.

    `model` answers each request, in a batch or not; in a batch, None lets the request expire.
    """

    def __init__(self):
        self.model, self.ends, self.page_size = right, True, 100
        self.files, self.batches, self.live = {}, {}, []

    @property
    def submitted(self):
        """The keys of each batch."""
        return [list(batch["calls"]) for batch in self.batches.values()]

    def __call__(self, call):
        reply = self._route(call)
        if isinstance(reply, dict):
            reply = Reply(reply)
        if reply:
            reply.headers.setdefault("content-type", "application/json")
        return reply

    def _route(self, call):
        address = urlsplit(call.path)
        path = address.path.removeprefix("/v1")
        if path == "/files":
            return self._upload(call)
        if found := re.fullmatch(r"/files/(.+)/content", path):
            return Reply(self.files[found[1]])
        found = re.fullmatch(r"(/messages)?/batches(?:/(\w+))?(/results)?", path)
        if not found:
            self.live.append(call)
            return self.model(call)
        shown = self._anthropic if found[1] else self._openai
        if found[2] and found[2] not in self.batches:
            return error(404, "No such batch")
        if found[3]:
            return Reply(self._anthropic_results(self.batches[found[2]]))
        if found[2]:
            return shown(self.batches[found[2]], call, self.ends)
        if call.body:
            return shown(self._create(call.body), call, False)
        names, query = list(reversed(self.batches)), parse_qs(address.query)
        for after in query.get("after_id" if found[1] else "after", ()):
            names = names[names.index(after) + 1 :]
        page = names[: self.page_size]
        return {
            "data": [shown(self.batches[name], call, self.ends) for name in page],
            "has_more": len(names) > len(page),
            "last_id": page[-1] if page else None,
        }

    def _upload(self, call):
        head = f"content-type: {call.headers['content-type']}\r\n\r\n".encode()
        form = {
            part.get_param("name", header="content-disposition"): part
            for part in email.message_from_bytes(head + call.body["upload"]).get_payload()
        }
        name, file = f"file-{len(self.files)}", form["file"]
        if form["purpose"].get_payload() != "batch" or not file.get_filename().endswith(".jsonl"):
            return error(400, "Invalid file for a batch")
        self.files[name] = file.get_payload(decode=True)
        about = {"id": name, "object": "file", "purpose": "batch", "status": "processed"}
        return about | {"bytes": len(self.files[name]), "created_at": 1, "filename": "in.jsonl"}

    def _create(self, order):
        if "requests" in order:
            asked = [(it["custom_id"], "/v1/messages", it["params"]) for it in order["requests"]]
        else:
            lines = map(json.loads, self.files[order["input_file_id"]].splitlines())
            asked = [(it["custom_id"], it["url"], it["body"]) for it in lines]
            assert {url for _, url, _ in asked} == {order["endpoint"]}
        calls = {key: Call(n, url, {}, body) for n, (key, url, body) in enumerate(asked)}
        assert len(calls) == len(asked) and not any("stream" in it.body for it in calls.values())
        batch = {"id": f"batch_{len(self.batches)}", "time": time.time(), "order": order}
        # In reverse, since results come in no order.
        replies = {key: self.model(calls[key]) for key in reversed(calls)}
        self.batches[batch["id"]] = batch = batch | {"calls": calls, "replies": replies}
        return batch

    def _openai(self, batch, call, ended):
        shown = batch["order"] | {"id": batch["id"], "object": "batch", "errors": None}
        shown |= {"created_at": int(batch["time"]), "status": "in_progress"}
        if not ended:
            return shown
        files = {}
        for key, reply in batch["replies"].items():
            line = {"id": "req_1", "custom_id": key, "response": None, "error": None}
            if reply:
                line["response"] = {"status_code": reply.status, "body": reply.body}
            else:
                line["error"] = {"code": "batch_expired", "message": "The window expired."}
            kind = "output" if reply and reply.status == 200 else "error"
            files.setdefault(kind, []).append(line)
        for kind, lines in files.items():
            shown[f"{kind}_file_id"] = name = f"file-{kind}-{batch['id']}"
            self.files[name] = _jsonl(lines)
        return shown | {"status": "completed" if all(batch["replies"].values()) else "expired"}

    def _anthropic(self, batch, call, ended):
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        for reply in batch["replies"].values():
            counts[_outcome(reply)["type"] if ended else "processing"] += 1
        created = datetime.fromtimestamp(batch["time"], UTC).isoformat().replace("+00:00", "Z")
        results = f"http://{call.headers['host']}/v1/messages/batches/{batch['id']}/results"
        return {
            "id": batch["id"],
            "type": "message_batch",
            "created_at": created,
            "expires_at": created,
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "results_url": results if ended else None,
        }

    def _anthropic_results(self, batch):
        replies = batch["replies"].items()
        return _jsonl({"custom_id": key, "result": _outcome(reply)} for key, reply in replies)


def _outcome(reply):
    if reply is None:
        return {"type": "expired"}
    if reply.status == 200:
        return {"type": "succeeded", "message": reply.body}
    kind = "invalid_request_error" if reply.status == 400 else "api_error"
    cause = {"type": kind, "message": reply.body["error"]["message"]}
    return {"type": "errored", "error": {"type": "error", "error": cause}}


def _jsonl(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()
