"""What vramsim.deploy refuses. tests/deploy runs the policies."""

import os
import subprocess
import sys

import pytest

STAND_IN = os.path.join(os.environ["SOURCE_DIR"], "tests/deploy/stand-in")
DRIVER = os.path.join(os.environ["BUILD_DIR"], "tools/virtual-driver")


@pytest.mark.parametrize(
    ("policy", "variables", "reason"),
    [
        ("paged", {"TORCH_STARTED": "1"}, "has started CUDA already"),
        ("paged", {"TORCH_VERSION": "2.4.0"}, "not 2.4.0"),
        ("offline", {}, "must know every request beforehand"),
        ("paged", {}, "no lib/libc10_cuda.so"),
    ],
)
def test_refusal(policy, variables, reason):
    path = f"{STAND_IN}:{os.environ['PYTHONPATH']}"
    ended = subprocess.run(
        [sys.executable, "-c", f"import vramsim; vramsim.deploy({policy!r})"],
        env={**os.environ, **variables, "PYTHONPATH": path, "LD_LIBRARY_PATH": DRIVER},
        capture_output=True,
        text=True,
    )
    assert f"vramsim.Error: cannot deploy {policy}: " in ended.stderr
    assert reason in ended.stderr
