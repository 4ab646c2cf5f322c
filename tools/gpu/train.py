"""A training script to record: a graph network on batches of changing size. train.py [STEPS]

It knows nothing of vramsim. It prints what PyTorch counted, and the time of its steps, as JSON.
"""

import json
import random
import sys
import time

import torch
from torch import nn

WIDTH = 384
WARM_UP_STEPS = 3


class MessagePassing(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.message = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.SiLU())
        self.update = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.LayerNorm(WIDTH))

    def forward(self, nodes: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        messages = self.message(torch.cat([nodes[edges[0]], nodes[edges[1]]], 1))
        received = torch.zeros_like(nodes).index_add(0, edges[1], messages.float())
        return nodes + self.update(torch.cat([nodes, received], 1))


def loss_on_batch(layers: nn.ModuleList, node_count: int) -> torch.Tensor:
    nodes = torch.rand(node_count, WIDTH, device="cuda")
    edges = torch.randint(node_count, (2, node_count * random.randint(3, 9)), device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        for layer in layers:
            nodes = layer(nodes, edges)
    return nodes.square().mean()


def main() -> None:
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    random.seed(1)
    layers = nn.ModuleList(MessagePassing() for _ in range(8)).cuda()
    optimizer = torch.optim.AdamW(layers.parameters())
    start = 0.0
    for step in range(steps):
        if step == WARM_UP_STEPS:
            torch.cuda.synchronize()
            start = time.perf_counter()
        loss_on_batch(layers, random.randint(1000, 10000)).backward()
        optimizer.step()
        optimizer.zero_grad()
        if step % 25 == 24:
            torch.cuda.empty_cache()
            with torch.no_grad():
                loss_on_batch(layers, 16000)
    torch.cuda.synchronize()
    counted = {
        "peak_reserved": torch.cuda.max_memory_reserved(),
        "peak_requested": torch.cuda.memory_stats().get("requested_bytes.all.peak"),
        "allocations": torch.cuda.memory_stats().get("allocation.all.allocated"),
        "seconds": round(time.perf_counter() - start, 4),
    }
    print(json.dumps(counted))


if __name__ == "__main__":
    main()
