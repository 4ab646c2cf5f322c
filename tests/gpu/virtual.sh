#!/usr/bin/env bash
# replay, validate and calibrate with --device cuda, on the virtual driver.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

export LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver VRAMSIM_VIRTUAL_MEMORY=24GiB
# shellcheck source=tests/gpu/any_driver.sh
. "$SOURCE_DIR/tests/gpu/any_driver.sh"

is "every bundled policy agrees on a full card" \
    "$(on_gpu '[.checks[].passed]' validate "$growing" --capacity 4700MiB --touch -p torch \
        -p torch,expandable_segments:True -p cuda-malloc -p cuda-async -p bfc -p rmm-pool \
        -p paged -p offline)" "[true,true,true,true,true,true,true,true]"
is "so does paged while it joins and moves pages" \
    "$(on_gpu '.checks[0] | [.passed, .real.syncs > 0]' validate "$TRACES/llama-varlen.pickle.zst" \
        --capacity 5226MiB --touch -p paged)" "[true,true]"
exits "the table says so" 0 "agrees for 1 of 1" vramsim validate four.trace --device cuda

# A policy that breaks the rule against global state: only its first replay, the GPU's, is padded.
cat >moody.c <<'END'
#include <vramsim/policy.h>
static unsigned replays;
static vs_status create(const vs_policy_config *config, void **state)
{
    replays++;
    *state = config->device;
    return VS_OK;
}
static void destroy(void *state) {}
static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    placement->size = request->size * (replays == 1 ? 2 : 1);
    return ((vs_device *)state)->allocate(state, placement->size, &placement->address);
}
static vs_status keep(void *state, vs_handle block, vs_stream stream) { return VS_OK; }
VS_PLUGIN = {VS_POLICY_ABI, sizeof(vs_policy), 0, "moody", "", 0, 0, create, destroy, allocate, keep};
END
# shellcheck disable=SC2086 # CC can be several words
$CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" moody.c -o moody.so
exits "a difference is exit status 1" 1 "differs" vramsim validate four.trace -p ./moody.so --device cuda
is "and is named" "$(on_gpu '.checks[0] | [.differences, .real.peak_reserved,
    .predicted.peak_reserved, .first_mismatch.allocation]' validate four.trace -p ./moody.so)" \
    "[[\"prediction\",\"placements\"],$((16 * MIB)),$((8 * MIB)),0]"

# A hosted allocator, beside a driver that like the real one has no NVML in it.
cat >nosy.c <<'END'
#include <dlfcn.h>
#include <stddef.h>
int cudaMalloc(void **pointer, size_t size);
void *take(size_t size)
{
    void *pointer = NULL;
    if (dlsym(dlopen("libnvidia-ml.so.1", RTLD_LAZY), "nvmlInit_v2"))
        cudaMalloc(&pointer, size);
    return pointer;
}
void keep(void) {}
END
# shellcheck disable=SC2086 # CC can be several words
$CC -w -shared -fPIC nosy.c -o nosy.so -Wl,-z,lazy
mkdir real
LC_ALL=C sed 's/nvmlInit_v2/noneInit_v2/g' "$LD_LIBRARY_PATH/libcuda.so.1" >real/libcuda.so.1
is "a library's calls reach the driver, and it still finds the stand-in for NVML" \
    "$(LD_LIBRARY_PATH=$PWD/real on_gpu '.checks[0] | [.passed, .real.status, .driver_peak_used]' \
        validate four.trace -p pluggable,lib:nosy.so,alloc:take,free:keep --touch)" \
    "[true,\"ok\",$((8 * MIB))]"

# Profiles
priced() {
    vramsim replay four.trace --no-db --profile "$1"
}
jq 'del(.costs.unmap)' card.json >lacking.json
jq '.costs.free.fixed_ns = -1' card.json >negative.json
jq '.granularity = 3' card.json >odd.json
echo '{}' >other.json
exits "a profile that lacks a call" 2 "lacks \`unmap\`" priced lacking.json
exits "a negative cost" 2 "\`fixed_ns\` must be a whole number" priced negative.json
exits "an impossible page size" 2 "power of two" priced odd.json
exits "another kind of JSON" 2 "not a device profile" priced other.json
exits "no JSON" 2 "line 1" priced four.trace
exits "no file" 2 "cannot read the profile absent.json" priced absent.json
exits "calibrate takes only a GPU" 2 "use cuda or cuda:N" vramsim calibrate --device sim

# Without a driver. An empty file hides the one that this machine may have.
mkdir hidden && touch hidden/libcuda.so.1
export LD_LIBRARY_PATH=$PWD/hidden
for command in "replay four.trace --device cuda" "validate four.trace --device cuda" calibrate; do
    # shellcheck disable=SC2086 # several words
    exits "${command%% *} says what is missing" 3 "needs an NVIDIA GPU" vramsim $command
done
is "once" "$(vramsim replay four.trace --device cuda 2>&1 | wc -l)" 1
if [[ $WITH_CUDA == yes ]]; then
    exits "so does record --cupti" 3 "needs an NVIDIA GPU" vramsim record --cupti -o none.trace touch ran
fi
also prints_nothing "and leaves nothing" find . -name ran -o -name vramsim.db -o -name 'none*'

finish
