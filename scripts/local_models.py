"""SmolLM2 on real Ollama and llama-server, on loopback, for live tests and recordings.

python scripts/local_models.py install                  fetch the servers and models into .live/
python scripts/local_models.py [OPTIONS] COMMAND...     run COMMAND while a server is up
"""

import argparse
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

# Ollama refuses weights that it reaches through a link.
HOME = (Path(__file__).resolve().parents[1] / ".live").resolve()
MODEL = "smollm2-135m-instruct"
TOOL_MODEL = "smollm2-360m-instruct"
"""The smallest that calls tools."""
REPOSITORIES = {MODEL: "SmolLM2-135M-Instruct", TOOL_MODEL: "SmolLM2-360M-Instruct"}
CONTEXT = 2048
PACKAGES = {"ollama": "ollama=0.24.0=cpu*", "llama-server": "llama.cpp=9222=cpu*"}
WEIGHTS_URL = "https://huggingface.co/HuggingFaceTB/{}/resolve/main"
WEIGHTS = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
# Ollama does not take the chat template from the weights.
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
OLLAMA_TOOLS = Path(__file__).with_name("smollm2_ollama.tmpl")
# With the template in the weights, llama-server drops a request's tools and says nothing.
LLAMA_TOOLS = Path(__file__).with_name("smollm2_llama.jinja")
MANIFEST = "store/manifests/*/library/{}/latest"


def program(name: str) -> str:
    return str(HOME / name / "bin" / name)


def install(model: str) -> None:
    for name, package in PACKAGES.items():
        if not Path(program(name)).exists():
            if not shutil.which("micromamba"):
                sys.exit(f"{name} comes from conda-forge: install micromamba, then run this again")
            create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            subprocess.run([*create, "--prefix", str(HOME / name), package], check=True)
    if not any(HOME.glob(MANIFEST.format(model))):
        _fetch(model)


def _fetch(model: str) -> None:
    folder = HOME / "weights"
    folder.mkdir(exist_ok=True)
    for name in WEIGHTS:
        source = f"{WEIGHTS_URL.format(REPOSITORIES[model])}/{name}"
        reply = httpx.get(source, follow_redirects=True, timeout=300)
        (folder / name).write_bytes(reply.raise_for_status().content)
    template = OLLAMA_TOOLS.read_text() if model == TOOL_MODEL else TEMPLATE
    lines = ["FROM ./weights", f'TEMPLATE """{template}"""', 'PARAMETER stop "<|im_end|>"']
    options = []
    if model == TOOL_MODEL:
        # Threads that wait for each other crawl on a busy machine.
        lines.append("PARAMETER num_thread 1")
        options = ["--quantize", "q8_0"]
    recipe = HOME / "Modelfile"
    recipe.write_text("\n".join(lines) + "\n")
    with ollama() as url:
        create = [program("ollama"), "create", model, "-f", str(recipe), *options]
        subprocess.run(create, env=_ollama_environment(url), check=True, capture_output=True)
    shutil.rmtree(folder)


def _gguf(model: str) -> Path:
    """The file that Ollama made of the weights."""
    layers = json.loads(next(HOME.glob(MANIFEST.format(model))).read_text())["layers"]
    blob = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    return HOME / "store/blobs" / blob.replace(":", "-")


def _ollama_environment(url: str) -> dict[str, str]:
    return os.environ | {
        "HOME": str(HOME),
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(HOME / "store"),
        "OLLAMA_NO_CLOUD": "1",
    }


def _free_port(port: int) -> int:
    """Fails if the port is taken, so that no request goes to somebody else's server."""
    with socket.create_server(("127.0.0.1", port)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _serving(words: list[str], ready: str, env: dict[str, str] | None = None) -> Iterator[None]:
    log = HOME / f"{Path(words[0]).name}.log"
    with log.open("wb") as file:
        server = subprocess.Popen(words, env=env, stdout=file, stderr=file, start_new_session=True)
    try:
        deadline = time.monotonic() + 120
        while True:
            with suppress(httpx.TransportError):
                if httpx.get(ready, trust_env=False).is_success:
                    break
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"{words[0]} did not start; see {log}")
            time.sleep(0.2)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def ollama(port: int = 0, slots: int = 1) -> Iterator[str]:
    url = f"http://127.0.0.1:{_free_port(port)}"
    environment = _ollama_environment(url) | {"OLLAMA_NUM_PARALLEL": str(slots)}
    with _serving([program("ollama"), "serve"], url, environment):
        yield url


@contextmanager
def llama_server(port: int = 0, slots: int = 1, model: str = MODEL) -> Iterator[str]:
    port = _free_port(port)
    words = [program("llama-server"), "--alias", model, "--host", "127.0.0.1", "--port", str(port)]
    words += ["--ctx-size", str(CONTEXT * slots), "--parallel", str(slots), "--offline", "--no-ui"]
    words += ["--model", str(_gguf(model))]
    if model == TOOL_MODEL:
        words += ["--chat-template-file", str(LLAMA_TOOLS)]
    with _serving(words, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--model", choices=REPOSITORIES, default=MODEL)
    parser.add_argument("--ollama", action="store_true", help="in place of llama-server")
    parser.add_argument("--port", type=int, default=18080)
    parser.add_argument("--slots", type=int, default=1, help="requests that are served at once")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("give a command, or `install`")
    if options.command == ["install"]:
        for model in REPOSITORIES:
            install(model)
        return 0
    install(options.model)
    place = options.port, options.slots
    with ollama(*place) if options.ollama else llama_server(*place, options.model):
        return subprocess.run(options.command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
