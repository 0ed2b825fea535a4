"""One HTML file that needs no network. Its script builds the page, and sets only text."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("elements.js", "charts.js", "browser.js", "page.js")


def _data(name: str, value: object) -> str:
    # No text can end the element, since it holds no <.
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>'


def page(boards: Sequence[Mapping[str, Any]], cases: Sequence[Mapping[str, Any] | None]) -> str:
    script = "".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    shown = [
        {k: v for k, v in each.items() if k not in ("markdown", "settings")} for each in boards
    ]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            "<title>secgauge report</title>",
            f"<style>{(_ASSETS / 'style.css').read_text('utf-8')}</style>",
            "<body><noscript>This page needs JavaScript. report.md has its tables.</noscript>",
            _data("boards", shown),
            *(_data(f"cases-{number}", each) for number, each in enumerate(cases)),
            f"<script>{script}</script></body></html>\n",
        ]
    )
