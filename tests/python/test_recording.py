"""Each program runs in a process of its own, with fake-torch/ or with PyTorch on a GPU."""

import os
import subprocess
import sys

import vramsim

MIB = 1 << 20
START = """
import os, torch, vramsim
def tensor(mib): return torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
def sizes(snapshot):
    return [e["size"] >> 20 for e in snapshot["device_traces"][0] if e["action"] == "alloc"]
def limit(mib):
    torch.cuda.set_per_process_memory_fraction((mib << 20) / torch.cuda.mem_get_info(0)[1])
memory = torch.cuda.memory
"""


def run(program, *launcher, **variables):
    with open("program.py", "w") as file:
        file.write(START + program)
    words = [*launcher, sys.executable, "program.py"]
    return subprocess.run(words, capture_output=True, text=True, env={**os.environ, **variables})


def lines(*arguments, **variables):
    done = run(*arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_block_is_recorded_and_pytorch_is_left_as_it_was():
    assert lines(
        """
functions = dict(vars(torch._C))
with vramsim.record("run.pickle") as recording:
    a = tensor(20)
    print(vramsim.info(recording).gpus[0].allocations)
    b = tensor(30)
c = tensor(40)
run = vramsim.replay(recording, policies="recorded").runs[0]
print(run.peak_reserved >> 20, run.fidelity)
print(torch._C._cuda_isHistoryEnabled(), sizes(memory._snapshot()))
print(all(vars(torch._C)[name] is function for name, function in functions.items()))
""",
        RANK="2",
    ) == ["1", "50 exact", "False []", "True"]
    assert vramsim.info("run-rank2.pickle").gpus[0].peak_reserved == 50 * MIB


OVERLAPPING = """
memory._record_memory_history(stacks="python")
a = tensor(20)
with vramsim.record() as outer:
    b = tensor(30)
    with vramsim.record() as inner:
        c = tensor(40)
    d = tensor(50)
e = tensor(60)
print(sizes(inner.snapshot()), sizes(outer.snapshot()), sizes(memory._snapshot()))
"""


def test_histories_that_overlap_are_each_whole():
    expected = ["[40] [30, 40, 50] [20, 30, 40, 50, 60]"]
    assert lines(OVERLAPPING) == expected
    assert lines(OVERLAPPING, os.environ["VRAMSIM"], "record", "-o", "all.pickle") == expected
    assert vramsim.info("all.pickle").gpus[0].allocations == 5


def test_recordings_nest_and_follow_one_another():
    assert (
        lines("""
for _ in range(2):
    with vramsim.record() as outer:
        a = tensor(20)
        with vramsim.record() as inner:
            b = tensor(30)
        c = tensor(40)
    print(sizes(inner.snapshot()), sizes(outer.snapshot()), torch._C._cuda_isHistoryEnabled())
""")
        == ["[30] [20, 30, 40] False"] * 2
    )


def test_what_cannot_be_recorded_is_said_at_the_start():
    no_gpu = run("with vramsim.record(): print('ran')", NO_GPU="1", CUDA_VISIBLE_DEVICES="")
    assert no_gpu.stdout == "" and "cannot record: PyTorch finds no GPU" in no_gpu.stderr
    assert "cannot write absent/run.pickle" in run("vramsim.record('absent/run.pickle')").stderr


def test_a_failure_is_saved_and_explained():
    done = run("""
vramsim.diagnose_oom()
limit(256)
kept = tensor(200)
tensor(100)
""")
    assert done.returncode == 1
    message = done.stderr.partition("OutOfMemoryError: ")[2]
    assert message.startswith("CUDA out of memory.")
    assert "oom.pickle" in message and "100 MiB" in message and "program.py:" in message
    assert vramsim.explain("oom.pickle").gpus[0].verdict == "full"


def test_only_pytorchs_own_errors_are_explained_until_the_stop():
    assert lines("""
def fail():
    try:
        tensor(300)
    except torch.OutOfMemoryError as error:
        return error
limit(256)
with vramsim.diagnose_oom():
    error = fail()
    print(len(error.args), "vramsim" in str(error), torch.OutOfMemoryError("mine"))
    os.remove("oom.pickle"); os.mkdir("oom.pickle")
    print("cannot save" in str(fail()))
print("vramsim" in str(fail()))
""") == ["1 True mine", "True", "False"]
