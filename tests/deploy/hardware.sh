#!/usr/bin/env bash
# Real PyTorch programs under `vramsim deploy`. It needs an idle GPU.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

[[ -z $SANITIZER_FLAGS ]] || skip_all "the driver does not run under sanitizers"
python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null ||
    skip_all "no PyTorch with a GPU"
unset PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF
export PYTHONDONTWRITEBYTECODE=1 VRAMSIM_CACHE=${VRAMSIM_CACHE:-$PWD/cache}

# run POLICY PROGRAM: leaves its output and its exit status in a file.
run() {
    vramsim deploy "$1" -- python3 "$SOURCE_DIR/tests/deploy/on_gpu.py" "$2" >"$1.$2" 2>&1
    echo "exit $?" >>"$1.$2"
}

# try POLICY PROGRAM...: side by side.
try() {
    for program in "${@:2}"; do run "$1" "$program" & done
    wait
    for program in "${@:2}"; do contains "$1: $program" "$(<"$1.$program")" "exit 0"; done
}

try paged full_card
try paged graph_trees statistics threads graphs many_graphs living_graphs mem_pool cudnn_benchmark \
    distributed refusals
try paged record_stream pending_on_a_full_card loan views
try torch graph_trees record_stream graphs distributed

$CC -O2 -shared -fPIC -I "$SOURCE_DIR/src/include" "$SOURCE_DIR/docs/examples/tlsf.c" -o tlsf.so
try tlsf.so record_stream cudnn_benchmark distributed
for policy in bfc rmm-pool cuda-malloc; do run $policy distributed & done
run bfc graphs
wait
for policy in bfc rmm-pool cuda-malloc; do
    contains "$policy: distributed" "$(<$policy.distributed)" "exit 0"
done
contains "a policy without pools refuses a graph" "$(<bfc.graphs)" "has no private pools"

finish
