"""The parts of PyTorch that the recorder touches, over a cache with one segment for each block.

For requests that are multiples of 2 MiB from 10 MiB up, and are reused only at the same size, that
is just what the real allocator does.
"""

import collections
import sys
import time
from types import SimpleNamespace

__version__ = "2.9.1+cu130"
MIB = 1 << 20
TOTAL = 1024 * MIB
OUTSIDE = 124 * MIB

history = None
queued, observers, segments = [], [], []
counts = collections.Counter()
settings = {"started": False, "fraction": 1.0, "next_address": 0x7F0000000000, "stacks": True}


class OutOfMemoryError(RuntimeError):
    pass


def log(action, size, **rest):
    caller = sys._getframe()
    while caller.f_back and caller.f_globals["__name__"] in ("torch", "vramsim_recorder"):
        caller = caller.f_back
    frame = {"filename": caller.f_code.co_filename, "line": caller.f_lineno, "name": "main"}
    if history is not None:
        # A coarse clock, so that no order can be read from the times.
        entry = {"action": action, "size": size, "stream": 0, "time_us": int(time.time()) * 10**6}
        history.append({**entry, "frames": [frame] if settings["stacks"] else [], **rest})


def reserved():
    return sum(segment.size for segment in segments)


def release_cache():
    for segment in [segment for segment in segments if not segment.in_use]:
        segments.remove(segment)
        log("segment_free", segment.size, addr=segment.address)


def grow(size):
    room = min(TOTAL - OUTSIDE, settings["fraction"] * TOTAL)
    if reserved() + size > room:
        release_cache()
    if reserved() + size > room:
        counts["ooms"] += 1
        log("oom", size, device_free=TOTAL - OUTSIDE - reserved())
        for observer in observers:
            observer(0, size, TOTAL, 0)
        raise OutOfMemoryError
    settings["next_address"] -= size
    segments.append(SimpleNamespace(address=settings["next_address"], size=size, in_use=False))
    log("segment_alloc", size, addr=segments[-1].address)
    return segments[-1]


def allocate(mib):
    if not settings["started"]:
        settings["started"] = True
        for call in queued:
            call()
    cached = [segment for segment in segments if segment.size == mib * MIB and not segment.in_use]
    block = cached[0] if cached else grow(mib * MIB)
    block.in_use = True
    counts["allocated"] += 1
    log("alloc", block.size, addr=block.address)
    return block


def free(block):
    block.in_use = False
    counts["freed"] += 1
    log("free_requested", block.size, addr=block.address)
    log("free_completed", block.size, addr=block.address)


def record_history(enabled, context, max_entries):
    global history
    history = collections.deque(maxlen=max_entries) if enabled else None
    settings["stacks"] = context is not None


def describe(segment):
    state = "active_allocated" if segment.in_use else "inactive"
    block = {"address": segment.address, "size": segment.size, "requested_size": segment.size}
    return {
        "device": 0,
        "address": segment.address,
        "total_size": segment.size,
        "stream": 0,
        "segment_type": "large",
        "blocks": [{**block, "state": state}],
    }


def nested_stats(gpu):
    mine = counts if gpu == 0 else collections.Counter()
    blocks = {"allocated": mine["allocated"], "freed": mine["freed"]}
    return {"allocation": {"all": blocks}, "num_ooms": mine["ooms"]}


_C = SimpleNamespace(
    _cuda_attach_out_of_memory_observer=observers.append,
    _cuda_emptyCache=release_cache,
    _cuda_getDeviceCount=lambda: 2,
    _cuda_record_memory_history=record_history,
    _cuda_resetAccumulatedMemoryStats=lambda gpu: counts.clear(),
    _cuda_setMemoryFraction=lambda fraction, gpu: settings.update(fraction=fraction),
)

cuda = SimpleNamespace(
    _lazy_call=queued.append,
    empty_cache=lambda: _C._cuda_emptyCache(),
    get_allocator_backend=lambda: settings.get("backend", "native"),
    get_device_properties=lambda gpu: SimpleNamespace(name="Fake GPU", total_memory=TOTAL),
    mem_get_info=lambda gpu: (TOTAL - OUTSIDE - reserved(), TOTAL),
    memory_stats=lambda gpu: {"reserved_bytes.all.current": reserved(), "max_split_size": -1},
    memory_stats_as_nested_dict=nested_stats,
    reset_accumulated_memory_stats=lambda: _C._cuda_resetAccumulatedMemoryStats(0),
    set_per_process_memory_fraction=lambda fraction: _C._cuda_setMemoryFraction(fraction, 0),
    memory=SimpleNamespace(
        _record_memory_history=lambda enabled="all", context="all", stacks="all", max_entries=1: (
            _C._cuda_record_memory_history(enabled, context, max_entries)
        ),
        _snapshot=lambda: {
            "segments": [describe(segment) for segment in segments],
            "device_traces": [list(history or ()), []],
        },
    ),
)
