"""Prints what a call costs when the function does next to nothing, beside `jax.jit`."""

import timeit
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import shardwright.jax

CALLS = 200


def microseconds(jit: Any, arrays: list[jax.Array]) -> float:
    step = jit(lambda arrays: [it + 1 for it in arrays])
    return min(timeit.repeat(lambda: jax.block_until_ready(step(arrays)), number=CALLS)) / CALLS * 1e6


def main() -> None:
    jax.config.update("jax_num_cpu_devices", 8)
    layout = NamedSharding(Mesh(jax.devices(), "data"), PartitionSpec("data"))
    for count in (1, 100):
        arrays = [jax.device_put(np.zeros(8, np.float32), layout) for _ in range(count)]
        ours, theirs = (microseconds(jit, arrays) for jit in (shardwright.jax.jit, jax.jit))
        print(f"{count} arrays: {ours:.0f} µs, and with jax.jit {theirs:.0f} µs")


if __name__ == "__main__":
    main()
