"""A CuPy program to record. arrays.py cached|uncached

It prints the requests that it made of its allocator, as JSON.
"""

import json
import sys

import cupy

sizes: list[int] = []


def allocate(size: int) -> cupy.cuda.MemoryPointer:
    sizes.append(size)
    if sys.argv[1] == "cached":
        return cupy.get_default_memory_pool().malloc(size)
    return cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)


cupy.cuda.set_allocator(allocate)
for side in range(200, 3000, 100):
    grid = cupy.ones((side, side), dtype=cupy.float32)
    for _ in range(3):
        grid = (grid[1:] + grid[:-1]) / 2
print(json.dumps({"allocations": len(sizes), "total_bytes": sum(sizes)}))
