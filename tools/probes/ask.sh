#!/usr/bin/env bash
# ask.sh ALLOCATOR [ROUNDS]: builds the probe for a real allocator, plays the standard cases through
# it, in each round with other seeds, and prints its answers. README.md says what each one needs.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
allocator=${1:?usage: ask.sh tensorflow|rmm|cuda-async [ROUNDS]}
rounds=${2:-1}
cuda=${CUDA_HOME:-/usr/local/cuda}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mib=$((1 << 20))
seed=0

# script POLICY CAPACITY_MIB LARGEST_MIB [OPTION...]: one random case, with a seed of its own.
script() {
    seed=$((seed + 1))
    python3 -B "$here/scripts.py" "$allocator-$seed" "$1" --capacity $(($2 * mib)) \
        --largest $(($3 * mib)) --seed "$seed" --count 250 --live 14 "${@:4}"
}

tensorflow_cases() {
    local roomy=bfc,memory_limit:$((4000 * mib)) tight=bfc,memory_limit:$((900 * mib))
    script "$roomy" 0 400
    script "$roomy" 0 2
    script "$tight" 0 200
    script "$roomy" 700 200
    script "$tight,preallocate:True" 0 300
    script "$roomy,preallocate:True" 1000 300
    script "$tight,garbage_collection:True" 0 400
    script "$roomy,garbage_collection:True" 900 400
    script "$roomy,fragmentation_fraction:0.001" 0 100
}

rmm_cases() {
    local initial=initial_size:$((64 * mib))
    for streams in 1 2 4; do
        script rmm-pool 0 64 --streams "$streams"
        script rmm-pool 180 64 --streams "$streams"
        script "rmm-pool,maximum_size:$((150 * mib + 768))" 0 64 --streams "$streams"
        script "rmm-pool,$initial,maximum_size:$((300 * mib))" 200 64 --streams "$streams"
    done
}

# pool_script NAME LARGEST_MIB [OPTION...]: one random case for cuda-async, with the current seed.
pool_script() {
    python3 -B "$here/scripts.py" "$1$seed" cuda-async --largest $(($2 * mib)) --seed "$seed" \
        --count 300 "${@:3}"
}

async_cases() {
    for largest in 4 64 256 1024; do
        for live in 6 6 14 14 40 40; do
            seed=$((seed + 1))
            pool_script r "$largest" --live "$live"
        done
    done
    for largest in 64 256 1024; do
        seed=$((seed + 1))
        pool_script trim "$largest" --live 14 --trims 0.03
        pool_script streams "$largest" --live 14 --streams 3
    done
}

# Real programs leave many blocks of one size, which shows how ties are broken.
async_workloads() {
    for name in growing-batch rnn-varlen; do
        zstd -dcq "$here/../../traces/$name.pickle.zst" >"$scratch/snapshot"
        python3 -B "$here/scripts.py" "default-pool-$name" cuda-async \
            --snapshot "$scratch/snapshot" | sed -n 1,5000p
    done
}

all_rounds() {
    for ((round = 0; round < rounds; round++)); do "$1"; done
}

ask_tensorflow() {
    local root=${PACKAGES:?set PACKAGES to the folder that pip installed into}/tensorflow
    g++ -std=c++17 -w -DNDEBUG -I"$root/include" "$here/tensorflow_bfc.cpp" -o "$scratch/probe" \
        "$root/libtensorflow_framework.so.2" -Wl,-rpath,"$root"
    all_rounds tensorflow_cases | TF_CPP_MIN_LOG_LEVEL=3 "$scratch/probe"
}

ask_rmm() {
    local rmm=${PACKAGES:?set PACKAGES to the folder that pip installed into}/librmm
    local logger=$PACKAGES/rapids_logger
    g++ -std=c++20 -I"$rmm/include" -I"$rmm/include/rapids" -I"$logger/include" -I"$cuda/include" \
        "$here/rmm_pool.cpp" -o "$scratch/probe" -L"$rmm/lib64" -L"$logger/lib64" \
        -L"$cuda/lib64" -lrmm -lrapids_logger -lcudart
    all_rounds rmm_cases | LD_LIBRARY_PATH=$rmm/lib64:$logger/lib64:$cuda/lib64 \
        RMM_DEBUG_LOG_FILE=$scratch/log "$scratch/probe"
}

ask_async() {
    "$cuda/bin/nvcc" -std=c++17 -arch=native "$here/cuda_async.cu" -o "$scratch/probe"
    all_rounds async_cases >"$scratch/script"
    async_workloads >>"$scratch/script"
    "$scratch/probe" <"$scratch/script"
}

case $allocator in
tensorflow) ask_tensorflow ;;
rmm) ask_rmm ;;
cuda-async) ask_async ;;
*)
    echo "ask.sh: no probe for $allocator" >&2
    exit 2
    ;;
esac
