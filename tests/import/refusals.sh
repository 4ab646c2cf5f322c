#!/usr/bin/env bash
# Files that are no trace, and files beyond the limits.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# seems PART FORMAT: the message for the bytes that printf makes of FORMAT.
seems() {
    # shellcheck disable=SC2059
    exits "it says: $1" 2 "$1" vramsim info - < <(printf "$2")
}
seems "it is empty" ''
seems "white space" ' \r\n'
seems "zero bytes" '\0\0\0\0'
seems "model checkpoint" 'PK\3\4\0\0\10\10archive/data.pkl'
seems "written by torch.save" '\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.'
# The length of this header starts as a pickle does.
seems "safetensors" '\x80\x04\0\0\0\0\0\0{"weight":{}}'
seems "Excel" 'PK\3\4 xl/workbook.xml'
seems "error page" '<!DOCTYPE html><html><title>403 Forbidden</title></html>'
seems "lost one of the columns" 'Thread,Time,Action,Size\n1,10:00:00,allocate,8\n'
seems "download failed" '404: Not Found'
seems "git lfs pull" 'version https://git-lfs.github.com/spec/v1\n'
seems "nsys export" 'NVIDIA Tegra Profiler Report 2025@1'
seems "out-of-memory error" 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB'
seems "text in no format" '[12:00:01] epoch 1\n'
seems "save_device_memory_profile" '\n\4\10\1\20\2\n\4\10\3\20\4\62\0\62\13allocations'
seems "pprof profile" '\110\1\62\0\62\7samples\62\5count'
seems "XPlane" '\n\40\10\1\22\11/host:CPU\0'
seems "binary data" '\1\2\0\3'
seems "'\x1b[2J' is not a statement" 'mark a\n\033[2J\n'

echo "alloc a 1MiB" >small.trace
vramsim replay small.trace --db runs.db >/dev/null 2>&1
exits "a database of runs is named" 2 "vramsim database" vramsim info runs.db
exits "a folder is named" 2 "it is a folder" vramsim info .
exits "so is double compression" 2 "compressed twice" vramsim info - < <(gzip -c small.trace | gzip)
for tool in gzip zstd; do
    exits "cut-off $tool is named" 2 "cut-off" vramsim info - < <("$tool" -c small.trace | head -c -3)
done

# The sanitizers reserve more address space than any limit worth testing.
confined() {
    (
        [[ -n $SANITIZER_FLAGS ]] || ulimit -v 600000
        vramsim info -
    )
}

endless() {
    tr '\0' "$1" </dev/zero
}

exits "deep JSON is refused" 2 "nests deeper" confined < <(endless '[')
exits "an endless string is refused" 2 "larger than the limit" confined \
    < <(printf '{"segments": "' && endless x)
exits "an endless line is refused" 2 "longer than the limit" confined < <(printf 'mark ' && endless x)
exits "deep repeats are refused" 2 "nest deeper" confined < <(yes 'repeat 1')
exits "a huge repeat is refused" 2 "expand to more" confined <<<$'repeat 9000000000\nalloc _ 1\nend'
exits "so are many short lines, before any is read" 2 "line 1: the repeat blocks expand to more than \
the limit of 30,000,000 lines" confined <<<$'repeat 200000000\nalloc _ 1\nend'
exits "a list that all GPUs share is refused" 2 "share lists" confined < <(python3 -c '
import pickle, sys
entries = [dict(action="alloc", addr=4096, size=512)] * 60000
pickle.dump(dict(segments=[], device_traces=[entries] * 1024), sys.stdout.buffer)')
python3 -c '
import pickle, sys
name = "x" * 1000000
frames = [dict(filename=name, name=name, line=line) for line in range(20000)]
entry = dict(action="alloc", addr=4096, size=512, frames=frames)
pickle.dump(dict(segments=[], device_traces=[[entry]]), sys.stdout.buffer)' >names.pickle
succeeds "a long name that all frames share is kept once" confined <names.pickle
exits "text, which would repeat it, is refused" 2 "limit of 1 GiB" vramsim convert names.pickle -
exits "too many streams are refused" 2 "limit of 65,000 streams" confined < <(seq -f 'stream %g' 70000)

exits "an endless object is refused" 2 "limit of 10000 keys" confined < <(echo '{' && yes '"a": 1,')
exits "an endless list in a pickle is refused" 2 "values in one list" confined \
    < <(printf '\x80\x04](' && endless N)
batch=$(printf '(%1000se' '' | tr ' ' N)
exits "so is one that comes in batches" 2 "besides trace entries" confined \
    < <(printf '\x80\x04]' && yes "$batch" | tr -d '\n')
exits "a zstd bomb of empty events is refused" 2 "compression bomb" confined \
    < <({ printf '{"traceEvents": [' && yes "{$(printf '%200s' '')},"; } | zstd -c)

for tool in gzip zstd; do
    endless ' ' | head -c $((16 * MIB)) | "$tool" -c >blank
    exits "a $tool bomb is refused" 2 "compression bomb" confined \
        < <(echo '{"traceEvents": [' | "$tool" -c && while cat blank; do :; done)
done

if [[ -z $SANITIZER_FLAGS ]]; then
    # shellcheck disable=SC2016
    exits "running out of memory is reported" 3 "out of host memory" \
        bash -c 'ulimit -v 100000 && "$VRAMSIM" info -' <<<$'repeat 20000000\nalloc _ 1\nend'
else
    skip "running out of memory is reported" "the sanitizers do not run under ulimit -v"
fi

finish
