"""Steps that put Skua beside other people's programs."""

from pathlib import Path

from checks.runner import Job
from checks.step import Step


def interop(step: Step) -> None:
    sources = sorted(Path("tests/interop/java").glob("*Test.java"))
    suites = step.select(path.stem for path in sources)
    build = step.builds.configure("plain")
    script = "tests/interop/run"
    step.runner.prepare(Job("compile interop", [script, "--compile", build], timeout_s=900))
    step.builds.make("plain", ["skuad", "interop_peer"])
    step.runner.run_all(Job(f"interop {suite}", [script, build, suite]) for suite in suites)


def install(step: Step) -> None:
    build = step.builds.make("plain", ["skuad", "skua", "skua_static", "skua_shared"])
    step.runner.run(Job("install", ["tests/install/run", build], timeout_s=900))
