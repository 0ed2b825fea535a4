"""Real scanners at pinned versions, in .live/bin/, for live tests and recordings.

python scripts/local_scanners.py            install all that are missing
python scripts/local_scanners.py NAME...    install only these
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).resolve().parents[1] / ".live"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(folder: Path, *words: str | Path) -> str:
    scratch = str(folder / "scratch")
    # The installers would otherwise leave caches in the user's home.
    private = ("TMPDIR", "XDG_CACHE_HOME", "MAMBA_ROOT_PREFIX", "CONDA_PKGS_DIRS")
    env = os.environ | dict.fromkeys(private, scratch)
    return subprocess.check_output(words, cwd=scratch, env=env, text=True)


def pypi(folder: Path, package: str) -> None:
    run(folder, sys.executable, "-m", "venv", folder / "usr")
    options = ("--no-cache-dir", "--disable-pip-version-check")
    run(folder, folder / "usr/bin/python", "-m", "pip", "install", "--quiet", *options, package)


def conda(folder: Path, package: str) -> None:
    options = ("--yes", "--override-channels", "--channel", "conda-forge")
    # micromamba lists every environment it makes in a file under HOME.
    home = f"HOME={folder / 'scratch'}"
    run(folder, "env", home, "micromamba", "create", *options, "--prefix", folder / "usr", package)


def npm(folder: Path, package: str) -> None:
    """solc, behind the shim that lets slither call npm's build of it."""
    options = ("--no-audit", "--no-fund", "--loglevel=error", "--cache", folder / "scratch")
    run(folder, "npm", "install", "--prefix", folder / "usr", *options, package)
    (folder / "usr/bin").mkdir()
    shutil.copy(HOME.parent / "data/systems/contest/slither/solc-shim.js", folder / "usr/bin/solc")
    (folder / "usr/bin/solc").chmod(0o755)


def debian(folder: Path, package: str) -> None:
    suite, pin = package.split("/")
    targets = run(folder, "apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirror = next((uri for uri in targets.split() if uri.rstrip("/").endswith("/debian")), None)
    if mirror is None:
        raise OSError("apt's sources name no Debian mirror")
    state = folder / "scratch"
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {suite} main\n")
    (state / "apt.conf").write_text(
        f'Dir::State "{state}"; Dir::Cache "{state}"; Acquire::Languages "none";\n'
        f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "/dev/null";\n'
        # The system's update hooks refresh caches outside the private state.
        "#clear APT::Update;\n"
    )
    apt = ("apt-get", "--config-file", state / "apt.conf")
    run(folder, *apt, "update", "--error-on=any")
    run(folder, *apt, "download", pin)
    run(folder, "dpkg", "-x", *state.glob("*.deb"), folder)
    # A build for a later Debian may need a later libc.
    program = folder / "usr/bin" / pin.split("=")[0]
    subprocess.run([program, "--help"], check=True, capture_output=True)


SCANNERS = {
    "gitleaks": (debian, "trixie/gitleaks=8.16.0-*"),
    # Only Debian's unstable suite has it, and that keeps no old version to pin.
    "trufflehog": (debian, "sid/trufflehog"),
    "trivy": (conda, "trivy==0.70.0"),
    "osv-scanner": (conda, "osv-scanner==2.2.2"),
    "actionlint": (conda, "actionlint"),
    "slither": (pypi, "slither-analyzer==0.11.6"),
    "solc": (npm, "solc@0.8.39"),
    "checkov": (pypi, "checkov==3.4.5"),
    "semgrep": (pypi, "semgrep==1.190.0"),
    "bandit": (pypi, "bandit[sarif]==1.9.4"),
}


def install(name: str) -> None:
    fetch, package = SCANNERS[name]
    link, folder = HOME / "bin" / name, HOME / "scanners" / name
    stamp = folder / "installed"
    if link.exists() and stamp.exists() and stamp.read_text() == package:
        return
    print(f"installing {package}", flush=True)
    link.unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "scratch").mkdir(parents=True)
    fetch(folder, package)
    shutil.rmtree(folder / "scratch")
    stamp.write_text(package)
    # The link comes last, so that an interrupted install never looks complete.
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(Path("../scanners", name, "usr/bin", name))


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= SCANNERS.keys():
        sys.exit(f"{__doc__}\nNames: {', '.join(SCANNERS)}")
    failures = []
    for name in sys.argv[1:] or SCANNERS:
        try:
            install(name)
        except (OSError, subprocess.CalledProcessError) as error:
            failures.append(f"{name} is not installed: {error}")
    sys.exit("\n".join(failures) or None)
