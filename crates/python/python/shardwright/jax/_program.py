"""A function, partitioned for one signature."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
from jax.sharding import NamedSharding, PartitionSpec, Sharding

from shardwright._engine import Module, Output
from shardwright._errors import InvalidInput, RequestError, Unsupported, warn
from shardwright._files import StrPath
from shardwright._plan import Plan
from shardwright._report import Report
from shardwright._text import opened
from shardwright.jax import _internals
from shardwright.jax._devices import Devices, Pool, machine_of


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options of `jit` that are Shardwright's own, and those for XLA."""

    plan: Plan | Literal["auto"] | None
    machine: StrPath | None
    memory: int | str | None
    devices: Devices
    compiler_options: dict[str, Any] | None


def dotted(path: str) -> str:
    """`params['layers'][0].up` as `params.layers.0.up`."""
    return re.sub(r"\['(.*?)'\]|\[(\d+)\]", lambda key: f".{key[1] or key[2] or ''}", path)


class Program:
    """What `traced` becomes. `meshes` are those of the user, which its layouts use where they can."""

    def __init__(self, traced: jax.stages.Traced, settings: Settings, meshes: Sequence[Any]) -> None:
        lowered = _lower(traced)
        self.name, self.out_tree = traced.fun_name, traced.out_tree
        self._settings, self._result_types = settings, traced.jaxpr.out_avals
        self._source = lowered.as_text(debug_info=True)
        self._donated = [index for index, it in enumerate(jax.tree.leaves(lowered.args_info)) if it.donated]
        self._names = _internals.argument_names(lowered)
        self._pool = _pool(lowered, settings)
        self._pool.meshes.extend(meshes)
        kind = (self._pool.devices or jax.devices())[0].device_kind
        has_own = isinstance(settings.plan, Plan) and settings.plan._native.machine()
        self._machine = settings.machine or (None if has_own else machine_of(kind))
        try:
            self.plan, output = self._partition()
        except InvalidInput as error:
            # A newer JAX may print an op that we do not know. In generic form it is carried along.
            if not any("custom form" in it.message for it in error.diagnostics):
                raise
            self._source = _internals.generic_text(lowered)
            self.plan, output = self._partition()
        warn(output.warnings if self._pool.count > 1 else ())
        self._text = output.text
        types = [*traced.jaxpr.in_avals, *self._result_types]
        layouts = _internals.boundary(self._text)
        if len(layouts) != len(types):
            raise Unsupported("JAX passes the function's constants as arguments; pass them yourself")
        shardings = [self._sharding(layout, ty.ndim) for layout, ty in zip(layouts, types, strict=True)]
        self.in_shardings, self.out_shardings = shardings[: len(self._names)], shardings[len(self._names) :]

    def _partition(self) -> tuple[Plan | None, Output]:
        plan = self.find_plan() if self._settings.plan == "auto" else self._settings.plan
        return plan, self._module(plan).output()

    def _module(self, plan: Plan | None) -> Module:
        named = plan and plan._with_names(map(dotted, self._names))
        module = opened(self._source, f"<jit({self.name})>")
        return module.configure(plan=named, machine=self._machine, memory=self._settings.memory)

    def _sharding(self, layout: Any, rank: int) -> NamedSharding:
        axes, numbers, split = layout or ((), (), ())
        mesh = self._pool.mesh(axes, numbers) if axes or not self._pool.meshes else self._pool.meshes[0]
        # The module sees a random key with a further dimension.
        entries = [axes[0] if len(axes) == 1 else axes or None for axes in split[:rank]]
        while entries and entries[-1] is None:
            entries.pop()
        return NamedSharding(mesh, PartitionSpec(*entries))

    def find_plan(self) -> Plan:
        """The fastest plan that keeps the layouts which the function has of its own."""
        return self._module(None).plan(self._pool.count)

    def explain(self) -> Report:
        """What a call costs."""
        return self._module(self.plan).explain()

    @property
    def is_abstract(self) -> bool:
        """Whether it is for devices that are not at hand."""
        return self._pool.devices is None

    def trace(self, *arguments: Any) -> list[Any]:
        """Adds a call to the current trace."""
        return _internals.call_module(self._text, self._pool.count, self._result_types, *arguments)

    @functools.cached_property
    def call(self) -> Callable[..., list[Any]]:
        """It as a jitted function, from the leaves of its arguments to those of its results."""

        def partitioned(*arguments: Any) -> list[Any]:
            return self.trace(*arguments)

        partitioned.__name__ = self.name
        # On one device, arrays stay where they are and uncommitted ones stay so.
        layouts: dict[str, Any] = {
            "in_shardings": tuple(self.in_shardings),
            "out_shardings": self.out_shardings,
        }
        return jax.jit(
            partitioned,
            donate_argnums=self._donated,
            compiler_options=self._settings.compiler_options,
            **(layouts if self._pool.count > 1 else {}),
        )

    def accepts(self, index: int, sharding: Sharding, rank: int) -> bool:
        """Whether an array with `sharding` is in the place of an argument."""
        own = self.in_shardings[index]
        return not self.is_abstract and sharding.is_equivalent_to(own, rank)

    def misplaced(self, layouts: Sequence[Sharding | None], ranks: Sequence[int]) -> list[int]:
        """The arguments that JAX will not put in their places by itself. An uncommitted one has no layout."""
        if self._pool.devices is None:
            raise RequestError(
                f"the function is partitioned for {self._pool.count} devices, but JAX has "
                f"{jax.device_count()}; only `explain`, `shardings`, `plan` and `lower` work without them"
            )
        is_local = all(device.process_index == jax.process_index() for device in self._pool.devices)
        return [
            index
            for index, (layout, rank) in enumerate(zip(layouts, ranks, strict=True))
            if self._pool.count > 1 and not (self.accepts(index, layout, rank) if layout else is_local)
        ]


def _lower(traced: jax.stages.Traced) -> jax.stages.Lowered:
    has_more = len(traced.jaxpr.in_avals) > len(jax.tree.leaves(traced.args_info))
    if has_more or any(isinstance(constant, _internals.Tracer) for constant in traced.jaxpr.consts):
        raise Unsupported("the function closes over a value that is being traced; pass it as an argument")
    lowered: jax.stages.Lowered = traced.lower(lowering_platforms=(jax.default_backend(),))
    _internals.refuse_effects(lowered)
    return lowered


def _pool(lowered: jax.stages.Lowered, settings: Settings) -> Pool:
    """The devices that the function's own layouts name, or else those for its plan."""
    count = _internals.device_count(lowered)
    if count > 1 or (settings.plan is None and settings.devices is None):
        asked = settings.devices if isinstance(settings.devices, int | None) else len(settings.devices)
        if asked not in (None, count):
            raise RequestError(
                f"the function's own layouts are for {count} devices, but `devices` has {asked}"
            )
        return Pool(count, _internals.lowered_devices(lowered))
    if settings.plan is None:
        raise RequestError('`devices` needs a plan: give `plan="auto"`, or one of your own')
    planned = math.prod(settings.plan.grid.values()) if isinstance(settings.plan, Plan) else None
    return Pool.choose(settings.devices, planned)
