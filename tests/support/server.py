"""A loopback model server whose replies each test scripts."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    number: int
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        content = self.body["messages"][-1]["content"]
        return content if isinstance(content, str) else content[0]["text"]

    @property
    def case(self):
        return int(re.search(r"pkg(\d+)", self.prompt)[1])


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def chat(text, finish="stop", **message):
    choice = {"message": {"role": "assistant", "content": text} | message, "finish_reason": finish}
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return Reply({"model": "m-1", "choices": [choice], "usage": usage})


def error(status, message="no", code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"error": {"message": message, "code": code}}, status, headers)


def triage(call, **changes):
    """The right answer to one of support.files' advisories."""
    found = re.search(r"(pkg\d+), class (\w+)", call.prompt)
    package, severity = found.groups() if found else ("none", "low")
    return json.dumps({"package": package, "severity": severity, "action": "patch"} | changes)


def right(call):
    return chat(triage(call))


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = right
        self.calls = []
        self.in_flight = self.peak = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def take(self):
        """The calls since the last time."""
        calls, self.calls = self.calls, []
        return calls

    def handle_error(self, request, client_address):
        """Tests kill their clients."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        is_upload = self.headers.get_content_maintype() == "multipart"
        body = {"upload": sent} if is_upload else json.loads(sent or "{}")
        with server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            server.calls.append(call := Call(len(server.calls), self.path, headers, body))
            server.in_flight += 1
            server.peak = max(server.peak, server.in_flight)
        try:
            reply = server.reply(call)
        finally:
            with server.lock:
                server.in_flight -= 1
        if reply is None:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in ({"content-length": len(content)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
