"""The variants in which the tree is built, each in a folder of its own."""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from checks.runner import CPUS, Job, Runner

BUILD_TIMEOUT_S = 1200
OPTIMISED = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS_RELEASE=-O2 -g1"]
QUICK = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O1 -g1"]
SANITIZED = [*QUICK, "-DSKUA_SANITIZE=address,undefined"]
VARIANTS = {
    "plain": [*OPTIMISED, "-DCMAKE_INSTALL_PREFIX=/usr"],
    "asan": SANITIZED,
    "tsan": [*QUICK, "-DSKUA_SANITIZE=thread"],
    "fuzz": [*SANITIZED, "-DSKUA_FUZZ=ON", "-DSKUA_PROGRAMS=OFF", "-DCMAKE_C_COMPILER=clang"],
    "arm": [*QUICK, "-DSKUA_PROGRAMS=OFF", "--toolchain", "cmake/aarch64.cmake"],
}


class Builds:
    def __init__(self, folder: Path, runner: Runner) -> None:
        self.folder = folder
        self._runner = runner
        self._configured: set[str] = set()
        self._locks: dict[str, threading.RLock] = defaultdict(threading.RLock)
        # Builds take turns, so that the first one's tests can start while the others compile.
        self._compiler = threading.Lock()

    def configure(self, variant: str) -> Path:
        folder = self.folder / variant
        with self._locks[variant]:
            if variant not in self._configured:
                options = ["-DSKUA_TESTS=ON", "-DSKUA_WERROR=ON", *VARIANTS[variant]]
                if variant == "arm":
                    options += self._cmocka_for_arm()
                command = ["cmake", "-S", ".", "-B", str(folder), "-G", "Ninja", *options]
                self._runner.prepare(Job(f"configure {variant}", command))
                self._configured.add(variant)
        return folder

    def make(self, variant: str, targets: Sequence[str] = ("all",)) -> Path:
        with self._locks[variant]:
            folder = self.configure(variant)
            command = ["ninja", "-C", str(folder), "--quiet", "-k0", f"-j{CPUS}", *targets]
            # Most tests wait for the plain build, so it goes ahead of everything.
            if variant == "plain":
                self._runner.prepare(Job("build plain", command, timeout_s=BUILD_TIMEOUT_S))
                return folder
            with self._compiler:
                self._runner.prepare(Job(f"build {variant}", command, True, BUILD_TIMEOUT_S))
        return folder

    def path_with_promtool(self) -> str:
        """Debian's promtool comes in one package with the server, which must not be started."""
        root = self.folder / "prometheus"
        with self._locks["promtool"]:
            path = f"{os.environ['PATH']}:/usr/sbin:/sbin:{root}/usr/bin"
            if not shutil.which("promtool", path=path):
                command = ["scripts/unpack-debs", str(root), "native", "prometheus"]
                self._runner.prepare(Job("fetch promtool", command))
        return path

    def _cmocka_for_arm(self) -> list[str]:
        root = self.folder / "arm64-packages"
        libraries = root / "usr/lib/aarch64-linux-gnu"
        if not (libraries / "libcmocka.so").exists():
            command = ["scripts/unpack-debs", str(root), "arm64", "libcmocka0", "libcmocka-dev"]
            self._runner.prepare(Job("fetch cmocka for arm64", command))
        return [
            f"-DCMAKE_C_FLAGS=-isystem {root}/usr/include",
            f"-DCMAKE_EXE_LINKER_FLAGS=-L{libraries} -Wl,-rpath,{libraries}",
        ]
