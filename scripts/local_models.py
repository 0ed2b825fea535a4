"""SmolLM2 on real Ollama and llama-server, on loopback, for live tests and recordings.

python scripts/local_models.py install       fetch the servers and the model into .live/
python scripts/local_models.py COMMAND...    run COMMAND while llama-server is on port 18080
"""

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

HOME = Path(__file__).resolve().parents[1] / ".live"
MODEL = "smollm2-135m-instruct"
CONTEXT = 2048
PACKAGES = {"ollama": "ollama=0.24.0=cpu*", "llama-server": "llama.cpp=9222=cpu*"}
WEIGHTS_URL = "https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main"
WEIGHTS = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
# Ollama does not take the chat template from the weights.
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
MANIFEST = f"store/manifests/*/library/{MODEL}/latest"


def program(name: str) -> str:
    return str(HOME / name / "bin" / name)


def install() -> None:
    for name, package in PACKAGES.items():
        if not Path(program(name)).exists():
            if not shutil.which("micromamba"):
                sys.exit(f"{name} comes from conda-forge: install micromamba, then run this again")
            create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
            subprocess.run([*create, "--prefix", str(HOME / name), package], check=True)
    if any(HOME.glob(MANIFEST)):
        return
    folder = HOME / "weights"
    folder.mkdir(exist_ok=True)
    for name in WEIGHTS:
        reply = httpx.get(f"{WEIGHTS_URL}/{name}", follow_redirects=True, timeout=300)
        (folder / name).write_bytes(reply.raise_for_status().content)
    recipe = HOME / "Modelfile"
    recipe.write_text(f'FROM ./weights\nTEMPLATE """{TEMPLATE}"""\nPARAMETER stop "<|im_end|>"\n')
    with ollama() as url:
        create = [program("ollama"), "create", MODEL, "-f", str(recipe)]
        subprocess.run(create, env=_ollama_environment(url), check=True, capture_output=True)
    shutil.rmtree(folder)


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
def ollama() -> Iterator[str]:
    url = f"http://127.0.0.1:{_free_port(0)}"
    with _serving([program("ollama"), "serve"], url, _ollama_environment(url)):
        yield url


@contextmanager
def llama_server(port: int = 0) -> Iterator[str]:
    """Serves the GGUF file that Ollama made of the weights."""
    layers = json.loads(next(HOME.glob(MANIFEST)).read_text())["layers"]
    blob = next(layer["digest"] for layer in layers if layer["mediaType"].endswith(".model"))
    port = _free_port(port)
    words = [program("llama-server"), "--model", str(HOME / "store/blobs" / blob.replace(":", "-"))]
    words += ["--alias", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    words += ["--ctx-size", str(CONTEXT), "--parallel", "1", "--offline", "--no-ui"]
    with _serving(words, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install()
    if sys.argv[1:] != ["install"]:
        with llama_server(18080):
            sys.exit(subprocess.run(sys.argv[1:], check=False).returncode)
