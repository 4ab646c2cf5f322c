#!/usr/bin/env bash
# `vramsim record` on Python programs. fake-torch/ stands in for PyTorch.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# As with ROCm, there is no libcuda. An empty file hides the one that this machine may have.
mkdir hidden && touch hidden/libcuda.so.1
export LD_LIBRARY_PATH=$PWD/hidden PYTHONPATH=$SOURCE_DIR/tests/gpu/fake-torch
export PYTHONDONTWRITEBYTECODE=1 TMPDIR=$scratch/temporary
unset RANK OMPI_COMM_WORLD_RANK PMI_RANK
mkdir temporary
python=$(python3 -c 'import sys; print(sys.executable)')

# record OUTPUT PROGRAM [FLAG...]
record() {
    vramsim record -o "$1" "${@:3}" -- "$python" -c "import os, signal, sys, torch; $2"
}

# The first word of each request in a trace.
requests() {
    vramsim convert "$1" - | grep -oE '^(alloc|free|fail|empty_cache)\b' | xargs
}

# added FILE FILTER: applies a jq filter to the key that the recorder adds.
added() {
    "$python" -c 'import json, pickle, sys; print(json.dumps(pickle.load(sys.stdin.buffer)["vramsim"]))' \
        <"$1" | jq -c "$2"
}

exits "the trace is written at exit" 0 "wrote run.pickle: 3 allocations" record run.pickle '
a = torch.allocate(20)
torch.cuda.empty_cache()
b = torch.allocate(30)
torch.free(a)
torch.cuda.reset_accumulated_memory_stats()
torch.cuda.empty_cache()
torch.cuda.memory._record_memory_history(None)
torch.allocate(40)
torch.cuda.empty_cache()
os.chdir("/")'
is "every empty_cache is in its place, even one that released nothing" "$(requests run.pickle)" \
    "alloc empty_cache alloc free empty_cache alloc empty_cache"
is "it replays exactly, under the release that made it and the room that it had" \
    "$(query '.runs[0] | [.fidelity, .allocator, .capacity]' replay run.pickle -p recorded)" \
    "[\"exact\",\"torch@2.9\",$((900 * MIB))]"
text=$(vramsim convert run.pickle -)
for line in 'name="Fake GPU"' 'fact total-memory 1GiB' 'fact outside 124MiB' \
    "counter reserved_bytes.all.current $((70 * MIB))"; do
    contains "it has $line" "$text" "$line"
done

record ring.pickle '
torch.free(torch.allocate(20))
torch.cuda.empty_cache()
a = torch.allocate(30)
b = torch.allocate(40)
torch.cuda.empty_cache()
torch.free(a)' --max-entries 4 --stacks none 2>/dev/null
is "--max-entries keeps the end, and only its empty_cache calls" "$(requests ring.pickle)" \
    "alloc empty_cache free"
lacks "--stacks none keeps no frames" "$(vramsim convert ring.pickle -)" frame

exits "an out-of-memory error is saved before the program can die of it" 137 "out-of-memory" \
    record oom.pickle '
torch.cuda.set_per_process_memory_fraction(0.25)
torch.allocate(200)
try:
    torch.allocate(100)
except torch.OutOfMemoryError:
    os.kill(os.getpid(), signal.SIGKILL)'
is "with the memory fraction that caused it" \
    "$(query '.runs[0] | [.fidelity, .status, .limit]' replay oom.pickle -p recorded)" \
    "[\"exact\",\"oom\",$((256 * MIB))]"

exits "a rejection is saved likewise" 137 "out-of-memory" record rejected.pickle '
torch.settings["rejects"] = True
kept = torch.allocate(20)
try:
    torch.allocate(1204)
except torch.OutOfMemoryError as error:
    type(error)(*error.args)
    os.kill(os.getpid(), signal.SIGKILL)'
# 1,204 MiB shows as 1.18 GiB, as does everything up to 1,213 MiB.
is "once, at the largest size that its message allows" \
    "$(vramsim convert rejected.pickle - | grep -o '^fail [^ ]*')" "fail 1212MiB"
record rejections.pickle '
torch.settings["rejects"] = True
for _ in range(2):
    torch.cuda.empty_cache()
    try:
        torch.allocate(2048)
    except torch.OutOfMemoryError:
        torch.free(torch.allocate(20))' 2>/dev/null
