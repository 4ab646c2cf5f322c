"""Recordings that miss entries. Every suffix of a complete recording is one that began mid-run, and
its addresses and final state are what the GPU gave."""

import json
import random

from harness import (
    MIB,
    check,
    check_contains,
    counters,
    entries,
    finish,
    info,
    recording,
    replay,
    reserved,
    run,
    unpacked,
    vramsim,
    with_entries,
)

GROWTH = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}


def growth(some_entries):
    return sum(GROWTH.get(entry["action"], 0) * entry["size"] for entry in some_entries)


def placement(given):
    """How many allocations miss their recorded address, and the reserved bytes at the end."""
    done = run(given, "validate", "-", "--format", "json", "--no-db")
    checked = json.loads(done.stdout)["checks"][0]
    return checked["allocations"] - checked["matched"], replay(given)["final_reserved"]


def test_real_ones():
    for name in ("llama-varlen.midrun", "llama-varlen.truncated"):
        given = unpacked(f"{name}.pickle.zst")
        check(f"{name} replays in full", placement(given), (0, reserved(recording(name))))
        check(f"{name} is not complete", info(given)["gpus"][0]["complete"], False)
        check(f"{name} gives estimates", replay(given, "torch")["fidelity"], "estimate")
        check_contains(f"{name} gets advice", info(given)["advice"], "no max_entries")
        for form in ("text", "binary"):
            copy = vramsim(given, "convert", "-", "-", "--to", form)
            check(f"{name} is the same as {form}", replay(copy)["digest"], replay(given)["digest"])


def cuts_of(name, all_entries):
    """One cut before an entry of each kind, so that some fall inside a request or a free."""
    chance = random.Random(name)
    last_request = max(i for i, entry in enumerate(all_entries) if entry["action"] == "alloc")
    all_entries = all_entries[: last_request + 1]
    by_action = {}
    for index, entry in enumerate(all_entries[1:], 1):
        by_action.setdefault(entry["action"], []).append(index)
    after_growth = [
        i + 1 for i, entry in enumerate(all_entries) if GROWTH.get(entry["action"]) == 1
    ]
    return sorted(chance.choice(places) for places in [*by_action.values(), after_growth])


def test_cuts(name):
    snapshot = recording(name)
    cuts = cuts_of(name, entries(snapshot))
    suffixes = [with_entries(snapshot, entries(snapshot)[cut:]) for cut in cuts]
    check(
        f"{name}, cut at {cuts}, starts with what had been reserved",
        [info(suffix)["gpus"][0]["initial_reserved"] for suffix in suffixes],
        [growth(entries(snapshot)[:cut]) for cut in cuts],
    )
    check(
        "and replays in full",
        [placement(suffix) for suffix in suffixes],
        [(0, reserved(snapshot))] * len(cuts),
    )


def test_one_entry():
    """Mode `state` keeps only the last entry."""
    snapshot = recording("gru-grad")
    last = with_entries(snapshot, entries(snapshot)[-1:])
    check("a single entry is a state", replay(last)["final_reserved"], reserved(snapshot))


def skipping(name, *actions):
    snapshot = recording(name)
    return with_entries(snapshot, (e for e in entries(snapshot) if e["action"] not in actions))


def test_skipped_actions():
    for name in ("growing-batch.card4700", "streams-prefetch"):
        found = replay(skipping(name, "free_requested"))
        check(
            f"{name} needs no free_requested",
            (found["fidelity"], found["peak_reserved"], found["retries"]),
            ("exact", counters(name)["peak_reserved"], counters(name)["retries"]),
        )
    found = replay(skipping("streams-prefetch", "free_completed"), "torch")
    check("without free_completed it is an estimate", found["fidelity"], "estimate")
    check_contains("which says why", " ".join(found["notes"]), "count as immediate")
    found = replay(skipping("growing-batch", "free_requested", "free_completed"), "torch")
    check_contains("a lack of all frees is noted", " ".join(found["notes"]), "frees are missing")


def test_race():
    """The entries are copied just before the segments, so another thread can get in between."""
    snapshot = recording("growing-batch")
    early = with_entries(snapshot, entries(snapshot)[:-3])
    found = replay(early)
    check(
        "entries that stop short of the state still replay",
        (found["status"], found["final_reserved"]),
        ("ok", reserved(snapshot)),
    )


def test_collection():
    """The limit on the GPU was 8,000 MiB. A cut loses the ages that collection goes by."""
    snapshot = recording("growing-batch.gc-cap8000")
    half = with_entries(snapshot, entries(snapshot)[len(entries(snapshot)) // 2 :])
    found = replay(half)
    check(
        "a cut under collection finds the limit to 1%", abs(found["limit"] / MIB - 8000) < 80, True
    )
    check_contains(
        "and says why it is not exact", " ".join(found["notes"]), "ages of cached blocks"
    )


test_real_ones()
for workload in (
    "growing-batch",
    "growing-batch.card4700",
    "growing-batch.expandable",
    "growing-batch.split128-cap4700",
    "growing-batch.pow2",
    "streams-prefetch",
    "streams-prefetch.expandable",
    "cuda-graphs",
    "cuda-graphs.expandable",
    "checkpoint-leak.expandable",
):
    test_cuts(workload)
test_one_entry()
test_skipped_actions()
test_race()
test_collection()
finish()
