"""The parts of PyTorch that the recorder touches, over a cache with one segment for each block.

For requests that are multiples of 2 MiB from 10 MiB up, and are reused only at the same size, that
is just what the real allocator does.
"""

import collections
import os
import pickle
import sys
import time
from types import SimpleNamespace

__version__ = "2.9.1+cu130"
MIB = 1 << 20
TOTAL = 1024 * MIB
OUTSIDE = 124 * MIB

uint8 = None
version = SimpleNamespace(hip=None)

history = collections.deque()
options = SimpleNamespace(enabled=False, context=None, max_entries=1, skip_actions=())
queued, observers, segments = [], [], []
counts = collections.Counter()
settings = {"started": False, "fraction": 1.0, "next_address": 0x7F0000000000, "rejects": False}


class OutOfMemoryError(RuntimeError):
    pass


def log(action, size, **rest):
    if not options.enabled or action in options.skip_actions:
        return
    caller = sys._getframe()
    while caller.f_back and caller.f_globals["__name__"].startswith(("torch", "vramsim_recorder")):
        caller = caller.f_back
    # A coarse clock, so that no order can be read from the times.
    entry = {"action": action, "size": size, "stream": 0, "time_us": int(time.time()) * 10**6}
    if options.context in ("alloc", "all") and action != "snapshot":
        entry["frames"] = [
            {"filename": caller.f_code.co_filename, "line": caller.f_lineno, "name": "main"}
        ]
    history.append({**entry, **rest})
    if len(history) > options.max_entries:
        history.popleft()


def reserved():
    return sum(segment.size for segment in segments)


def release_cache():
    for segment in [segment for segment in segments if not segment.in_use]:
        segments.remove(segment)
        counts["device_free"] += 1
        log("segment_free", segment.size, addr=segment.address)


def grow(size):
    if settings["rejects"] and reserved() + size > TOTAL:
        counts["rejections"] += 1
        raise OutOfMemoryError(
            "CUDA out of memory. Allocation was preemptively rejected because it would exceed "
            f"per_process_memory_fraction limit. Requested size: {size / 2**30:.2f} GiB"
        )
    room = min(TOTAL - OUTSIDE, settings["fraction"] * TOTAL)
    if reserved() + size > room:
        release_cache()
        counts["retries"] += 1
    if reserved() + size > room:
        counts["ooms"] += 1
        log("oom", size, device_free=TOTAL - OUTSIDE - reserved())
        for observer in observers:
            observer(0, size, TOTAL, 0)
        raise OutOfMemoryError("CUDA out of memory.")
    settings["next_address"] -= size
    segments.append(SimpleNamespace(address=settings["next_address"], size=size, in_use=False))
    counts["device_alloc"] += 1
    log("segment_alloc", size, addr=segments[-1].address)
    return segments[-1]


def start():
    if not settings["started"]:
        settings["started"] = True
        for call in queued:
            call()


def allocate(mib):
    start()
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


class Tensor:
    def __init__(self, block):
        self.block = block

    def __del__(self):
        if sys is not None and not sys.is_finalizing():
            free(self.block)


def empty(size, dtype, device):
    return Tensor(allocate(size // MIB))


class MemPool:
    made = 0

    def __init__(self, allocator=None, use_on_oom=False, no_split=False):
        start()
        MemPool.made += 1
        self.id = (0, MemPool.made)


def set_history(enabled, context, stacks, max_entries, clear, compiled, annotations, skip_actions):
    if enabled not in (None, "state", "all"):
        raise RuntimeError("expected state to be 'state', 'all', or None")
    # As in PyTorch 2.1, where every call clears it.
    if not enabled or clear or settings.get("always_clears"):
        history.clear()
    options.enabled, options.context = bool(enabled), context
    options.max_entries = max_entries if enabled == "all" else 1
    options.skip_actions = skip_actions


def set_history_legacy(enabled, of_blocks, max_entries, of_entries, has_cpp, *rest):
    context = "alloc" if of_entries else "state" if of_blocks else None
    set_history("all" if enabled else None, context, "python", max_entries, *rest)


def record_memory_history(
    enabled="all",
    context="all",
    stacks="all",
    max_entries=sys.maxsize,
    clear_history=False,
    skip_actions=(),
    trace_alloc_max_entries=1,
):
    rest = (clear_history, False, False, skip_actions)
    if isinstance(enabled, bool):
        _C._cuda_record_memory_history_legacy(
            enabled, True, trace_alloc_max_entries, False, False, *rest
        )
    else:
        _C._cuda_record_memory_history(enabled, context, stacks, max_entries, *rest)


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


def take_snapshot(pool):
    entries = [dict(entry) for entry in history]
    log("snapshot", 0, addr=0)
    return {"segments": [describe(segment) for segment in segments], "device_traces": [entries, []]}


def dump_snapshot(path):
    with open(path, "wb") as file:
        pickle.dump(cuda.memory._snapshot(), file)


def nested_stats(gpu):
    mine = counts if gpu == 0 else collections.Counter()
    blocks = {"all": {"allocated": mine["allocated"], "freed": mine["freed"]}}
    return {
        "allocation": blocks,
        "active": blocks,
        "num_ooms": mine["ooms"],
        "num_alloc_retries": mine["retries"],
        "num_device_alloc": mine["device_alloc"],
        "num_device_free": mine["device_free"],
        "num_oom_rejections": mine["rejections"],
    }


_C = SimpleNamespace(
    _cuda_attach_out_of_memory_observer=observers.append,
    _cuda_emptyCache=release_cache,
    _cuda_getDeviceCount=lambda: 2,
    _cuda_isHistoryEnabled=lambda: options.enabled,
    _cuda_memorySnapshot=take_snapshot,
    _cuda_memoryStats=nested_stats,
    _cuda_record_memory_history=set_history,
    _cuda_record_memory_history_legacy=set_history_legacy,
    _cuda_resetAccumulatedMemoryStats=lambda gpu: counts.clear(),
    _cuda_setMemoryFraction=lambda fraction, gpu: settings.update(fraction=fraction),
)

cuda = SimpleNamespace(
    MemPool=MemPool,
    OutOfMemoryError=OutOfMemoryError,
    _lazy_call=queued.append,
    current_device=lambda: 0,
    current_stream=lambda gpu: SimpleNamespace(cuda_stream=0),
    empty_cache=lambda: _C._cuda_emptyCache(),
    init=start,
    is_available=lambda: "NO_GPU" not in os.environ,
    get_allocator_backend=lambda: settings.get("backend", "native"),
    get_device_properties=lambda gpu: SimpleNamespace(name="Fake GPU", total_memory=TOTAL),
    mem_get_info=lambda gpu: (TOTAL - OUTSIDE - reserved(), TOTAL),
    memory_stats=lambda gpu: {"reserved_bytes.all.current": reserved(), "max_split_size": -1},
    reset_accumulated_memory_stats=lambda: _C._cuda_resetAccumulatedMemoryStats(0),
    set_per_process_memory_fraction=lambda fraction: _C._cuda_setMemoryFraction(fraction, 0),
    memory=SimpleNamespace(
        _dump_snapshot=dump_snapshot,
        _record_memory_history=record_memory_history,
        _snapshot=lambda: _C._cuda_memorySnapshot(None),
    ),
)