is "each in its place" "$(requests rejections.pickle)" "fail alloc free empty_cache fail alloc free"

record facts.pickle '
torch.version.hip = "7.0"
pools = torch.cuda.MemPool(), torch.cuda.MemPool(object(), no_split=True), torch.cuda.MemPool(None, True)
for mib in 500, 600, 700:
    torch.free(torch.allocate(mib))
torch.cuda.reset_accumulated_memory_stats()
torch.allocate(800)' 2>/dev/null
is "the file names its platform and its kind of stacks" \
    "$(for name in run ring facts; do added $name.pickle '[.platform, .context]'; done | xargs)" \
    "[linux,alloc] [linux,none] [rocm,alloc]"
is "the program's pools" "$(added facts.pickle '[.gpus[0].pools[] | [.id, .custom_allocator, .use_on_oom, .no_split]]')" \
    "[[[0,1],false,false,false],[[0,2],true,false,true],[[0,3],false,true,false]]"
is "and the retries that a reset forgot" "$(added facts.pickle '.gpus[0].retries_forgotten')" 2

# The program's own history

exits "frees gather no stack, unless the program asks" 0 "alloc all alloc" record levels.pickle '
torch.allocate(20)
for enabled in "all", None, None:
    print(torch.options.context, end=" ")
    torch.cuda.memory._record_memory_history(enabled)'
own_history=("$python" "$SOURCE_DIR/tests/gpu/own_history.py")
alone=$("${own_history[@]}")
is "the program sees the history that it would see alone" \
    "$(vramsim record -o shared.pickle "${own_history[@]}" 2>/dev/null)" "$alone"
is "and the recording is whole" \
    "$(query '.gpus[0].allocations' info shared.pickle) $(query '.runs[0].fidelity' replay shared.pickle -p recorded)" \
    "$(grep -oP '\d+(?= tensors)' <<<"$alone") exact"
is "also where the recorder keeps less than the program" \
    "$(vramsim record -o short.pickle --max-entries 8 --stacks none "${own_history[@]}" 2>/dev/null)" "$alone"
is "which it then holds to" "$("$python" -c 'import pickle, sys
entries = pickle.load(sys.stdin.buffer)["device_traces"][0]
print(len(entries), any("frames" in entry for entry in entries))' <short.pickle)" "8 False"
record cleared.pickle '
torch.settings["always_clears"] = True
for mib, enabled in (20, "all"), (30, None), (40, "all"):
    torch.allocate(mib)
    torch.cuda.memory._record_memory_history(enabled)' 2>/dev/null
is "a release that clears at each call loses nothing" "$(requests cleared.pickle)" "alloc alloc alloc"

mkdir by-hand
ln -s "$SOURCE_DIR/tools/record/python/vramsim_recorder" by-hand
not_of_binary exits "a recorder can be started and stopped by hand" 0 "[30] False True" env \
    PYTHONPATH="$PYTHONPATH:$PWD/by-hand" "$python" -c '
import torch
from vramsim_recorder.recorder import Recorder
functions = dict(vars(torch._C))
torch.allocate(20)
recorder = Recorder(torch)
recorder.start()
torch.allocate(30)
entries = recorder.snapshot()["device_traces"][0]
recorder.stop()
print([entry["size"] >> 20 for entry in entries if entry["action"] == "alloc"],
      torch._C._cuda_isHistoryEnabled(), functions == vars(torch._C))'

# Endings

exits "the exit status is the program's" 7 "wrote status.pickle" \
    record status.pickle 'torch.allocate(20); sys.exit(7)'
exits "os._exit still writes" 5 "wrote quick.pickle" record quick.pickle 'torch.allocate(20); os._exit(5)'

# signalled SIGNAL OUTPUT PROGRAM: sends the signal to vramsim once the program has run.
signalled() {
    rm -f ready
    "$VRAMSIM" record -o "$2" -- "$python" -c "import os, signal, sys, time, torch; $3
open('ready', 'w').close()
for _ in range(600): time.sleep(0.1)" &
    while [[ ! -e ready ]] && kill -0 $! 2>/dev/null; do sleep 0.02; done
    kill -s "$1" $!
    wait $!
}

