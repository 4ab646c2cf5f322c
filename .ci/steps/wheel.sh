#!/usr/bin/env bash
# Makes the sdist and from it the wheel, and uses that in a fresh environment outside the checkout.
set -euo pipefail

top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

CFLAGS=-O0 tools/python/make-wheel "$work" >"$work/log" 2>&1 || {
    tail -n 60 "$work/log"
    exit 1
}
cd "$work"
python3 -m venv environment
environment/bin/pip install --quiet --disable-pip-version-check ./*.whl

# The peak that the GPU reached.
trace=$top/traces/llama-varlen.pickle.zst
environment/bin/vramsim replay "$trace" -p recorded | grep '6,118 MiB'
PYTHONPATH=$top/tests/gpu/fake-torch environment/bin/python -B - "$trace" <<'END'
import sys, torch, vramsim
assert vramsim.replay(sys.argv[1], policies="recorded").runs[0].peak_reserved == 6118 << 20
with vramsim.record() as recording:
    torch.allocate(20)
assert vramsim.info(recording).gpus[0].allocations == 1
assert "vramsim.libs/libjansson" in open("/proc/self/maps").read()
END

# Inside a PyTorch, the wheel's helpers must find one another and the bundled libraries.
if [[ -n ${VRAMSIM_TEST_TORCH-} ]]; then
    cp -R "$top/tests/deploy/stand-in" site
    ln -s "$VRAMSIM_TEST_TORCH"/{lib,include,version.py} site/torch
    LD_LIBRARY_PATH=$(echo "$PWD"/environment/lib/*/site-packages/vramsim/_install/libexec/vramsim/virtual-driver) \
    PYTHONPATH=site VRAMSIM_CACHE=$PWD/cache environment/bin/python -B -c 'import vramsim; vramsim.deploy()'
fi
echo "the wheel works"
