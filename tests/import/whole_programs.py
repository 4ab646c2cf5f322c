"""What libraries do behind a program's back: graph-tree restores, cuDNN's trials and flushes."""

import json
import pickle

from harness import (
    MIB,
    as_text,
    check,
    counters,
    entries,
    finish,
    info,
    recording,
    replay,
    vramsim,
    with_entries,
    without,
)

FIGURES = ("peak_reserved", "peak_allocated", "peak_requested", "peak_inactive_split")
CALLS = ("device_allocs", "device_frees", "retries")


def with_stacks_of_requests(snapshot, is_flush=lambda entry: True):
    """As context="alloc" writes it: a free, or the program's release, repeats an earlier stack."""
    requested, made, changed = {}, {}, []
    for entry in entries(snapshot):
        action, address, frames = entry["action"], entry.get("addr"), entry.get("frames", [])
        if action == "alloc":
            requested[address] = frames
        elif action == "segment_alloc":
            made[address] = frames
        elif action.startswith("free_"):
            frames = requested[address]
        elif action in ("segment_free", "segment_unmap") and is_flush(entry):
            frames = made[address] if action == "segment_free" else []
        changed.append({**entry, "frames": frames})
    return with_entries(snapshot, changed)


def forms(name):
    snapshot = without(recording(f"programs/{name}"), "vramsim")
    yield name, snapshot
    yield f"{name} at context=alloc", with_stacks_of_requests(snapshot)
    yield f"{name} without stacks", without(snapshot, "frames")


def test_counters(name):
    truth = counters(f"programs/{name}")
    for form, snapshot in forms(name):
        found = replay(snapshot)
        check(
            f"{form}: every address and counter is PyTorch's",
            [found[key] for key in ("fidelity", *FIGURES, *CALLS)],
            ["exact", *(truth[key] for key in (*FIGURES, *CALLS))],
        )
        check(f"{form}: no pressure is invented", info(snapshot)["gpus"][0]["capacity_range"], None)


def test_recorder(name):
    """Files of `vramsim record`, whose frees repeat the stacks of their requests."""
    truth, found = counters(f"programs/{name}"), replay(recording(f"programs/{name}"))
    check(
        f"{name}: every address and counter is PyTorch's",
        [found[key] for key in ("fidelity", *FIGURES, *CALLS)],
        ["exact", *(truth[key] for key in (*FIGURES, *CALLS))],
    )


def test_halved_trials():
    """Under its limit, three trials failed, and one workspace of a plan that was then dropped."""
    lines = as_text(recording("programs/cudnn-tight.cap700")).splitlines()
    optional = ["optional" in line for line in lines if line.startswith("fail")]
    check("failed trials are optional", optional, [True, False, True, True])


def test_prediction(name):
    found = replay(recording(f"programs/{name}"), "torch@2.11,expandable_segments:True")
    truth = counters(f"programs/{name}.expandable")
    check(f"{name} predicts its expandable run", found["peak_reserved"], truth["peak_reserved"])


