"""`shardwright.jax.jit` does what `jax.jit` does, or says that it cannot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import shardwright
from shardwright.jax import jit
from shardwright.jax._devices import machine_of

MESH = Mesh(np.array(jax.devices()).reshape(2, 4), ("data", "model"))
PLAN = """
version = 1
grid = { axes = ["data", "model"], shape = [2, 4] }
shard = [
  { arguments = "x", split = [["data"], []] },
  { arguments = "weights.layers.*.up", split = [[], ["model"]] },
  { arguments = "weights['layers'][0]['down']", split = [["model"], []] },
]
"""


def on(*axes: Any) -> NamedSharding:
    return NamedSharding(MESH, P(*axes))


def numbers(*shape: int) -> Any:
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def assert_close(ours: Any, theirs: Any) -> None:
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4), ours, theirs)


def mlp(weights: Any, x: Any) -> Any:
    for layer in weights["layers"]:
        x = jnp.tanh(x @ layer["up"]) @ layer["down"]
    return x


def mlp_arguments() -> tuple[Any, Any]:
    return {"layers": [{"up": numbers(16, 32), "down": numbers(32, 16)}]}, numbers(8, 16)


def counted(function: Callable[..., Any]) -> tuple[Callable[..., Any], list[None]]:
    traces: list[None] = []

    def traced(weights: Any, x: Any) -> Any:
        traces.append(None)
        return function(weights, x)

    return traced, traces


def test_committed_arrays_give_the_layouts_and_xla_has_nothing_left_to_partition() -> None:
    weights, x = mlp_arguments()
    layouts = {"layers": [{"up": on(None, "model"), "down": on("model")}]}, on("data")
    placed = jax.device_put((weights, x), layouts)
    step = jit(mlp)
    assert_close(step(*placed), mlp(weights, x))
    assert step.shardings(*placed) == layouts
    text = step.lower(*placed).as_text()
    assert "sdy.manual_computation" in text and "tensor<4x8xf32>" in text
    assert_close(step.lower(*placed).compile()(*placed), mlp(weights, x))


def test_each_layout_has_its_own_program() -> None:
    double, x = jit(lambda x: 2 * x), numbers(8, 8)
    for layout in (on("data"), on(None, "model"), on("data")):
        assert double(jax.device_put(x, layout)).sharding.is_equivalent_to(layout, 2)


def test_a_function_without_layouts_stays_on_its_device() -> None:
    double = jit(lambda x: 2 * x)
    assert not double(numbers(4)).committed
    for device in jax.devices()[2:4]:
        assert double(jax.device_put(numbers(4), device)).devices() == {device}


def test_a_plan_places_arrays_by_their_paths_and_is_traced_once(tmp_path: Path) -> None:
    (tmp_path / "plan.toml").write_text(PLAN)
    function, traces = counted(mlp)
    step, arguments = jit(function, plan=tmp_path / "plan.toml"), mlp_arguments()
    layouts = step.shardings(*arguments)
    assert [it.spec for it in jax.tree.leaves(layouts)] == [P("model"), P(None, "model"), P("data")]
    for place in (layouts, jax.devices()[3], on(), None):
        assert_close(step(*jax.device_put(arguments, place)), mlp(*arguments))
    assert len(traces) == 1


def test_keyword_and_static_arguments() -> None:
    @jit(static_argnames="power")
    def scale(x: Any, power: int, *, by: Any = 1.0) -> Any:
        return {"y": x**power * by, "nothing": None}

    x = jax.device_put(numbers(8, 4), on("data"))
    assert_close(scale(x, 2, by=3.0)["y"], x**2 * 3)
    assert_close(scale(x, power=3)["y"], x**3)
    assert scale.shardings(x, 2, by=3.0) == ((on("data"), None), {"by": on()})
    assert scale(x.astype(jnp.bfloat16), 2, by=3.0)["y"].dtype == jnp.bfloat16


def test_a_donated_argument_is_used_up_and_comes_back_in_its_layout() -> None:
    x = jax.device_put(numbers(8, 8), on("data", "model"))
    y = jit(lambda x, unused: x.T + 1, donate_argnames="x")(x, 3)
    assert x.is_deleted() and y.sharding == on("data", "model")
    assert_close(y, numbers(8, 8).T + 1)


def test_stated_layouts_constraints_and_shard_map() -> None:
    def function(x: Any) -> Any:
        x = jax.lax.with_sharding_constraint(x + 1, on(None, "model"))
        total = jax.shard_map(
            lambda it: jax.lax.psum(it, "model"), mesh=MESH, in_specs=P(None, "model"), out_specs=P()
        )
        return total(x)

    y = jit(function, in_shardings=on("data"), out_shardings=on("model"))(numbers(8, 8))
    assert y.sharding == on("model")
    assert_close(y, jax.jit(function)(numbers(8, 8)))
    assert_close(jit(function)(numbers(8, 8)), y)


def test_explicit_axes_and_another_order_of_devices() -> None:
    mesh = Mesh(np.array(jax.devices()[::-1]).reshape(4, 2), ("a", "b"), (AxisType.Explicit,) * 2)
    with jax.set_mesh(mesh):
        x = jax.device_put(numbers(8, 4), P("a", "b"))
        total = jit(lambda x: x.sum(1))
        assert total(x).sharding == NamedSharding(mesh, P("a"))
        assert_close(jax.jit(lambda x: total(x) + 1)(x), numbers(8, 4).sum(1) + 1)


def test_typed_keys_give_the_numbers_of_jax() -> None:
    def noisy(key: Any, keys: Any, x: Any) -> Any:
        key, own = jax.random.split(key)
        return key, x + jax.random.normal(own, x.shape) + jax.vmap(jax.random.uniform)(keys)[:, None]

    keys = jax.device_put(jax.random.split(jax.random.key(1), 8), on("data"))
    arguments = jax.random.key(0), keys, jax.device_put(numbers(8, 8), on("data", "model"))
    ours, theirs = jit(noisy)(*arguments), jax.jit(noisy)(*arguments)
    assert ours[0] == theirs[0]
    assert_close(ours[1], theirs[1])


def test_the_elementwise_ops_of_newer_versions_are_split() -> None:
    def powers(x: Any) -> Any:
        return jnp.log2(1 + jnp.exp2(x))

    x = jax.device_put(numbers(8, 8), on("data", "model"))
    assert_close(jit(powers)(x), powers(x))
    assert jit(powers).explain(x)["bytes_per_device"] == 0


def test_it_can_be_called_inside_another_jit_and_as_a_method() -> None:
    step, (weights, x) = jit(mlp, plan=shardwright.Plan(PLAN)), mlp_arguments()
    assert_close(jax.jit(lambda x: step(weights, step(weights, x)) + 1)(x), mlp(weights, mlp(weights, x)) + 1)

    class Scaler:
        factor = 3

        @jit(static_argnums=0)
        def scale(self, x: Any) -> Any:
            return self.factor * x

    assert_close(Scaler().scale(jax.device_put(x, on("data"))), 3 * x)


def test_a_setting_of_jax_is_part_of_the_signature() -> None:
    count = jit(lambda x: jnp.arange(8) + x.astype(int))
    x = jax.device_put(numbers(8), on("data"))
    assert count(x).dtype == np.int32
    with jax.enable_x64():
        assert count(x).dtype == np.int64


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda x: jax.grad(jit(jnp.sum))(x), "outside `grad`"),
        (lambda x: jax.vmap(jit(jnp.sum))(x), "outside `vmap`"),
        (lambda x: jax.jit(jit(jnp.sum))(x), "`in_shardings` or a plan"),
        (lambda x: jax.jit(lambda y: jit(lambda z: z + y)(y))(x), "closes over"),
        (lambda x: jit(lambda y: jax.debug.print("{}", y))(x), "calls back into Python"),
    ],
)
def test_what_it_cannot_do_is_an_error(use: Callable[[Any], Any], words: str) -> None:
    with pytest.raises(shardwright.Unsupported, match=words):
        use(jax.device_put(numbers(8, 8), on("data")))


def test_a_mistake_in_a_plan_names_the_nearest_path() -> None:
    with pytest.raises(shardwright.InvalidInput, match=r"weights\.layers\.0\.up") as raised:
        jit(mlp, plan=shardwright.Plan(PLAN.replace("*.up", "0.upp")))(*mlp_arguments())
    assert raised.value.diagnostics[0].line == 6


def test_reports_and_warnings_point_at_python_lines() -> None:
    report = jit(mlp, plan=shardwright.Plan(PLAN)).explain(*mlp_arguments())
    assert [it["kind"] for it in report["collectives"]] == ["all_reduce"]
    assert "test_jax.py:" in str(report) and "_program.py" not in str(report)
    assert report._repr_html_().startswith("<iframe")

    def unknown(x: Any) -> Any:
        return jax.ffi.ffi_call("acme", jax.ShapeDtypeStruct(x.shape, x.dtype))(x)

    with pytest.warns(shardwright.ShardingWarning, match="no sharding rule") as caught:
        jit(unknown).shardings(jax.device_put(numbers(8), on("data")))
    assert (caught[0].filename, caught[0].lineno) == (__file__, unknown.__code__.co_firstlineno + 1)


def test_devices_that_are_not_at_hand_can_be_planned_for_but_not_called() -> None:
    step = jit(mlp, plan=shardwright.Plan(PLAN.replace("[2, 4]", "[8, 32]")), machine="h100")
    shapes = jax.eval_shape(mlp_arguments)
    assert step.explain(*shapes)["devices"] == 256
    assert dict(step.shardings(*shapes)[1].mesh.shape) == {"data": 8, "model": 32}
    assert "mhlo.num_partitions = 256" in step.lower(*shapes).as_text()
    with pytest.raises(shardwright.RequestError, match="256 devices, but JAX has 8"):
        step(*mlp_arguments())


def test_the_kind_of_a_device_gives_its_machine() -> None:
    kinds = ["NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-80GB", "TPU v5 lite", "TPU v5", "NVIDIA RTX A1000"]
    assert list(map(machine_of, kinds)) == ["h100", "a100", "tpu-v5e", "tpu-v5p", None]