exits "SIGTERM is passed on; the program writes, and dies of it" 143 "wrote term.pickle" \
    signalled TERM term.pickle 'torch.allocate(20)'
exits "the program's own handler is left alone" 9 "wrote own.pickle" \
    signalled TERM own.pickle 'signal.signal(15, lambda *_: sys.exit(9)); torch.allocate(20)'
exits "a later handler that calls ours still decides" 8 "wrote later.pickle" \
    signalled TERM later.pickle 'torch.allocate(20)
ours = signal.signal(15, lambda *details: (ours(*details), sys.exit(8)))'
cp run.pickle old.pickle
exits "after SIGKILL an earlier file is not passed off as new" 137 "killed before" \
    record old.pickle 'torch.allocate(20); os.kill(os.getpid(), signal.SIGKILL)'
also succeeds "nor is it lost" cmp run.pickle old.pickle

# Several processes

echo 'import os, torch; torch.allocate(20 + 2 * int(os.environ.get("RANK", 0)))' >worker.py
mkdir ranks twice forked
# shellcheck disable=SC2016 # for the inner shell
vramsim record -o ranks/job.v1.pickle sh -c 'for r in 0 1 10; do RANK=$r "$0" worker.py & done; wait' \
    "$python" 2>/dev/null
is "each rank gets a file" "$(cd ranks && LC_ALL=C && echo *)" \
    "job-rank0.v1.pickle job-rank1.v1.pickle job-rank10.v1.pickle"
is "of its own" "$(query '.gpus[0].peak_reserved' info ranks/job-rank10.v1.pickle)" $((40 * MIB))
vramsim record -o twice/job.pickle sh -c "'$python' worker.py; '$python' worker.py" 2>/dev/null
is "without ranks, a second process adds its id" "$(printf '%s\n' twice/* | tr -d 0-9 | LC_ALL=C sort | xargs)" \
    "twice/job-pid.pickle twice/job.pickle"
record forked/job.pickle 'torch.allocate(20); os.wait() if os.fork() else sys.exit()' 2>/dev/null
is "a forked child does not write its parent's history" "$(echo forked/*)" forked/job.pickle

# The program's own start-up

mkdir site
echo 'import torch; GREETING = "hello"' >site/sitecustomize.py
PYTHONPATH=$PYTHONPATH:site exits "the user's sitecustomize runs, under its own name" 0 "hello False" \
    record site.pickle 'import sitecustomize; torch.allocate(20)
print(sitecustomize.GREETING, any("record/site" in entry for entry in sys.path))'
is "even if it imports torch" "$(requests site.pickle)" alloc

# Names and mistakes

record 'as text.trace' 'torch.allocate(20)' 2>/dev/null
is "NAME.trace is text" "$(head -n 1 'as text.trace')" "vramsim-trace 2"
record packed.vst 'torch.allocate(20)' 2>/dev/null
vramsim convert packed.vst again.vst >/dev/null
succeeds "NAME.vst is binary" cmp packed.vst again.vst

exits "a program that uses no GPU" 3 "no trace was written" record none.pickle pass
for backend in cudaMallocAsync pluggable; do
    exits "$backend has no history" 3 "under its $backend allocator; use --cupti" \
        record none.pickle "torch.settings['backend'] = '$backend'; torch.allocate(20)"
done
exits "a PyTorch without the history still runs" 4 "2.1 or later is needed" \
    record none.pickle 'del torch._C._cuda_memoryStats; torch.allocate(20); sys.exit(4)'
mkdir doomed
exits "a trace that cannot be written is reported" 3 "cannot write the trace" \
    record doomed/run.pickle 'torch.allocate(20); os.rmdir("doomed")'
exits "a missing folder is found before the program runs" 2 "cannot write absent/run.pickle" \
    record absent/run.pickle pass
exits "so is a folder for a file" 2 "must name a plain file" record site pass
exits "and a format that record does not write" 2 "choose one of those names" record run.json pass
exits "no output" 2 "name the trace" vramsim record -- true
exits "no such command" 2 "cannot run ./absent" vramsim record -o none.pickle ./absent
exits "an unknown kind of stack" 2 "python, all or none" record none.pickle pass --stacks deep
also prints_nothing "nothing is left behind" \
    find . -name 'vramsim-record-*' -o -name '*.partial' -o -name 'none*'

finish
