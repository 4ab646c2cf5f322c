"""Simulated snapshots, read by Python's pickle and walked the way PyTorch's viewer walks them."""

import pickle

from harness import MIB, check, finish, replay, vramsim


def undo(snapshot):
    """Undoes the entries from the final state. Returns the peak of reserved bytes, and those at the
    start. Fails if a block is freed twice, or memory is released with a block still in it."""
    reserved = peak = sum(segment["total_size"] for segment in snapshot["segments"])
    blocks = {
        block["address"]
        for segment in snapshot["segments"]
        for block in segment["blocks"]
        if block["state"] != "inactive"
    }
    for entry in reversed(snapshot["device_traces"][0]):
        action, address = entry["action"], entry.get("addr")
        if action.startswith("segment"):
            assert not any(address <= block < address + entry["size"] for block in blocks), entry
            reserved += entry["size"] * (1 if action in ("segment_free", "segment_unmap") else -1)
            peak = max(peak, reserved)
        elif action == "alloc":
            blocks.remove(address)
        elif action != "oom":
            assert (address in blocks) == (action == "free_requested"), entry
            blocks.add(address)
    return peak, reserved


SCENARIO = b"""
alloc a 30MiB site=net.py:3:load
alloc b 1000 stream=7
free a pending=7
alloc c 40MiB
complete a
alloc d 50MiB
"""
written = vramsim(SCENARIO, "convert", "-", "-", "-p", "torch", "--capacity", "64MiB")
snapshot = pickle.loads(written)
entries = snapshot["device_traces"][0]
check(
    "a flush completes the pending free, and the run ends out of memory",
    [(entry["action"], entry["size"], entry["stream"]) for entry in entries],
    [
        ("segment_alloc", 30 * MIB, 0),
        ("alloc", 30 * MIB, 0),
        ("segment_alloc", 2 * MIB, 7),
        ("alloc", 1000, 7),
        ("free_requested", 30 * MIB, 0),
        ("free_completed", 30 * MIB, 0),
        ("segment_free", 30 * MIB, 0),
        ("segment_alloc", 40 * MIB, 0),
        ("alloc", 40 * MIB, 0),
        ("oom", 50 * MIB, 0),
    ],
)
check("stacks are kept", entries[1]["frames"], [{"name": "load", "filename": "net.py", "line": 3}])
check("the failure says what was left", entries[-1]["device_free"], 22 * MIB)
small = next(segment for segment in snapshot["segments"] if segment["segment_type"] == "small")
check(
    "blocks fill their segment",
    [(block["size"], block["requested_size"], block["state"]) for block in small["blocks"]],
    [(1024, 1000, "active_allocated"), (2 * MIB - 1024, 0, "inactive")],
)
check("it admits to being simulated", b"simulated" in vramsim(written, "info", "-"), True)

PREFETCH = b"""
alloc weights 100MiB
repeat 40 as step
  alloc batch 9MiB+{step}*700KiB stream=7
  alloc index 300+{step}*1000 stream=7
  alloc hidden 64MiB+{step}*3MiB
  free batch pending=0
  free index
  alloc gradient 33MiB
  complete batch
  free hidden
  free gradient
end
empty_cache
"""
for policy in ("torch@2.11", "torch,expandable_segments:True", "cuda-malloc", "cuda-async", "bfc"):
    written = vramsim(PREFETCH, "convert", "-", "-", "-p", policy)
    run = replay(PREFETCH, policy)
    peak = run["peak_reserved"]
    # A cudaMalloc is a segment of the size asked for, while reserved bytes count whole pages.
    in_segments = run["peak_active"] if policy == "cuda-malloc" else peak
    check(f"{policy}: the entries undo to nothing", undo(pickle.loads(written)), (in_segments, 0))
    again = replay(written)
    check(f"{policy}: the snapshot replays to its own peak", again["peak_reserved"], peak)

finish()
