"""Writes a probe script to standard output: seeded random requests, or those of a snapshot."""

import argparse
import math
import pickle
import random
from collections.abc import Iterator
from pathlib import Path


def random_steps(
    seed: int,
    count: int,
    largest: int,
    live_limit: int,
    streams: int = 1,
    trims: float = 0,
) -> Iterator[str]:
    """Sizes are spread evenly over the powers of two, and recur, so that ties arise."""
    chance = random.Random(seed)
    live: list[tuple[int, int]] = []
    sizes: list[int] = []
    for key in range(count):
        while live and chance.random() < len(live) / (2 * live_limit):
            freed, stream = live.pop(chance.randrange(len(live)))
            if chance.random() < 0.1:
                stream = chance.randrange(streams)
            yield f"f {freed} 0 {stream}"
        if chance.random() < trims:
            yield "t 0 0 0"
        if sizes and chance.random() < 0.4:
            size = chance.choice(sizes[-20:])
        else:
            smallest = 1 if chance.random() < 0.3 else largest / 128
            size = int(2 ** chance.uniform(math.log2(smallest), math.log2(largest)))
        sizes.append(size)
        live.append((key, chance.randrange(streams)))
        yield f"a {key} {size} {live[-1][1]}"


def snapshot_steps(path: Path) -> Iterator[str]:
    """Reading a pickle runs the code in it, so give this only snapshots of your own."""
    entries = pickle.loads(path.read_bytes())["device_traces"][0]
    streams = {0: 0}
    live: dict[int, int] = {}
    previous = ""
    for key, entry in enumerate(entries):
        stream = streams.setdefault(entry["stream"], len(streams))
        if entry["action"] == "alloc":
            live[entry["addr"]] = key
            yield f"a {key} {entry['size']} {stream}"
        elif entry["action"] == "free_completed":
            yield f"f {live.pop(entry['addr'])} 0 {stream}"
        elif entry["action"] == "segment_free" and previous != "segment_free":
            yield "t 0 0 0"
        previous = entry["action"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("policy")
    parser.add_argument("--capacity", type=int, default=0)
    parser.add_argument("--snapshot", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="allocations")
    parser.add_argument("--largest", type=int, default=256 << 20, help="bytes")
    parser.add_argument("--live", type=int, default=30, help="typical number of live blocks")
    parser.add_argument("--streams", type=int, default=1)
    parser.add_argument("--trims", type=float, default=0, help="chance of a trim per allocation")
    parser.add_argument("--busy", type=int, default=0, help="GPU cycles that stream 0 first spins")
    args = parser.parse_args()
    print("case", args.name, args.policy, args.capacity)
    if args.busy:
        print("k 0", args.busy, 0)
    if args.snapshot:
        steps = snapshot_steps(args.snapshot)
    else:
        steps = random_steps(
            args.seed, args.count, args.largest, args.live, args.streams, args.trims
        )
    print("\n".join(steps))


if __name__ == "__main__":
    main()
