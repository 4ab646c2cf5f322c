"""Runs the Autotools build for pip, and puts what it installs inside the package."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PREFIX = "usr/local"
ADVICE = "`tools/setup packages` installs what the build needs; tools/packages.txt lists it"


def run(folder: Path, *command: str | Path) -> None:
    try:
        subprocess.run(command, cwd=folder, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise SystemExit(f"vramsim: {error}\n{ADVICE}") from None


class AutotoolsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("vramsim bundles what it compiles, so install it without -e")
        self.work = Path(tempfile.mkdtemp())
        source = Path(self.root)
        if not (source / "configure").exists():
            run(source, "autoreconf", "--install")
        flags = os.environ.get("CONFIGURE_FLAGS", "").split()
        run(self.work, source / "configure", f"--libdir=/{PREFIX}/lib", *flags)
        jobs = len(os.sched_getaffinity(0))
        run(self.work, "make", f"--jobs={jobs}", "install-strip", f"DESTDIR={self.work}/root")

        installed = self.work / "root" / PREFIX
        for part in ("bin", "include", "libexec", "lib/libvramsim.so"):
            path = (installed / part).resolve()  # a wheel holds no links
            build_data["force_include"][str(path)] = f"vramsim/_install/{part}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{os.uname().machine}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.work)
