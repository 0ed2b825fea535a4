"""OpenAI's and Anthropic's batch APIs. What was submitted, and when, is kept in `runner`."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol
from urllib.parse import quote

from secgauge.providers.http import Client
from secgauge.providers.messages import Json, Request


@dataclass(frozen=True)
class Batch:
    id: str
    created: float
    """Seconds since 1970, by the vendor's clock."""
    size: int
    has_ended: bool
    result_paths: tuple[str, ...]
    input_file: str | None = None
    problem: str = "it expired or was cancelled"
    """Why a request of an ended batch has no result."""


Result = tuple[str, int, Json]
"""A request's key, and the status and body that an ordinary call would have got."""


class BatchApi(ABC):
    path: str
    _cursor: str
    """The query parameter that asks for the next page of a list."""

    def __init__(self, client: Client, body: Callable[[Request], Json], endpoint: str) -> None:
        """`body` and `endpoint` are those of an ordinary call."""
        self.client, self.body, self._endpoint = client, body, endpoint

    async def upload(self, bodies: Mapping[str, Json]) -> str | None:
        """Do what comes before `create` and costs nothing. Gives the input file's id, if any."""
        return None

    @abstractmethod
    async def create(self, bodies: Mapping[str, Json], input_file: str | None) -> Batch:
        """Submit these bodies, by key. This is the step that is paid for."""

    async def get(self, batch_id: str) -> Batch:
        return self._batch(await self.client.call(f"{self.path}/{quote(batch_id, safe='')}"))

    async def since(self, time: float) -> AsyncIterator[Batch]:
        """The account's batches that were created after this time, newest first."""
        query = "limit=100"
        while True:
            page = await self.client.call(f"{self.path}?{query}")
            for batch in map(self._batch, page["data"]):
                if batch.created < time:
                    return
                yield batch
            if not (page.get("has_more") and page["data"]):
                return
            query = f"limit=100&{self._cursor}={quote(page['data'][-1]['id'], safe='')}"

    async def results(self, batch: Batch) -> list[Result]:
        """The requests that were answered or refused, in any order."""
        results: list[Result] = []
        for path in batch.result_paths:
            lines = (await self.client.download(path)).split("\n")
            results += (it for line in lines if line.strip() for it in self._result(line))
        return results

    @abstractmethod
    def _batch(self, listed: Json) -> Batch: ...

    @abstractmethod
    def _result(self, line: str) -> Iterator[Result]: ...


class BatchProvider(Protocol):
    """What a provider adds if its settings are `Batchable`."""

    def batches(self, settings: Any) -> AbstractAsyncContextManager[BatchApi]: ...


class OpenAIBatches(BatchApi):
    path, _cursor = "/batches", "after"

    async def upload(self, bodies: Mapping[str, Json]) -> str:
        call = {"method": "POST", "url": f"/v1{self._endpoint}"}
        lines = (json.dumps({"custom_id": key, **call, "body": it}) for key, it in bodies.items())
        content = "".join(f"{line}\n" for line in lines).encode()
        form = {"purpose": (None, b"batch"), "file": ("secgauge.jsonl", content)}
        return str((await self.client.call("/files", form=form))["id"])

    async def create(self, bodies: Mapping[str, Json], input_file: str | None) -> Batch:
        order = {"endpoint": f"/v1{self._endpoint}", "completion_window": "24h"}
        return self._batch(await self.client.call(self.path, order | {"input_file_id": input_file}))

    def _batch(self, listed: Json) -> Batch:
        files = filter(None, (listed.get("output_file_id"), listed.get("error_file_id")))
        errors = (listed.get("errors") or {}).get("data") or [{}]
        return Batch(
            listed["id"],
            listed["created_at"],
            (listed.get("request_counts") or {}).get("total", 0),
            listed["status"] in ("completed", "failed", "expired", "cancelled"),
            tuple(f"/files/{quote(file, safe='')}/content" for file in files),
            listed["input_file_id"],
            errors[0].get("message") or f"it ended as {listed['status']}",
        )

    def _result(self, line: str) -> Iterator[Result]:
        entry = json.loads(line)
        if response := entry.get("response"):
            yield entry["custom_id"], response["status_code"], response["body"]


class AnthropicBatches(BatchApi):
    path, _cursor = "/v1/messages/batches", "after_id"
    _STATUS = {
        "invalid_request_error": 400,
        "authentication_error": 401,
        "billing_error": 402,
        "permission_error": 403,
        "not_found_error": 404,
        "request_too_large": 413,
    }

    async def create(self, bodies: Mapping[str, Json], input_file: str | None) -> Batch:
        requests = [
            {"custom_id": key, "params": {k: v for k, v in body.items() if k != "stream"}}
            for key, body in bodies.items()
        ]
        return self._batch(await self.client.call(self.path, {"requests": requests}))

    def _batch(self, listed: Json) -> Batch:
        return Batch(
            listed["id"],
            datetime.fromisoformat(listed["created_at"]).timestamp(),
            sum(listed["request_counts"].values()),
            listed["processing_status"] == "ended",
            # Not `results_url`, so that the key goes to no address but `base_url`.
            (f"{self.path}/{quote(listed['id'], safe='')}/results",),
        )

    def _result(self, line: str) -> Iterator[Result]:
        entry = json.loads(line)
        result = entry["result"]
        if result["type"] == "succeeded":
            yield entry["custom_id"], 200, result["message"]
        elif result["type"] == "errored":
            error = result["error"]
            yield entry["custom_id"], self._STATUS.get(error["error"]["type"], 500), error
