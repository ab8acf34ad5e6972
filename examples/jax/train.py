"""Partitions a training step with Shardwright, and runs it on eight devices that XLA simulates."""

import dataclasses
import subprocess
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend import mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib.mlir.dialects import stablehlo

Params = dict[str, jax.Array]
LAYERS, VOCABULARY, WIDTH, HIDDEN, BATCH, LENGTH = 3, 64, 16, 32, 8, 4


def layer(x: jax.Array, weights: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
    up, down = weights
    normed = x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-6)
    return x + jnp.tanh(normed @ up) @ down, None


def loss(params: Params, tokens: jax.Array) -> jax.Array:
    x, _ = jax.lax.scan(layer, params["table"][tokens[:, :-1]], (params["up"], params["down"]))
    scores = jax.nn.log_softmax(x @ params["table"].T)
    return -jnp.mean(jnp.sum(scores * jax.nn.one_hot(tokens[:, 1:], VOCABULARY), axis=-1))


def step(params: Params, tokens: jax.Array) -> tuple[Params, jax.Array]:
    value, gradients = jax.value_and_grad(loss)(params, tokens)
    return jax.tree.map(lambda weight, gradient: weight - 0.1 * gradient, params, gradients), value


def partitioned(jitted: Any, *arguments: Any) -> Callable[..., Any]:
    """`jitted`, which must have `out_shardings`, as Shardwright partitions it."""
    source = jitted.lower(*arguments).as_text(debug_info=True)
    text = subprocess.check_output(["shardwright", "partition", "-"], input=source, text=True)
    code = mlir.serialize_portable_artifact(text, stablehlo.get_current_version(), True)
    exported = jax.export.export(jitted)(*arguments)
    return dataclasses.replace(exported, mlir_module_serialized=code).call


def sharded_step() -> tuple[Any, Params, jax.Array]:
    """The step with its layouts, and random arguments in them."""
    mesh = Mesh(np.array(jax.devices()).reshape(2, 4), ("data", "model"))

    def on(*axes: str | None) -> NamedSharding:
        return NamedSharding(mesh, PartitionSpec(*axes))

    layouts = {"table": on("model"), "up": on(None, "data", "model"), "down": on(None, "model", "data")}
    shapes = {"table": (VOCABULARY, WIDTH), "up": (LAYERS, WIDTH, HIDDEN), "down": (LAYERS, HIDDEN, WIDTH)}
    random = np.random.default_rng(0)
    params = {name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    tokens = random.integers(0, VOCABULARY, (BATCH, LENGTH + 1), np.int32)
    jitted = jax.jit(step, in_shardings=(layouts, on("data")), out_shardings=(layouts, on()))
    return jitted, jax.device_put(params, layouts), jax.device_put(tokens, on("data"))


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 8)
    jitted, params, tokens = sharded_step()
    ours, theirs = partitioned(jitted, params, tokens)(params, tokens), jitted(params, tokens)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-6), ours, theirs)
    print(f"loss {ours[1]:.4f}, as with XLA's own partitioner")