def test_restore_under_another_layout():
    """Best fit would put `b` at the pool's base, and leave no room there for `c`."""
    trace = b"""enter graph
        alloc all 60MiB address=0x100000000
        free all
        alloc a 40MiB address=0x100000000
        alloc b 20MiB address=0x102800000
        free a
        free b
        alloc gap 40MiB address=0x100000000 gap
        alloc b 20MiB address=0x102800000 restored
        free gap
        alloc c 40MiB
    """
    lines = vramsim(trace, "convert", "-", "-").decode()
    check("modes survive a conversion", [lines.count(w) for w in (" gap", " restored")], [1, 1])
    snapshot = pickle.loads(
        vramsim(
            trace, "convert", "-", "-", "--to", "snapshot", "-p", "torch,expandable_segments:True"
        )
    )
    blocks = [(b["size"] // MIB, b["state"]) for b in snapshot["segments"][0]["blocks"]]
    check(
        "a restored block returns to its place",
        blocks,
        [(40, "active_allocated"), (20, "active_allocated")],
    )


def scenario(*steps):
    """A snapshot of (action, address, size, function) in MiB."""
    made = [
        {
            "action": action,
            "addr": (1 << 40) + at * MIB,
            "size": size * MIB,
            "device_free": 0,
            "frames": [{"filename": "net.py", "line": 1, "name": function}],
        }
        for action, at, size, function in steps
    ]
    return {"segments": [], "device_traces": [made], "allocator_settings": {"max_split_size": -1}}


def tensor(address, size, made_in, freed_in=None):
    return [
        ("segment_alloc", address, size, made_in),
        ("alloc", address, size, made_in),
        ("free_requested", address, size, freed_in or made_in),
        ("free_completed", address, size, freed_in or made_in),
    ]


def test_trial_workspace():
    before = [*tensor(0, 30, "load", "drop"), ("segment_free", 0, 30, "empty_cache")]
    trial = [("oom", 0, 800, "convolve"), *tensor(0, 400, "convolve")]
    winner = [*tensor(0, 100, "convolve"), ("segment_free", 0, 100, "empty_cache")]
    by_cudnn = scenario(*before, *trial, ("segment_free", 0, 400, "convolve"), *winner)
    optional = [line.split()[:3] for line in as_text(by_cudnn).splitlines() if "optional" in line]
    check(
        "the trial and the failure that it halves are optional",
        optional,
        [["fail", "800MiB", "stack=s2"], ["alloc", "b0", "400MiB"]],
    )
    tight = vramsim(
        by_cudnn,
        "replay",
        "-",
        "-p",
        "torch",
        "--capacity",
        "100MiB",
        "--no-db",
        "--format",
        "json",
    )
    check("the program runs without it", json.loads(tight)["runs"][0]["status"], "ok")
    by_program = scenario(*before, *trial, ("segment_free", 0, 400, "empty_cache"), *winner)
    for form, snapshot in (
        ("", by_program),
        (" at context=alloc", with_stacks_of_requests(by_program)),
    ):
        check(
            f"a tensor before empty_cache is needed{form}", "optional" in as_text(snapshot), False
        )


def test_flushes_at_context_alloc():
    """Each step is larger than the last, so the last releases could pass for retries."""
    steps = [[*tensor(0, n, "step"), ("segment_free", 0, n, "step")] for n in range(100, 900, 100)]
    snapshot = scenario(*(entry for step in steps for entry in step))
    check("every release is the program's", as_text(snapshot).count("\nempty_cache"), len(steps))
    check("and there is no retry", replay(snapshot)["retries"], 0)


def test_split_segment_at_context_alloc():
    """A segment that was split has no stack left, whereas a retry would carry the request's."""
    snapshot = scenario(
        *tensor(0, 100, "first"), ("segment_free", 0, 100, ""), *tensor(0, 200, "second")
    )
    entries(snapshot)[4]["frames"] = []
    check("a release with no stack is the program's", replay(snapshot)["retries"], 0)


def test_retries_at_context_alloc(name):
    snapshot = with_stacks_of_requests(recording(name), is_flush=lambda entry: False)
    found = replay(snapshot)
    check(
        f"{name} keeps its retries at context=alloc",
        (found["fidelity"], found["retries"]),
        ("exact", counters(name)["retries"]),
    )


def test_counted_retries():
    snapshot = scenario(
        *tensor(0, 100, "first", "drop"),
        ("segment_free", 0, 100, "second"),
        *tensor(0, 200, "second", "drop"),
        ("segment_free", 0, 200, "empty_cache"),
    )
    for counted, forgotten in (0, 0), (1, 0), (0, 1):
        stats = {"num_alloc_retries": counted}
        gpu = {"gpu": 0, "memory_stats": stats, "retries_forgotten": forgotten}
        found = replay({**snapshot, "vramsim": {"gpus": [gpu]}})
        check(f"{counted} + {forgotten} counted retries", found["retries"], counted + forgotten)


for workload in "graph-trees", "cudnn-benchmark":
    test_counters(workload)
    test_counters(f"{workload}.expandable")
    test_prediction(workload)
for name in "branching-graphs", "checkpointed", "cudnn-tight.cap700", "custom-pool.expandable":
    test_recorder(name)
test_prediction("branching-graphs")
test_halved_trials()
test_restore_under_another_layout()
test_trial_workspace()
test_flushes_at_context_alloc()
test_split_segment_at_context_alloc()
test_retries_at_context_alloc("growing-batch.card4700")
test_retries_at_context_alloc("alternating-keep.expandable-split128-card4000")
test_counted_retries()
finish()
