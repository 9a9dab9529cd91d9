"""Steps that read the sources."""

import subprocess
from pathlib import Path

from checks.runner import Job
from checks.step import Step

# It needs the header of Aeron's C client, which only those who have built that client have.
UNBUILT = {"bench/stock_client.c"}
PYTHON_TOOLS = ["ruff==0.17.8", "mypy==2.5.0"]


def project_files() -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, text=True).splitlines()
    return [name for name in names if Path(name).is_file()]


def scripts(suffix: str, interpreters: tuple[bytes, ...]) -> list[str]:
    def is_script(name: str) -> bool:
        line = Path(name).read_bytes().partition(b"\n")[0]
        return name.endswith(suffix) or (line.startswith(b"#!") and line.endswith(interpreters))

    return [name for name in project_files() if is_script(name)]


def clang_format(step: Step) -> None:
    files = step.select(name for name in project_files() if name.endswith((".c", ".h")))
    step.runner.run(Job("clang-format", ["clang-format", "--dry-run", "--Werror", *files]))


def clang_tidy(step: Step) -> None:
    """One job for each folder. Headers are checked through the files that include them."""
    database = step.builds.configure("asan")
    folders: dict[Path, list[str]] = {}
    sources = [name for name in project_files() if name.endswith(".c") and name not in UNBUILT]
    for name in step.select(sources):
        folders.setdefault(Path(name).parent, []).append(name)
    command = ["clang-tidy", "--quiet", "-p", str(database), "--extra-arg=-fno-caret-diagnostics"]
    step.runner.run_all(
        Job(f"tidy {folder}", [*command, *files], background=True, timeout_s=1200)
        for folder, files in folders.items()
    )


def layers(step: Step) -> None:
    step.runner.run(Job("layers", ["scripts/check-layers"]))


def shellcheck(step: Step) -> None:
    files = step.select(scripts(".bash", (b"/sh", b"bash")))
    step.runner.run(Job("shellcheck", ["shellcheck", "--external-sources", *files]))


def python(step: Step) -> None:
    """Debian 12 has no ruff, so both tools live in a virtual environment under the build folder."""
    tools = step.builds.folder / "python/bin"
    if not (tools / "mypy").exists():
        step.runner.prepare(Job("make venv", ["python3", "-m", "venv", tools.parent]))
        step.runner.prepare(Job("install linters", [tools / "pip", "install", *PYTHON_TOOLS]))
    files = step.select(scripts(".py", (b"python3",)))
    step.runner.run_all(
        [
            Job("ruff check", [tools / "ruff", "check", *files]),
            Job("ruff format", [tools / "ruff", "format", "--diff", *files]),
            Job("mypy", [tools / "mypy", "--strict", "--scripts-are-modules", *files]),
        ]
    )
