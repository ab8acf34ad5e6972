"""Whole models under `shardwright.jax.jit`."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import shardwright.jax

TRAIN = [sys.executable, str(Path(__file__).parent / "jobs" / "train_flax.py")]
LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
MANUAL = Path(__file__).parents[3] / "docs" / "jax.md"


def test_a_flax_transformer_trains_alike_in_two_processes() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    jobs = [subprocess.Popen([*TRAIN, rank, port], stdout=subprocess.PIPE, env=LOOPBACK) for rank in "01"]
    try:
        first, second = (json.loads(job.communicate(timeout=900)[0].splitlines()[-1]) for job in jobs)
    finally:
        for job in jobs:
            job.kill()
    for name in ("plan", "auto"):
        assert first[name]["program"] == second[name]["program"]
        assert first[name]["losses"] == second[name]["losses"]
        assert first[name]["losses"][-1] < first[name]["losses"][0] - 1


def decode(weights: Any, cache: Any, token: jax.Array, position: jax.Array) -> tuple[Any, jax.Array]:
    x = weights["words"][token] + weights["places"][position]
    query, *new = (jnp.einsum("bd,dhk->bhk", x, weights[name]) for name in "qkv")
    keys, values = (old.at[:, position].set(own) for old, own in zip(cache, new, strict=True))
    scores = jnp.where(
        jnp.arange(keys.shape[1]) <= position, jnp.einsum("bhk,bshk->bhs", query, keys), -jnp.inf
    )
    x += jnp.einsum("bhs,bshk,dhk->bd", jax.nn.softmax(scores), values, weights["o"])
    return (keys, values), jnp.argmax(x @ weights["head"], -1)


def test_a_decoding_loop_with_a_donated_cache_gives_the_tokens_of_jax() -> None:
    shapes = {"words": (64, 32), "places": (12, 32), "head": (32, 64)} | dict.fromkeys("qkvo", (32, 8, 4))
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    plan = shardwright.Plan("""
        version = 1
        grid = { axes = ["data", "model"], shape = [2, 4] }
        shard = [
          { arguments = "cache.*", split = [["data"], [], ["model"], []] },
          { arguments = "weights.{q,k,v,o}", split = [[], ["model"], []] },
          { arguments = "weights.head", split = [[], ["model"]] },
        ]""")

    def generate(step: Any) -> list[list[int]]:
        cache, token, tokens = tuple(jnp.zeros((4, 12, 8, 4)) for _ in "kv"), jnp.arange(4), []
        for position in range(12):
            old, (cache, token) = cache, step(weights, cache, token, position)
            assert position == 0 or old[0].is_deleted()
            tokens.append(token.tolist())
        return tokens

    expected = generate(jax.jit(decode, donate_argnums=1))
    assert len(set(map(tuple, expected))) > 6
    for own in (plan, "auto"):
        assert generate(shardwright.jax.jit(decode, donate_argnums=1, plan=own)) == expected


def test_the_tutorial_runs_as_written(tmp_path: Path) -> None:
    tutorial = MANUAL.read_text(encoding="utf-8").split("\n## Reference")[0]
    (tmp_path / "tutorial.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)))
    printed = subprocess.check_output([sys.executable, "tutorial.py"], cwd=tmp_path, text=True)
    assert "on 256 devices" in printed
    assert shardwright.Plan.load(tmp_path / "plan.toml").grid
