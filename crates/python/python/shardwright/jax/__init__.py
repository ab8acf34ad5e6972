"""`jax.jit`, partitioned by Shardwright and run by XLA."""

from shardwright.jax._jit import Jitted, jit

__all__ = ["Jitted", "jit"]
