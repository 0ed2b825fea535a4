"""A chat server that answers after the milliseconds in its path: POST /200/v1/chat/completions."""

import asyncio
import json
import re
import sys

from aiohttp import web

calls = 0


async def chat(request):
    global calls
    calls += 1
    body = await request.text()
    found = re.search(r"(pkg\d+) is rated (\w+)", body)
    answer = json.dumps({"package": found[1], "severity": found[2], "action": "patch"})
    await asyncio.sleep(int(request.match_info["delay"]) / 1000)
    message = {"role": "assistant", "content": answer}
    return web.json_response(
        {
            **{"id": "1", "object": "chat.completion", "created": 1, "model": "m"},
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 300, "completion_tokens": 20, "total_tokens": 320},
        }
    )


async def count(request):
    return web.json_response(calls)


app = web.Application()
app.add_routes([web.post("/{delay}/v1/chat/completions", chat), web.get("/calls", count)])
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), backlog=4096, print=None, access_log=None)
