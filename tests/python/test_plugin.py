"""Runs pytest on a small suite, with fake-torch/ or with PyTorch on a GPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import vramsim

SUITE = """import os, pytest, torch
def tensor(mib): return torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
kept = []

@pytest.mark.no_gpu_leaks
def test_leaking():
    kept.append(torch.empty(20 << 20, dtype=torch.uint8, device="cuda"))

@pytest.mark.no_gpu_leaks
@pytest.mark.gpu_memory_limit("70MiB")
def test_sound():
    cycle = [tensor(30), tensor(40)]
    cycle.append(cycle)

@pytest.mark.gpu_memory_limit("69MiB")
def test_hungry():
    pair = tensor(30), torch.empty(40 << 20, dtype=torch.uint8, device="cuda")

@pytest.mark.gpu_memory_limit("plenty")
def test_mistyped():
    pass

@pytest.mark.no_gpu_leaks
def test_broken():
    left = tensor(20)
    raise ValueError("its own fault")

def test_unmarked(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tensor(int(os.environ.get("SIZE", 50)))
"""


def run_suite(*flags, **variables):
    Path("test_suite.py").write_text(SUITE)
    plugin = (
        ["-p", "vramsim.pytest_plugin"] if "PYTEST_DISABLE_PLUGIN_AUTOLOAD" in os.environ else []
    )
    words = [sys.executable, "-m", "pytest", *plugin, "-vrs", "--strict-markers", *flags]
    output = subprocess.run(words, capture_output=True, text=True, env={**os.environ, **variables})
    return dict(re.findall(r"::test_(\w+) ([A-Z]+)", output.stdout)), output.stdout


def test_markers_fail_the_tests_at_fault_and_name_the_lines():
    outcomes, output = run_suite()
    assert [name for name in outcomes if outcomes[name] == "PASSED"] == ["sound", "unmarked"]
    assert list(outcomes.values()).count("FAILED") == 4
    assert re.search(
        r"20 MiB of tensors on GPU 0 outlived the test:\n +20 MiB .*suite.py:7 ", output
    )
    assert re.search(r"held 70 MiB on GPU 0; the limit is 69 MiB:\n +40 MiB .*suite.py:17 ", output)
    assert "plenty" in output and "ValueError: its own fault" in output
    assert output.count("outlived") == 1


def test_without_a_gpu_marked_tests_skip():
    deselect = ["-k", "not unmarked", "--vramsim-label", "none"]
    outcomes, output = run_suite(*deselect, NO_GPU="1", CUDA_VISIBLE_DEVICES="")
    assert list(outcomes.values()) == ["SKIPPED"] * 5
    assert "cannot check GPU memory: PyTorch finds no GPU" in output
    assert "stored no recording" in output


def test_labels_can_be_compared():
    for label, size in ("old", "50"), ("new", "80"):
        run_suite("--vramsim-label", label, SIZE=size)
    verdicts = {pair.workload: pair.verdict for pair in vramsim.compare("old", "new").pairs}
    assert verdicts["test_suite.py::test_unmarked"] == "regression"
    assert verdicts["test_suite.py::test_sound"] == "unchanged"
