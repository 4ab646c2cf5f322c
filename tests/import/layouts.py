"""Snapshots as each release and each way of recording leaves them, made from real recordings."""

import json
import pickle

from harness import (
    as_text,
    check,
    check_contains,
    counters,
    entries,
    finish,
    info,
    recording,
    replay,
    replays,
    reserved,
    unpacked,
    with_entries,
    without,
)

SNAPSHOT = recording("gru-grad")
PEAK = counters("gru-grad")["peak_reserved"]

# Newest first: the releases that a file can come from, once it has lost these keys too.
RELEASES = [
    (["2.10", "2.11"], []),
    (["2.8", "2.9"], ["user_metadata"]),
    (["2.5", "2.7"], ["compile_context"]),
    (["2.3", "2.4"], ["external_annotations"]),
    (["2.2", "2.2"], ["allocator_settings"]),
    (["2.1", "2.1"], ["time_us"]),
]


def versions(given):
    described = info(given)
    return [described["oldest_version"], described["newest_version"]]


def outcome(given):
    run = replay(given)
    return run["fidelity"], run["peak_reserved"]


def as_json(snapshot):
    return json.dumps(snapshot).encode()


def with_history(snapshot):
    """Up to 2.0 a block has no address, and its request and stack are in `history`."""
    older = without(snapshot, "is_expandable", "segment_pool_id")
    for segment in older["segments"]:
        del segment["frames"]
        for block in segment["blocks"]:
            origin = {"addr": block.pop("address"), "real_size": block["requested_size"]}
            block["history"] = [{**origin, "frames": block.pop("frames")}]
    return older


def test_releases():
    snapshot = SNAPSHOT
    for bounds, keys in RELEASES:
        snapshot = without(snapshot, *keys)
        check(f"the keys of {bounds[0]} bound the release", versions(snapshot), bounds)
        check(f"{bounds[0]} replays exactly", outcome(snapshot), ("exact", PEAK))
        check(f"{bounds[0]} is the same as JSON", as_text(as_json(snapshot)), as_text(snapshot))
    snapshot = with_history(snapshot)
    check("blocks with history are from 2.0", versions(snapshot), ["2.0", "2.0"])
    check("2.0 replays exactly", outcome(snapshot), ("exact", PEAK))
    with_pools = with_entries(SNAPSHOT, ({**e, "pool_id": (0, 0)} for e in entries(SNAPSHOT)))
    check("entries with pools are from 2.12 on", versions(with_pools), ["2.12", None])


def test_states():
    segments = SNAPSHOT["segments"]
    blocks = [b for s in segments for b in s["blocks"] if b["state"] == "active_allocated"]
    allocated = sum(block["size"] for block in blocks)
    requested = sum(block["requested_size"] for block in blocks)
    of_1_13 = without(with_history(SNAPSHOT)["segments"], "requested_size")
    of_1_4 = without(of_1_13, "stream", "history")
    marker = {"action": "snapshot", "addr": 0, "size": allocated, "stream": 0}
    states = {
        "the list of memory_snapshot()": (segments, requested),
        "a dict with no entries": (with_entries(SNAPSHOT, []), requested),
        "a dict with only a marker": (with_entries(SNAPSHOT, [marker]), requested),
        "the list of 1.13": (of_1_13, requested),
        "the list of 1.4, which has only block sizes,": (of_1_4, allocated),
    }
    for name, (state, live) in states.items():
        run = replay(state)
        check(
            f"{name} is the recorded layout",
            (run["peak_reserved"], run["peak_allocated"], run["peak_requested"]),
            (reserved(SNAPSHOT), allocated, live),
        )
        check(f"{name} is the same as JSON", as_text(as_json(state)), as_text(state))
    check("history alone is 1.13", versions(of_1_13), ["1.13", "1.13"])
    check("no streams is 1.4 to 1.12", versions(of_1_4), ["1.4", "1.12"])
    check_contains("a stack is found in history", as_text(of_1_13), blocks[0]["frames"][0]["name"])
    repacked = replay(segments, "cuda-malloc")
    check(
        "a state is repacked under other policies",
        (repacked["fidelity"], repacked["peak_requested"], repacked["device_allocs"]),
        ("estimate", requested, len(blocks)),
    )
    check("an empty allocator is a state too", info([])["gpus"][0]["final_reserved"], 0)


