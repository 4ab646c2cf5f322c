#!/usr/bin/env bash
# The bundled policies other than torch, on traces small enough to work out by hand.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# bfc
three='alloc a 2MiB; alloc b 2MiB; alloc c 5MiB'
is "bfc: regions double" "$(outcome "$three" bfc)" "ok 14 14"
is "bfc: a block under twice the request is not split" "$(field peak_allocated bfc)" $((12 * MIB))
is "bfc: half of the second region is left over" "$(field peak_inactive_split bfc)" $((2 * MIB))
is "bfc: the capacity is its limit" "$(outcome "$three" bfc --capacity 12MiB)" "ok 12 12"
is "bfc: so is --limit, if lower" "$(outcome "$three" bfc --capacity 1GiB --limit 12MiB)" "ok 12 12"
is "bfc: it keeps its regions" "$(outcome 'alloc a 1MiB; free a; empty_cache' bfc)" "ok 2 2"
is "bfc: with no limit it preallocates three quarters of the card" \
    "$(outcome 'fact total-memory 4GiB; alloc a 1' bfc,preallocate:True)" "ok 3072 3072"
regrow='alloc a 8MiB; free a; alloc b 16MiB'
is "bfc: an idle region can use up the limit" "$(outcome "$regrow" bfc,memory_limit:20MiB)" "oom 8 8"
collecting=bfc,memory_limit:20MiB,garbage_collection:True
is "bfc: unless garbage is collected" "$(outcome "$regrow" $collecting)" "ok 16 16"
is "bfc: which is a retry" "$(field retries $collecting)" 1
rejects bfc,fragmentation_fraction:1.5 "fragmentation_fraction must be from 0 to 1"

# rmm-pool
three='alloc a 10MiB; alloc b 2MiB; alloc c 12MiB'
is "rmm-pool: it grows by its own size" "$(outcome "$three" rmm-pool)" "ok 40 40"
is "rmm-pool: or by half of what the maximum leaves" \
    "$(outcome "$three" rmm-pool,maximum_size:40MiB)" "ok 32 32"
is "rmm-pool: an initial size beyond the card is an out-of-memory result" \
    "$(outcome "$three" rmm-pool,initial_size:1GiB --capacity 100MiB)" "oom 0 0"
halves='alloc a 4MiB; alloc b 4MiB; free a stream=1; free b stream=2'
is "rmm-pool: lists merge before it grows" \
    "$(outcome "$halves; alloc c 8MiB" rmm-pool,initial_size:8MiB)" "ok 8 8"
is "rmm-pool: a choice between lenders makes the run an estimate" \
    "$(field fidelity rmm-pool,initial_size:8MiB)" estimate
is "rmm-pool: a stream borrows from another" \
    "$(outcome 'alloc a 4MiB; free a; alloc b 4MiB stream=1' rmm-pool)" "ok 4 4"
is "rmm-pool: with one lender the run is a prediction" "$(field fidelity rmm-pool)" predicted
is "rmm-pool: Python's pool starts with half of the free memory" \
    "$(outcome 'alloc a 1MiB' rmm-pool,preallocate:True --capacity 100MiB)" "ok 50 50"
is "rmm-pool: which is an estimate on an unknown card" \
    "$(field fidelity rmm-pool,preallocate:True)" estimate
is "rmm-pool: at the maximum it releases an idle region" \
    "$(outcome 'alloc a 8MiB' rmm-pool,initial_size:2MiB,maximum_size:8MiB)" "ok 8 8"
is "rmm-pool: whose name needs no release" "$(field policy rmm-pool@26.10)" rmm-pool
is "rmm-pool: 26.08 fails there" \
    "$(outcome 'alloc a 8MiB' rmm-pool@26.08,initial_size:2MiB,maximum_size:8MiB)" "oom 2 2"
rejects rmm-pool,initial_size:1MiB,preallocate:True "not both"
rejects rmm-pool,initial_size:1000 "initial_size must be a multiple of 256"
rejects rmm-pool,initial_size:2GiB,maximum_size:1GiB "initial_size is above maximum_size"

# cuda-async
is "cuda-async: it grows by what is missing, in steps of 32 MiB" \
    "$(outcome 'alloc a 1; alloc b 33MiB' cuda-async)" "ok 64 64"
is "cuda-async: it is an estimate" "$(field fidelity cuda-async)" estimate
is "cuda-async: it is PyTorch's other backend" "$(field digest torch,backend:cudaMallocAsync)" \
    "$(field digest cuda-async)"
holes='alloc small 32MiB; alloc wall 32MiB; alloc large 64MiB'
is "cuda-async: spare steps move before it grows" \
    "$(outcome "$holes; free small; free large; alloc a 128MiB" cuda-async)" "ok 160 160"
is "cuda-async: a step in partial use stays" \
    "$(outcome 'alloc a 31MiB; alloc b 1MiB; free a; alloc c 32MiB' cuda-async)" "ok 64 64"
is "cuda-async: a stream borrows from another" \
    "$(outcome 'alloc a 31MiB; alloc b 1MiB; free a; alloc c 31MiB stream=1' cuda-async)" "ok 32 32"
# The 2 MiB request can cut the 30 MiB block that its stream holds, or fill an idle hole of 2 MiB.
own='alloc a 30MiB; alloc wall 32MiB; alloc b 1MiB; alloc c 1MiB; alloc d 32MiB; free b; free c'
own+='; synchronize; free a'
is "cuda-async: a stream's own blocks come before a better fit" \
    "$(outcome "$own; alloc e 2MiB; alloc f 30MiB" cuda-async)" "ok 128 128"
is "cuda-async: until a synchronization retires them" \
    "$(outcome "$own; synchronize; alloc e 2MiB; alloc f 30MiB" cuda-async)" "ok 96 96"
middle='alloc all 128MiB; free all; alloc a 1MiB; alloc b 126MiB; alloc c 1MiB; free b'
is "cuda-async: empty_cache releases whole steps" "$(outcome "$middle; empty_cache" cuda-async)" \
    "ok 128 64"
is "cuda-async: a synchronization releases nothing" "$(outcome "$middle; synchronize" cuda-async)" \
    "ok 128 128"
is "cuda-async: except down to a threshold" \
    "$(outcome "$middle; synchronize" cuda-async,release_threshold:90MiB)" "ok 128 96"
is "cuda-async: a request that cannot be met takes what there is" \
    "$(outcome "$holes; free small; alloc a 96MiB" cuda-async --capacity 170MiB)" "oom 160 160"
is "cuda-async: moving needs no room on the card" \
    "$(outcome "$holes; free small; free large; alloc a 96MiB" cuda-async --capacity 128MiB)" \
    "ok 128 128"
is "cuda-async: --limit bounds requested bytes, not reserved ones" \
    "$(outcome 'alloc a 1MiB; alloc b 1MiB' cuda-async --limit 2MiB)" "ok 32 32"
is "cuda-async: to the byte" "$(outcome 'alloc a 1MiB; alloc b 1' cuda-async --limit 1MiB)" \
    "oom 32 32"
is "cuda-async: it can outgrow the card that it was recorded on" \
    "$(outcome 'fact total-memory 64MiB; alloc a 64MiB; alloc b 128MiB' cuda-async)" "ok 192 192"

finish
