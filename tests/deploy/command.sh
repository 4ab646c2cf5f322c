#!/usr/bin/env bash
# `vramsim deploy` on the virtual driver. With VRAMSIM_TEST_TORCH, the folder of a PyTorch that
# vramsim-fetch-torch gave, policies go into its real allocator library.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

cp -R "$SOURCE_DIR/tests/deploy/stand-in" site
chmod -R u+w site
mkdir temporary
export PYTHONPATH=$PWD/site PYTHONDONTWRITEBYTECODE=1 VRAMSIM_CACHE=$PWD/cache TMPDIR=$PWD/temporary
export LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver VRAMSIM_VIRTUAL_MEMORY=4GiB
unset RANK PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF
for plugin in docs/examples/tlsf.c tests/policies/reusing_plugin.c; do
    # shellcheck disable=SC2086 # CC can be several words
    $CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" "$SOURCE_DIR/$plugin" -o "$(basename $plugin .c).so"
done

exits "a command is needed" 2 "a policy and then the command" vramsim deploy paged --
exits "it takes no flags" 2 "no flags between" vramsim deploy paged --limit 1GiB -- true
exits "it does not go inside record" 2 "cannot go together" \
    vramsim record -o run.pickle -- "$VRAMSIM" deploy paged -- true
exits "or around it" 2 "cannot go together" vramsim deploy paged -- "$VRAMSIM" record -o run.pickle -- true
exits "a wrong name gets a suggestion" 2 "paged" vramsim deploy pagd -- touch ran
exits "so does a wrong option" 2 "region" vramsim deploy ./tlsf.so,regoin:1 -- touch ran
for policy in offline recorded cuda-async torch,backend:cudaMallocAsync; do
    exits "$policy is refused" 2 "cannot run a program" vramsim deploy $policy -- touch ran
done
also succeeds "and the command never started" test ! -e ran
exits "a command that cannot run" 2 "cannot run no-such-program" vramsim deploy paged no-such-program
exits "one that never uses the policy" 3 "was not used" vramsim deploy paged -- true
exits "its own failure comes first" 7 "was not used" vramsim deploy paged -- sh -c 'exit 7'
also prints_nothing "and no file is left" ls temporary
contains "a plugin is named in full" \
    "$(vramsim deploy ./tlsf.so,region:16MiB -- printenv VRAMSIM_DEPLOY_POLICY 2>/dev/null)" \
    "$(realpath tlsf.so),region:"

if [[ -n $SANITIZER_FLAGS ]]; then
    skip "inside Python" "it cannot load a sanitized library"
    finish
    exit
fi

careless=(python3 -c $'try: import torch\nexcept BaseException: pass')
TORCH_CUDA='' exits "a PyTorch without CUDA stops the program" 3 "not built for NVIDIA's CUDA" \
    vramsim deploy paged -- "${careless[@]}"
for release in 2.7.1 2.17.0; do
    TORCH_VERSION=$release exits "so does $release" 3 "needs PyTorch 2.8 to 2.16, not $release" \
        vramsim deploy paged -- "${careless[@]}"
done

if [[ -z ${VRAMSIM_TEST_TORCH-} || $VRAMSIM == /bin/false ]]; then
    skip "inside a real allocator library" "VRAMSIM_TEST_TORCH is not set"
    finish
    exit
fi

ln -s "$VRAMSIM_TEST_TORCH"/{lib,include,version.py} site/torch
CXX=no-such-compiler exits "no compiler" 3 "no-such-compiler is missing" \
    vramsim deploy paged -- "${careless[@]}"
c++ -std=c++2a -w -shared -fPIC -pthread -I "$VRAMSIM_TEST_TORCH/include" \
    -I "$SOURCE_DIR/tools/virtual-driver/include" "$SOURCE_DIR/tests/deploy/programs.cpp" \
    -L "$VRAMSIM_TEST_TORCH/lib" -lc10_cuda -lc10 -Wl,--disable-new-dtags,-rpath,"$VRAMSIM_TEST_TORCH/lib" \
    -o programs.so
export TORCH_PROGRAMS=$PWD/programs.so

# run POLICY PROGRAM: its output on one line. Triples are allocated, reserved and peak MiB.
run() {
    vramsim deploy "$1" -- python3 -c "import os; os.chdir('/'); import torch; torch.run('$2')" 2>&1 |
        tr '\n' ' '
}

is "PyTorch's statistics are the policy's" "$(run paged statistics)" "6/16/16 10 2 6/6/6 "
contains "the summary at the end outlasts the program's resets" \
    "$(vramsim deploy paged -- python3 -c 'import os, torch
torch.run("statistics")
os.environ["TORCH_STARTED"] = ""' 2>&1)" "paged on GPU 0: peak reserved 16 MiB, peak allocated 16 MiB, retries 0"
exits "a launcher's import does not count as use" 3 "replaced PYTHONPATH" \
    vramsim deploy paged -- python3 -c 'import torch'
is "under the model of its own allocator, 10 MiB are split off a segment of 20" \
    "$(run torch statistics)" "6/20/20 14 2 6/20/20 "
is "settings that name a backend change nothing" \
    "$(PYTORCH_CUDA_ALLOC_CONF=backend:native,max_split_size_mb:128 run paged statistics)" \
    "6/16/16 10 2 6/6/6 "
is "a plugin runs from any folder" "$(run ./tlsf.so,region:32MiB statistics)" \
    "6/32/32 26 2 6/32/32 "
output=$(run paged full_card)
contains "a full card tells observers, and raises PyTorch's error" "$output" \
    "4096 CUDA out of memory. Tried to allocate 4.00 GiB. GPU 0 has a total capacity of 4.00 GiB"
contains "and the program goes on" "$output" " 1024/2048/2048 "
contains "explain knows the error" "$(vramsim explain - <<<"${output#4096 }" 2>&1)" "4,096 MiB"
is "threads share two GPUs" "$(VRAMSIM_VIRTUAL_GPUS=2 run paged threads_and_gpus)" "10 4 "
is "a graph's output goes back to its address" "$(run paged graph_tree)" "110 8/12/12 "
output=$(run paged refusals)
contains "IPC is refused" "$output" "between processes (IPC) does not work under the policy paged"
contains "and so are NCCL's hooks" "$output" "NCCL does not work"
is "an unsafe plugin is stopped, for good" \
    "$(run ./reusing_plugin.so two_streams | grep -o 'may still use that memory' | wc -l)" 2
is "a safe one is not" "$(run ./reusing_plugin.so,waits:stream two_streams)" "0/4/4 "
if grep -q per_process_memory_fraction site/torch/include/c10/cuda/CUDAAllocatorConfig.h; then
    contains "the memory fraction in PyTorch's settings holds" \
        "$(PYTORCH_CUDA_ALLOC_CONF=per_process_memory_fraction:0.125 run paged full_card)" \
        "512.00 MiB allowed"
fi

finish