def test_additions():
    clean = as_text(SNAPSHOT)
    for protocol in range(2, pickle.HIGHEST_PROTOCOL + 1):
        check(f"protocol {protocol}", as_text(pickle.dumps(SNAPSHOT, protocol)), clean)
    unshared = json.loads(as_json(SNAPSHOT), object_pairs_hook=lambda pairs: dict(pairs[::-1]))
    check("keys in reverse, with no object shared", as_text(unshared), clean)

    strangers = [
        {"action": "snapshot", "addr": 0, "size": 512, "stream": 0, "frames": []},
        {"action": "annotate", "addr": entries(SNAPSHOT)[1]["addr"], "size": 0, "stream": 0},
        {"action": "from_the_future"},
    ]
    extra = {"metadata": {"bytes": b"\0", "huge": 1 << 80, "set": [None, (1.5, "x", True)]}}
    mixed = [{**entry, **extra} for entry in entries(SNAPSHOT)]
    mixed[10:10] = strangers
    own_keys = {"filename": "run.pickle", "action": "train", **with_entries(SNAPSHOT, mixed)}
    check("unknown keys and actions change nothing", as_text(own_keys), clean)
    check("nor does a lack of stacks", outcome(without(SNAPSHOT, "frames")), ("exact", PEAK))

    frames = [{"filename": "D:\\Zoë\\net.py", "line": 7, "name": "f"}] * 1500
    windows = with_entries(SNAPSHOT, ({**e, "frames": frames} for e in entries(SNAPSHOT)))
    check_contains("a Windows path is kept", as_text(windows), " D:\\Zoë\\net.py 7 f\n")
    check_contains(
        "as is a stack deeper than a batch", as_text(windows), "s1" + " f0" * 1500 + "\n"
    )


def test_gpus():
    other = recording("streams-prefetch")
    marker = {"action": "snapshot", "addr": 0, "size": 0, "stream": 0}
    both = {
        **SNAPSHOT,
        "segments": [{**segment, "device": 1} for segment in SNAPSHOT["segments"]]
        + [{**segment, "device": 3} for segment in other["segments"]],
        "device_traces": [[marker], entries(SNAPSHOT), [], entries(other)],
    }
    check(
        "every GPU that was used is read, each by itself",
        [(run["gpu"], run["fidelity"], run["peak_reserved"]) for run in replays(both)],
        [(1, "exact", PEAK), (3, "exact", counters("streams-prefetch")["peak_reserved"])],
    )


def test_unnamed_settings():
    """Files before 2.3 do not name their settings; later ones name only those at the end."""
    for label in ("expandable", "pow2", "split128"):
        name = f"growing-batch.{label}"
        older = without(recording(name), *(key for _, keys in RELEASES for key in keys))
        run = replay(older)
        check(
            f"the settings of {name} are found without being named",
            (run["fidelity"], run["allocator"]),
            ("exact", "torch@2.1," + counters(name)["settings"]),
        )
    late = {**SNAPSHOT, "allocator_settings": {"expandable_segments": True}}
    check("a setting made after the last growth is not applied", outcome(late), ("exact", PEAK))


def test_other_drivers():
    def moved(value, offset):
        if isinstance(value, list):
            return [moved(item, offset) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: item + offset if key in ("addr", "address") else moved(item, offset)
            for key, item in value.items()
        }

    snapshot = without(recording("growing-batch"), "frames")
    lowest = min(segment["address"] for segment in snapshot["segments"])
    want = ("exact", counters("growing-batch")["peak_reserved"])
    for name, offset in (
        ("aligned to 4 KiB only", 4096),
        ("as low as on Windows", 0x700000000 - lowest),
        ("as high as on Arm", 0xFFF000000000 - lowest),
    ):
        check(f"addresses {name}", outcome(moved(snapshot, offset)), want)


def test_forms_of_one_run():
    want = counters("growing-batch.profiled")["peak_reserved"]
    for form in ("pickle", "json", "profiler.json"):
        given = unpacked(f"growing-batch.profiled.{form}.zst")
        check(f"the {form} of one run replays to its peak", outcome(given), ("exact", want))


test_releases()
test_states()
test_additions()
test_gpus()
test_unnamed_settings()
test_other_drivers()
test_forms_of_one_run()
finish()
