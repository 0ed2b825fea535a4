"""How to run each known scanner: offline, with telemetry and secret verification off."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ANY_FAMILY = "*"

# Made up, and in pieces so that this file is no finding itself.
_TOKEN = 'token = "' + "gh" + "p_Zq8Rk3LmX7vT" + "n2WbYc5HdJ9s" + 'Fp4GaE6uNo1i"\n'
_ROOT = "FROM debian:12\nUSER root\n"
_WRITE_ALL = (
    "name: a\non: push\npermissions: write-all\n"
    "jobs:\n  a:\n    runs-on: ubuntu-24.04\n    steps:\n      - run: make\n"
)


@dataclass(frozen=True)
class Recipe:
    """A scanner's commands run in the batch's folder, and {output} is a file beside it."""

    commands: Mapping[str, str]
    """By family."""
    install: str = ""
    report: str = "sarif"
    """The parser of its report, which is {output} if a command names that, else what it prints."""
    exit_codes: tuple[int, ...] = (0,)
    no_input_code: int | None = None
    """Its exit code when no file was one that it reads."""
    version: str | None = "--version"
    """None where builds report no usable version, so that the binary's hash stands for one."""
    config: str | None = None
    """The option that takes the user's configuration."""
    canaries: Mapping[str, str] = field(default_factory=dict)
    """By family, a text that it must flag. Under a file name where it does not, it is blind."""
    reads: str | None = None
    """A pattern for the paths that its log says it read. Any other was skipped."""
    checks_every_file: tuple[str, ...] = ()
    """The families in which its default rules pass or fail on each file that it can parse."""
    skips: str | None = None
    fails: str | None = None
    """A pattern for a line of its log that makes the whole scan void, whatever its exit code."""
    environment: Mapping[str, str] = field(default_factory=dict)
    database_folders: tuple[str, ...] = ()
    """The folders in {scratch} where it looks for the user's `database`."""


_CHECKOV = (
    "--skip-download --skip-results-upload -d . -o json -o sarif "
    "--output-file-path console,{output} --framework"
)
_TRIVY = "--skip-version-check --disable-telemetry --cache-dir {scratch}/cache -f sarif -o {output}"

PRESETS = {
    "bandit": Recipe(
        {ANY_FAMILY: "-q -r . -f sarif -o {output}"},
        "pip install 'bandit[sarif]'",
        exit_codes=(0, 1),
        config="--configfile",
        canaries={ANY_FAMILY: "import os\nos.system(input())\n"},
    ),
    "checkov": Recipe(
        {
            "secrets": f"{_CHECKOV} secrets --enable-secret-scan-all-files --soft-fail",
            "dockerfile": f"{_CHECKOV} dockerfile --soft-fail",
            "actions": f"{_CHECKOV} github_actions --soft-fail",
        },
        "pipx install checkov",
        report="checkov",
        config="--config-file",
        checks_every_file=("actions",),
        canaries={"secrets": _TOKEN, "dockerfile": _ROOT, "actions": _WRITE_ALL},
        environment={"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true"},
    ),
    "detect-secrets": Recipe(
        {"secrets": "scan --no-verify --all-files ."},
        "pip install detect-secrets",
        report="detect-secrets",
        canaries={"secrets": _TOKEN},
    ),
    "gitleaks": Recipe(
        # Its exit code for findings is otherwise that of a failure.
        {
            "secrets": "detect --no-git --source . --redact --no-banner "
            "--exit-code 0 -f sarif -r {output}"
        },
        "brew install gitleaks, or apt install gitleaks",
        version=None,
        config="--config",
        canaries={"secrets": _TOKEN},
    ),
    "osv-scanner": Recipe(
        # Call analysis builds the project, which fetches its dependencies.
        {
            "dependencies": "scan source --offline --no-resolve --no-call-analysis go "
            "--no-ignore -r -f sarif ."
        },
        "conda install -c conda-forge osv-scanner",
        exit_codes=(0, 1),
        no_input_code=128,
        reads=r"Scanned (.+) file and found",
        fails=r"could not load db for .+? ecosystem",
        environment={
            "OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": "{scratch}",
            "OSV_SCALIBR_LOCAL_DB_CACHE_DIRECTORY": "{scratch}",
        },
        # Version 2.5 renamed the variable and the folder.
        database_folders=("osv-scanner", "osv-scalibr"),
    ),
    "semgrep": Recipe(
        {
            ANY_FAMILY: "scan --metrics=off --disable-version-check --no-git-ignore --oss-only "
            "--no-rewrite-rule-ids --json --sarif-output {output} ."
        },
        "pipx install semgrep",
        report="semgrep",
        version="--version --disable-version-check",
        config="--config",
    ),
    "trivy": Recipe(
        {
            "secrets": f"fs --scanners secret --offline-scan --skip-db-update {_TRIVY} .",
            "dockerfile": f"config --skip-check-update {_TRIVY} .",
        },
        "conda install -c conda-forge trivy",
        version=None,
        canaries={"secrets": _TOKEN, "dockerfile": _ROOT},
        skips=r'Failed to parse file\s+file_path="(.+?)"',
    ),
    "trufflehog": Recipe(
        {"secrets": "filesystem . --no-verification --no-update --json"},
        "brew install trufflehog",
        report="trufflehog",
        version=None,
        canaries={"secrets": _TOKEN},
    ),
    "zizmor": Recipe(
        {"actions": "--offline --no-config --no-progress --color never --format sarif ."},
        "pip install zizmor",
        no_input_code=3,
        reads=r"completed (.+)",
    ),
}
