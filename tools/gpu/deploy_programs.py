"""Training programs for deploy_trial.py. They know nothing of vramsim.

    deploy_programs.py NAME

It starts CUDA at the first line of its input, a JSON object: `limit` is a memory fraction in bytes,
and `room` all that it leaves free of the card. Each further line is a number of steps to run, and
is answered with a line of JSON.
"""

from __future__ import annotations

import ctypes
import json
import os
import random
import sys
import time
from typing import Any, Callable

import torch
from torch import nn

Step = Callable[[], torch.Tensor]
WORDS = 16384


class LanguageModel(nn.Sequential):
    def __init__(self, width: int, depth: int) -> None:
        layers = [
            nn.TransformerEncoderLayer(width, width // 64, 4 * width, 0.1, batch_first=True)
            for _ in range(depth)
        ]
        super().__init__(nn.Embedding(WORDS, width), *layers, nn.Linear(width, WORDS))


def training(model: nn.Module, **options: Any) -> Callable[..., torch.Tensor]:
    optimizer = torch.optim.AdamW(model.cuda().parameters(), 1e-4, **options)

    def step(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            loss = nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets.flatten())
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def random_words(batch: int, length: int) -> torch.Tensor:
    return torch.randint(WORDS, (batch, length), device="cuda")


def small_transformer() -> Step:
    """Its kernels are short, so the host sets the pace and the allocator's own time shows."""
    train = training(LanguageModel(256, 12))
    return lambda: train(random_words(8, 128), random_words(8, 128))


def changing_lengths() -> Step:
    train = training(LanguageModel(1024, 12))

    def step() -> torch.Tensor:
        length = random.randint(100, 1000)
        return train(random_words(12, length), random_words(12, length))

    return step


def streams() -> Step:
    """A convolutional network, whose next batch is copied and prepared on a second stream."""
    layers: list[nn.Module] = []
    for inputs, outputs in (3, 64), (64, 128), (128, 256), (256, 512), (512, 512):
        layers += nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()
    train = training(nn.Sequential(*layers, nn.Flatten(), nn.Linear(512 * 7 * 7, 1000)))
    pictures = torch.randint(256, (4, 256, 3, 224, 224), dtype=torch.uint8).pin_memory()
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()

    def fetch() -> torch.Tensor:
        with torch.cuda.stream(side):
            return random.choice(pictures).to("cuda", non_blocking=True).float() / 255 - 0.5

    ahead = [fetch()]

    def step() -> torch.Tensor:
        main.wait_stream(side)
        batch = ahead.pop()
        batch.record_stream(main)
        ahead.append(fetch())
        return train(batch, torch.randint(1000, (256,), device="cuda"))

    return step


def graph() -> Step:
    """A whole training step as a CUDA graph, with an ordinary evaluation between replays."""
    model = LanguageModel(512, 8)
    train = training(model, capturable=True)
    words, side = random_words(16, 256), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            train(words, words)
    model.zero_grad()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        loss = train(words, words)

    def step(owner_of_the_optimizer: object = train) -> torch.Tensor:
        """The graph goes on using the optimizer's tensors, so they must not be freed."""
        words.copy_(random_words(16, 256))
        captured.replay()
        with torch.no_grad():
            return loss + model(random_words(4, 256)).mean()

    return step


def leave_free(room: int) -> None:
    size = ctypes.c_size_t(torch.cuda.mem_get_info()[0] - room)
    if ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), size):
        raise SystemExit("cannot fill the card")


def start(name: str, memory: dict[str, int]) -> tuple[Step, int]:
    """Also gives the bytes that were free before the program's first tensor."""
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(1)
    random.seed(1)
    total = torch.cuda.mem_get_info()[1]
    if "limit" in memory:
        torch.cuda.set_per_process_memory_fraction((memory["limit"] + 1024) / total)
    if "room" in memory:
        leave_free(memory["room"])
    free = torch.cuda.mem_get_info()[0]
    return PROGRAMS[name](), free


def run(step: Step, count: int, first_free: int) -> dict[str, Any]:
    torch.cuda.synchronize()
    began = time.perf_counter()
    losses = [step().item().hex() for _ in range(count)]
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "losses": losses,
        "peak_reserved": torch.cuda.max_memory_reserved(),
        "retries": torch.cuda.memory_stats()["num_alloc_retries"],
        "outside": first_free - torch.cuda.mem_get_info()[0] - torch.cuda.memory_reserved(),
    }


PROGRAMS = {each.__name__: each for each in (small_transformer, changing_lengths, streams, graph)}

if __name__ == "__main__":
    try:
        program, free_at_start = start(sys.argv[1], json.loads(input()))
        for line in sys.stdin:
            print(json.dumps(run(program, int(line), free_at_start)), flush=True)
    except torch.OutOfMemoryError as error:
        print(json.dumps({"error": str(error)}), flush=True)
