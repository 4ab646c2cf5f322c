"""Uses PyTorch's memory history in many ways, and prints what it sees.

The output must be the same alone and under `vramsim record`, with PyTorch or with fake-torch/.
"""

import contextlib
import pickle
import tempfile

import torch

memory = torch.cuda.memory
record = memory._record_memory_history
tensors_made = 0


def make(mib):
    global tensors_made
    tensor = torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
    tensors_made += 1
    return tensor


def work():
    first, second = make(20), make(30)
    del first
    torch.cuda.empty_cache()
    del second
    torch.cuda.empty_cache()


def show(title, snapshot=None):
    entries = (snapshot or memory._snapshot())["device_traces"][0]
    print(f"{title}: {torch._C._cuda_isHistoryEnabled()}")
    for entry in entries:
        print(
            " ", entry["action"], entry["size"] >> 20, "with stack" if entry.get("frames") else ""
        )


def show_window(title, *arguments, **options):
    work()
    record(*arguments, **options)
    work()
    show(title)
    record(None)


record(stacks="python")
work()
show("from before CUDA starts")
record(None)
work()
show("disabled")

show_window("a window", stacks="python")
show_window("the last five", stacks="python", max_entries=5)
show_window("no stacks", context=None)
show_window("stacks of blocks only", context="state", stacks="python")
show_window("state only", "state", stacks="python")
show_window("the old signature", True, trace_alloc_max_entries=7)
show_window("some actions", stacks="python", skip_actions=["free_requested", "segment_free"])

record(context="alloc", stacks="python")
work()
show("before a second call")
torch.cuda.reset_accumulated_memory_stats()
record(stacks="python")
with contextlib.suppress(torch.cuda.OutOfMemoryError):
    make(1 << 20)
work()
show("after it, a reset and a failure")
record(stacks="python", clear_history=True)
show("cleared")
try:
    record("everything")
except RuntimeError as error:
    print(error)
work()
with tempfile.NamedTemporaryFile() as file:
    memory._dump_snapshot(file.name)
    show("dumped", pickle.load(file))
record(None)
work()
print(tensors_made, "tensors")
