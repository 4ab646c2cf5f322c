"""Plays a probe script of one case through JAX's GPU allocator. README.md describes the lines."""

import ctypes
import os
import sys
import time
from typing import Any

import jax
import numpy


def fill_card(room: int) -> None:
    """Takes all but `room` bytes of the card from outside JAX."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, address = ctypes.c_void_p(), ctypes.c_uint64()
    available, total = ctypes.c_size_t(), ctypes.c_size_t()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuMemGetInfo_v2(ctypes.byref(available), ctypes.byref(total))
    size = ctypes.c_size_t((available.value - room) >> 21 << 21)
    if driver.cuMemAlloc_v2(ctypes.byref(address), size) != 0:
        sys.exit("could not fill the card")


def allocate(size: int) -> Any:
    try:
        return jax.device_put(numpy.zeros(size, numpy.uint8)).block_until_ready()
    except (RuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        return None


def free(device: Any, array: Any) -> None:
    """Returns once the allocator has the block back, which can happen on another thread."""
    before = device.memory_stats()["bytes_in_use"]
    array.delete()
    while device.memory_stats()["bytes_in_use"] == before:
        time.sleep(0.001)


def main() -> None:
    _, name, policy, capacity = sys.stdin.readline().split()
    grows = "preallocate:False" in policy
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false" if grows else "true"
    device = jax.devices("gpu")[0]
    if int(capacity):
        fill_card(int(capacity))
    print(
        "case",
        name,
        f"{policy},memory_limit:{device.memory_stats()['bytes_limit']}",
        capacity,
    )
    arrays: dict[str, Any] = {}
    for line in sys.stdin:
        verb, key, size, stream = line.split()[:4]
        address = 0
        if verb == "a" and (array := allocate(int(size))) is not None:
            arrays[key] = array
            address = array.unsafe_buffer_pointer()
        elif verb == "f" and key in arrays:
            free(device, arrays.pop(key))
        stats = device.memory_stats()
        print(
            verb,
            key,
            size,
            stream,
            address,
            stats["pool_bytes"],
            stats["bytes_in_use"],
            flush=True,
        )


if __name__ == "__main__":
    main()
