"""Trains a Flax transformer with Optax on 8 devices, and compares the losses with those of `jax.jit`.

With `PROCESS PORT` it is one of two processes that have 4 devices each.
"""

import hashlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn

import shardwright.jax

STEPS, WORDS, WIDTH, HEADS, LAYERS, BATCH, TOKENS = 20, 256, 128, 8, 2, 16, 32
OPTIMIZER = optax.adamw(1e-3)
PLAN = """
version = 1
grid = { axes = ["data", "model"], shape = [2, 4] }
shard = [
  { arguments = "tokens", split = [["data"], []] },
  { arguments = "*.{query,key,value}.kernel", split = [[], ["model"], []] },
  { arguments = "*.out.kernel", split = [["model"], [], []] },
  { arguments = "*.up.kernel", split = [["data"], ["model"]] },
  { arguments = "*.down.kernel", split = [["model"], ["data"]] },
]
"""


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        attention = nn.MultiHeadDotProductAttention(HEADS, dropout_rate=0.1, deterministic=False)
        x += attention(nn.LayerNorm()(x), mask=nn.make_causal_mask(x[..., 0]))
        return x + nn.Dense(WIDTH, name="down")(nn.gelu(nn.Dense(4 * WIDTH, name="up")(nn.LayerNorm()(x))))


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        words = nn.Embed(WORDS, WIDTH)
        x = words(tokens) + nn.Embed(TOKENS, WIDTH)(jnp.arange(TOKENS))
        for _ in range(LAYERS):
            x = Block()(x)
        return words.attend(nn.LayerNorm()(x))


def train_step(weights: Any, state: Any, tokens: jax.Array) -> tuple[Any, Any, jax.Array]:
    def loss(weights: Any) -> jax.Array:
        key = jax.random.fold_in(jax.random.key(1), state[0].count)
        scores = Transformer().apply(weights, tokens[:, :-1], rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(scores, tokens[:, 1:]).mean()

    value, gradients = jax.value_and_grad(loss)(weights)
    updates, state = OPTIMIZER.update(gradients, state, weights)
    return optax.apply_updates(weights, updates), state, value


def train(step: Callable[..., Any], weights: Any, state: Any, tokens: Any) -> dict[str, Any]:
    jax.clear_caches()
    losses, seconds = [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        weights, state, loss = jax.block_until_ready(step(weights, state, tokens))
        seconds.append(time.perf_counter() - start)
        losses.append(float(loss))
    return {"losses": losses, "first_s": seconds[0], "later_ms": 1e3 * statistics.median(seconds[2:])}


def main() -> None:
    if sys.argv[1:]:
        jax.config.update("jax_num_cpu_devices", 4)
        address = f"127.0.0.1:{sys.argv[2]}"
        jax.distributed.initialize(address, 2, int(sys.argv[1]), coordinator_bind_address=address)
    else:
        jax.config.update("jax_num_cpu_devices", 8)
    tokens = np.random.default_rng(0).integers(0, WORDS, (BATCH, TOKENS + 1), np.int32)
    weights = jax.jit(Transformer().init)(jax.random.key(0), tokens[:, :-1])
    arguments = jax.device_get((weights, OPTIMIZER.init(weights), tokens))
    runs = {}
    for name, plan in (("plan", shardwright.Plan(PLAN)), ("auto", "auto")):
        step = shardwright.jax.jit(train_step, donate_argnums=(0, 1), plan=plan)
        runs[name] = train(step, *arguments)
        runs[name]["program"] = hashlib.sha256(step.lower(*arguments).as_text().encode()).hexdigest()
        if name == "plan":
            layouts = step.shardings(*arguments)
            theirs = jax.jit(train_step, donate_argnums=(0, 1), out_shardings=(*layouts[:2], None))
            runs["jax.jit"] = train(theirs, *jax.device_put(arguments, layouts))
        np.testing.assert_allclose(runs[name]["losses"], runs["jax.jit"]["losses"], rtol=1e-4)
    print(json.dumps(runs))


if __name__ == "__main__":
    main()
