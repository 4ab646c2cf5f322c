"""A JAX program to record. XLA_PYTHON_CLIENT_ALLOCATOR=platform turns its pool off."""

import jax.numpy as jnp

for side in range(1000, 4000, 1000):
    grid = jnp.ones((side, side), dtype=jnp.float32)
    for _ in range(10):
        grid = (grid + grid) / 2
    grid.block_until_ready()
print("{}")
