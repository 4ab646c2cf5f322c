"""What recording costs train.py for each step and each entry, as JSON.

One process takes turns with each kind of stack and with no recorder, so that drift affects all
alike.
"""

from __future__ import annotations

import json
import pickle
import random
import statistics
import sys
import time
from pathlib import Path

import torch
from torch import nn
from train import MessagePassing, loss_on_batch

# Not on PYTHONPATH, where its sitecustomize would start a second recorder.
sys.path.append(str(Path(__file__).parents[1] / "record/python"))
from vramsim_recorder.recorder import Recorder  # noqa: E402

ROUNDS = 5
STEPS = 20
SMALL_STEPS = 30  # of a graph so small that the GPU never holds the CPU up

layers = nn.ModuleList(MessagePassing() for _ in range(8)).cuda()
optimizer = torch.optim.AdamW(layers.parameters())


def seconds_per_step(steps: int, nodes: tuple[int, int]) -> float:
    random.seed(1)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        loss_on_batch(layers, random.randint(*nodes)).backward()
        optimizer.step()
        optimizer.zero_grad()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps


def time_steps() -> dict[str, float]:
    return {
        "step_ms": seconds_per_step(STEPS, (1000, 10000)) * 1e3,
        "small_step_ms": seconds_per_step(SMALL_STEPS, (50, 50)) * 1e3,
    }


def time_recorded_steps(stacks: str, writes: bool) -> dict[str, float]:
    recorder = Recorder(torch, stacks)
    recorder.start()
    figures = time_steps()
    if writes:
        start = time.perf_counter()
        snapshot = recorder.snapshot()
        assert snapshot
        size = len(pickle.dumps(snapshot, protocol=4))
        entries = len(snapshot["device_traces"][0])
        figures["write_us_per_entry"] = (time.perf_counter() - start) / entries * 1e6
        figures["file_bytes_per_entry"] = size / entries
        figures["entries_per_step"] = entries / (STEPS + SMALL_STEPS)
    recorder.stop()
    return figures


def main() -> None:
    time_steps()
    rounds: dict[str, list[dict[str, float]]] = {"off": [], "none": [], "python": [], "all": []}
    for number in range(ROUNDS):
        for stacks, taken in rounds.items():
            is_last = number == ROUNDS - 1
            taken.append(time_steps() if stacks == "off" else time_recorded_steps(stacks, is_last))
    medians = {
        stacks: {key: statistics.median(r[key] for r in taken if key in r) for key in taken[-1]}
        for stacks, taken in rounds.items()
    }
    for figures in medians.values():
        if "entries_per_step" in figures:
            added_ms = figures["small_step_ms"] - medians["off"]["small_step_ms"]
            figures["us_per_entry"] = added_ms * 1e3 / figures["entries_per_step"]
    print(json.dumps(medians))


main()
