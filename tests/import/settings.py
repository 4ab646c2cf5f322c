"""What a snapshot says of its settings, its pools and its platform."""

import json

from harness import (
    MIB,
    as_text,
    check,
    check_contains,
    entries,
    finish,
    recording,
    replay,
    vramsim,
    with_entries,
)

PLAIN = recording("tiny-tensor")
EXPANDABLE = recording("checkpoint-leak.expandable")


def statement(snapshot, word):
    lines = as_text(snapshot).splitlines()
    return next((line.split(" ", 1)[1] for line in lines if line.startswith(f"{word} ")), None)


def with_string(snapshot, text, key="PYTORCH_CUDA_ALLOC_CONF"):
    return {**snapshot, "allocator_settings": {key: text}}


def with_frame(snapshot, file, function="f"):
    frames = [{"filename": file, "line": 1, "name": function}]
    return with_entries(snapshot, ({**entry, "frames": frames} for entry in entries(snapshot)))


def test_options():
    snapshot = with_string(
        PLAIN,
        "per_process_memory_fraction:0.5, roundup_power2_divisions:[256:1,>:1],"
        "graph_capture_record_stream_reuse:True,pinned_num_register_threads: 8,from_the_future:1",
    )
    check(
        "an option that the model reads is replayed",
        statement(snapshot, "settings"),
        "graph_capture_record_stream_reuse:True",
    )
    check(
        "every other one is kept",
        statement(snapshot, "other-settings"),
        "per_process_memory_fraction:0.5,pinned_num_register_threads:8,from_the_future:1",
    )
    check("and none stops the replay", replay(snapshot)["fidelity"], "exact")


def test_ignored_setting():
    asked = "expandable_segments:True"
    check("asked for in vain", statement(with_string(PLAIN, asked), "flags"), "expandable-ignored")
    check("asked for and given", statement(with_string(EXPANDABLE, asked), "flags"), None)


def test_pinned_host_memory():
    pinned = [{"action": "segment_alloc", "addr": i * MIB, "size": MIB} for i in range(1, 5000)]
    snapshot = {**EXPANDABLE, "host_traces": pinned}
    check("host traces set nothing", statement(snapshot, "settings"), "expandable_segments:True")


def with_pool(snapshot, stream=0):
    """Adds a plain segment of the user's pool, with one block in use."""
    place = {"addr": 0x7F << 40, "size": 32 * MIB, "stream": stream}
    block = {"size": 32 * MIB, "requested_size": 32 * MIB, "state": "active_allocated"}
    segment = {"address": 0x7F << 40, "total_size": 32 * MIB, "stream": stream, "blocks": [block]}
    added = [{"action": action, **place} for action in ("segment_alloc", "alloc")]
    return {
        **with_entries(snapshot, [*entries(snapshot), *added]),
        "segments": [*snapshot["segments"], {**segment, "segment_pool_id": (0, 1)}],
    }


def test_pools():
    custom = with_pool(EXPANDABLE)
    check(
        "plain segments betray an allocator",
        statement(custom, "pool"),
        "p1 id=0,1 custom-allocator",
    )
    check("and are replayed as such", replay(custom)["fidelity"], "exact")
    check(
        "a MemPool may have one", statement(with_pool(PLAIN), "pool"), "p1 id=0,1 unknown-allocator"
    )
    check("a graph's pool has none", statement(with_pool(PLAIN, stream=7), "pool"), "p1 id=0,1")
    pools = [{"id": [0, 1], "custom_allocator": False, "use_on_oom": True}]
    recorded = {**with_pool(PLAIN), "vramsim": {"gpus": [{"gpu": 0, "pools": pools}]}}
    check("the recorder knows best", statement(recorded, "pool"), "p1 id=0,1 use-on-oom")


def test_platforms():
    for snapshot, platform in (
        (PLAIN, None),
        (with_frame(PLAIN, "D:\\work\\train.py"), "windows"),
        (with_frame(PLAIN, "C:\\Users\\ann\\train.py"), "windows"),
        (with_frame(PLAIN, "/env/site-packages/torch_npu/npu/utils.py"), "ascend"),
        (with_frame(PLAIN, "??", "c10::hip::HIPCachingAllocator::malloc"), "rocm"),
        (with_frame(PLAIN, "/job/hip.py"), None),
        (with_string(PLAIN, "", key="PYTORCH_HIP_ALLOC_CONF"), "rocm"),
        ({**PLAIN, "vramsim": {"platform": "rocm", "gpus": [{"gpu": 0}]}}, "rocm"),
    ):
        nameless = vramsim(snapshot, "convert", "-", "-", "--anonymize")
        check(f"platform {platform} outlives the stacks", statement(nameless, "platform"), platform)


def test_forward_frames():
    traceback = [
        '  File "train.py", line 30, in <module>\n    loss = model(x)\n',
        '  File "model.py", line 12, in forward\n    return self.head(x)\n',
    ]
    changed = ({**entry, "frames": [], "forward_frames": traceback} for entry in entries(PLAIN))
    snapshot = with_entries(PLAIN, changed)
    for form, given in ("pickle", snapshot), ("JSON", json.dumps(snapshot).encode()):
        check_contains(
            f"a request in backward is named after its forward call, in {form}",
            statement(given, "frame"),
            'model.py 12 "backward of forward"',
        )


test_options()
test_ignored_setting()
test_pinned_host_memory()
test_pools()
test_platforms()
test_forward_frames()
finish()
