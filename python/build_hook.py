"""What pip runs to build the package: a check of the system's packages, and then `make python`."""

import os
import re
import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Make(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sysconfig.get_platform().split("-")[0] != "linux":
            raise SystemExit("exner runs only on Linux; use a container, or on Windows WSL")
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        # Under `make -j`, that make's job slots do not reach this one.
        os.environ["MAKEFLAGS"] = re.sub(r"--jobserver\S*", "", os.environ.get("MAKEFLAGS", ""))
        for command in (["bash", "scripts/quickstart", "check"], ["make", "-s", jobs, "python"]):
            if subprocess.run(command, cwd=self.root).returncode != 0:
                raise SystemExit("exner cannot be built; the cause is above")
        # The binding is ctypes, so one wheel serves every Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
