"""Recordings made short of memory: the room that there was, and whose releases were whose."""

from harness import (
    MIB,
    as_text,
    check,
    check_contains,
    counters,
    entries,
    finish,
    info,
    recording,
    replay,
    with_entries,
    without,
)


def with_stacks_of_2_2(snapshot):
    """Before 2.3 a release has the stack that made its segment, and no settings are named."""
    older = without(
        snapshot, "allocator_settings", "external_annotations", "compile_context", "user_metadata"
    )
    made = {}
    for entry in entries(older):
        if entry["action"] == "segment_alloc":
            made[entry["addr"]] = entry["frames"]
        if entry["action"] == "segment_free":
            entry["frames"] = made[entry["addr"]]
    return older


def forms(name):
    snapshot = recording(name)
    yield name, snapshot
    yield f"{name} without stacks", without(snapshot, "frames")
    if "gc" not in name and "expandable" not in name:
        yield f"{name} as 2.2 writes it", with_stacks_of_2_2(snapshot)


def test_inferred_room(name):
    truth = counters(name)
    for form, snapshot in forms(name):
        low, high = info(snapshot)["gpus"][0]["capacity_range"]
        room = truth["capacity"] or truth["limit"]
        check(f"{form}: the range holds the real room", low <= room <= high, True)
        found = replay(snapshot)
        check(
            f"{form}: `recorded` is exact without being given it",
            [found[key] for key in ("fidelity", "status", "peak_reserved", "retries")],
            ["exact", truth["status"], truth["peak_reserved"], truth["retries"]],
        )
        check_contains(f"{form}: and says so", " ".join(found["notes"]), "ran short of memory")
        check(f"{form}: no release is an empty_cache", as_text(snapshot).count("\nempty_cache"), 0)


def test_program_flushes():
    for form, snapshot in forms("checkpoint-leak"):
        check(
            f"{form}: empty_cache is no pressure", info(snapshot)["gpus"][0]["capacity_range"], None
        )


def scenario(*steps):
    """A snapshot of (action, address, size) in MiB, which ends empty. All share one stack."""
    frames = [{"filename": "net.py", "line": 1, "name": "convolve"}]
    made = [
        {"action": action, "addr": (1 << 40) + at * MIB, "size": size * MIB, "frames": frames}
        for action, at, size in steps
    ]
    return {"segments": [], "device_traces": [made], "allocator_settings": {"max_split_size": -1}}


def tensor(address, size):
    actions = ("segment_alloc", "alloc", "free_requested", "free_completed")
    return [(action, address, size) for action in actions]


def ending_with(snapshot, address, size):
    blocks = [{"size": size * MIB, "state": "inactive"}]
    segment = {"address": (1 << 40) + address * MIB, "total_size": size * MIB, "blocks": blocks}
    return {**snapshot, "segments": [segment]}


def test_flush_inside_an_operator():
    """cuDNN calls empty_cache after timing its algorithms, under the stack of the next request."""
    workspace = [*tensor(0, 900), ("segment_free", 0, 900)]
    served = ending_with(scenario(*workspace, *tensor(1000, 50)), 1000, 50)
    check("a release that could have served the request", as_text(served).count("\nempty_cache"), 1)
    far_below = scenario(
        *workspace, *tensor(1000, 50), ("segment_free", 1000, 50), *tensor(2000, 60)
    )
    far_below = ending_with(far_below, 2000, 60)
    check("one far below the peak", as_text(far_below).count("\nempty_cache"), 2)
    check("neither is pressure", info(far_below)["gpus"][0]["capacity_range"], None)


def test_shared_card():
    """A process that once held 900 MiB is later refused 200, as another has taken the card."""
    snapshot = scenario(*tensor(0, 900), ("segment_free", 0, 900), *tensor(1000, 100))
    refused = {**entries(snapshot)[0], "action": "oom", "size": 200 * MIB, "device_free": 150 * MIB}
    released = {**entries(snapshot)[-1], "action": "segment_free"}
    found = replay(with_entries(snapshot, [*entries(snapshot), released, refused]))
    check(
        "a failure below the peak is reproduced",
        (found["fidelity"], found["status"], found["oom"]["size"], found["peak_reserved"]),
        ("exact", "oom", 200 * MIB, 900 * MIB),
    )
    check_contains("with its cause", " ".join(found["notes"]), "no one capacity explains it")


def test_each_gpu_has_its_own_room():
    tight, roomy = recording("growing-batch.card4700"), recording("gru-grad")
    both = {
        **tight,
        "segments": tight["segments"] + [{**s, "device": 1} for s in roomy["segments"]],
        "device_traces": [entries(tight), entries(roomy)],
    }
    ranges = [gpu["capacity_range"] for gpu in info(both)["gpus"]]
    check("room is inferred per GPU", ranges, [info(tight)["gpus"][0]["capacity_range"], None])


for label in (
    "card4300",
    "card4700",
    "cap4300",
    "split128-cap4700",
    "gc-cap8000",
):
    test_inferred_room(f"growing-batch.{label}")
test_inferred_room("alternating-keep.expandable-split128-card4000")
test_program_flushes()
test_flush_inside_an_operator()
test_shared_card()
test_each_gpu_has_its_own_room()
finish()
