"""A manual gradient against `jax.grad`: the rounding tolerance, the verdict and its evidence."""
