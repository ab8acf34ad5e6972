"""`jit`: from the arguments of a call to the program for their signature."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

import jax
from jax.sharding import NamedSharding, Sharding

from shardwright._files import StrPath
from shardwright._plan import Plan, as_plan
from shardwright._report import Report
from shardwright.jax import _internals
from shardwright.jax._devices import Devices
from shardwright.jax._program import Program, Settings

P = ParamSpec("P")
R = TypeVar("R")


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Static:
    """A static argument, as a node without leaves. Its type tells 1 from 1.0 and `True`."""

    value: Hashable
    kind: type


def _is_static(node: Any) -> bool:
    return isinstance(node, _Static)


def _static_arguments(
    function: Callable[..., Any], numbers: int | Iterable[int] | None, names: str | Iterable[str] | None
) -> tuple[set[int], set[str]]:
    """As in `jax.jit`, either of the two follows from the other if only one is given."""
    by_number = {numbers} if isinstance(numbers, int) else set(numbers or ())
    by_name = {names} if isinstance(names, str) else set(names or ())
    if (numbers is None) != (names is None):
        for number, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and (
                number in by_number or parameter.name in by_name
            ):
                by_number.add(number)
                by_name.add(parameter.name)
    return by_number, by_name


def _describe(leaf: Any) -> tuple[Any, Sharding | None]:
    """The type of an argument, and its layout if it is committed to one."""
    if type(leaf) is _internals.ConcreteArray:
        array: Any = leaf
        return array.aval, array.sharding if array.committed else None
    if isinstance(leaf, jax.ShapeDtypeStruct):
        return jax.typeof(leaf), leaf.sharding
    ty = jax.typeof(leaf)
    if isinstance(leaf, _internals.Tracer):
        return ty, ty.sharding if ty.sharding.mesh.explicit_axes else None
    return ty, leaf.sharding if isinstance(leaf, jax.Array) and leaf.committed else None


class Jitted(Generic[P, R]):
    """A function that is partitioned and compiled once for each signature. `jit` makes one.

    Its methods take the arguments of a call, for whose arrays `jax.ShapeDtypeStruct`s may stand. Their
    `devices` replaces that of `jit`.
    """

    def __init__(self, function: Callable[P, R], settings: Settings, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._settings, self._options = function, settings, options
        self._jitted = jax.jit(function, keep_unused=True, **options)
        self._static = _static_arguments(
            function, options.get("static_argnums"), options.get("static_argnames")
        )
        self._programs: dict[Hashable, list[Program]] = {}
        self._calls: dict[Hashable, tuple[Program, list[int]]] = {}

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        leaves, tree = self._flatten(args, kwargs)
        described = tuple(map(_describe, leaves))
        key = (tree, _internals.settings(), described)
        known = self._calls.get(key)
        if known is None:
            program = self._program(leaves, tree, None)
            is_traced = any(isinstance(leaf, _internals.Tracer) for leaf in leaves)
            layouts, ranks = [it for _, it in described], [ty.ndim for ty, _ in described]
            known = program, [] if is_traced else program.misplaced(layouts, ranks)
            if not is_traced:
                self._calls[key] = known
        program, misplaced = known
        for index in misplaced:
            leaves[index] = jax.device_put(leaves[index], program.in_shardings[index])
        results: R = program.out_tree.unflatten(program.call(*leaves))
        return results

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def explain(self, *args: Any, devices: Devices = None, **kwargs: Any) -> Report:
        """What a call costs, and why."""
        return self._program(*self._flatten(args, kwargs), devices).explain()

    def plan(self, *args: Any, devices: Devices = None, **kwargs: Any) -> Plan:
        """The plan that a call uses. If `jit` was given none, the one that `plan="auto"` would find."""
        if self._settings.plan is None:
            finding = Jitted(self._function, dataclasses.replace(self._settings, plan="auto"), self._options)
            return finding.plan(*args, devices=devices, **kwargs)
        plan = self._program(*self._flatten(args, kwargs), devices).plan
        assert plan is not None
        return plan

    def shardings(self, *args: Any, devices: Devices = None, **kwargs: Any) -> Any:
        """The arguments with a `NamedSharding` for each array, and `None` for each static one.

        That is a tuple like `args`. With keyword arguments it is a pair of that and a dictionary.
        """
        leaves, tree = self._flatten(args, kwargs)
        marked = tree.unflatten(self._program(leaves, tree, devices).in_shardings)
        positional, named = jax.tree.map(
            lambda it: None if _is_static(it) else it, marked, is_leaf=_is_static
        )
        return (positional, named) if kwargs else positional

    def lower(self, *args: Any, devices: Devices = None, **kwargs: Any) -> jax.stages.Lowered:
        """The partitioned function as `jax.jit(...).lower` gives one, to print or to compile."""
        leaves, tree = self._flatten(args, kwargs)
        program = self._program(leaves, tree, devices)

        @functools.wraps(self._function)
        def partitioned(*args: Any, **kwargs: Any) -> Any:
            return program.out_tree.unflatten(program.trace(*self._flatten(args, kwargs)[0]))

        options = {key: value for key, value in self._options.items() if key != "in_shardings"}
        options["out_shardings"] = program.out_tree.unflatten(program.out_shardings)
        jitted = jax.jit(partitioned, compiler_options=self._settings.compiler_options, **options)
        traced = _trace(jitted, tree, map(jax.typeof, leaves), program.in_shardings)
        lowered: jax.stages.Lowered = traced.lower(lowering_platforms=(jax.default_backend(),))
        return lowered

    def clear_cache(self) -> None:
        """Forgets every program."""
        self._programs.clear()
        self._calls.clear()

    def _flatten(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], Any]:
        numbers, names = self._static
        if numbers or names:
            is_static = [at in numbers or at - len(args) in numbers for at in range(len(args))]
            args = tuple(_Static(it, type(it)) if is_static[at] else it for at, it in enumerate(args))
            kwargs = {name: _Static(it, type(it)) if name in names else it for name, it in kwargs.items()}
        return jax.tree_util.tree_flatten((args, kwargs))

    def _program(self, leaves: Sequence[Any], tree: Any, devices: Devices) -> Program:
        settings = self._settings if devices is None else dataclasses.replace(self._settings, devices=devices)
        described = [_describe(leaf) for leaf in leaves]
        types = [ty for ty, _ in described]
        # To a plan, an array on one device has not been placed yet.
        layouts = [
            it if it is not None and (it.num_devices > 1 or not settings.plan) else None
            for _, it in described
        ]
        shapes = tuple((ty.shape, ty.dtype, ty.weak_type) for ty in types)
        pool = settings.devices if isinstance(settings.devices, int | None) else tuple(settings.devices)
        programs = self._programs.setdefault((tree, _internals.settings(), shapes, pool), [])
        for program in programs:
            placed = ((index, it) for index, it in enumerate(layouts) if it is not None)
            if settings.plan or all(program.accepts(index, it, types[index].ndim) for index, it in placed):
                return program
        own = [
            *layouts,
            *jax.tree.leaves([self._options.get(key) for key in ("in_shardings", "out_shardings")]),
        ]
        meshes = dict.fromkeys(it.mesh for it in own if isinstance(it, NamedSharding) and it.num_devices > 1)
        current = _internals.current_mesh()
        programs.append(Program(_trace(self._jitted, tree, types, layouts), settings, [*meshes, *current]))
        return programs[-1]


def _trace(
    jitted: Any, tree: Any, types: Iterable[Any], layouts: Iterable[Sharding | None]
) -> jax.stages.Traced:
    """Traces a call whose arrays have these types and layouts."""
    leaves = [
        jax.ShapeDtypeStruct(ty.shape, ty.dtype, sharding=layout, weak_type=ty.weak_type)
        for ty, layout in zip(types, layouts, strict=True)
    ]
    args, kwargs = jax.tree.map(
        lambda it: it.value if _is_static(it) else it, tree.unflatten(leaves), is_leaf=_is_static
    )
    traced: jax.stages.Traced = jitted.trace(*args, **kwargs)
    return traced


@overload
def jit(function: Callable[P, R], /, **options: Any) -> Jitted[P, R]: ...
@overload
def jit(**options: Any) -> Callable[[Callable[P, R]], Jitted[P, R]]: ...
def jit(
    function: Callable[P, R] | None = None,
    /,
    *,
    plan: Plan | StrPath | Literal["auto"] | None = None,
    machine: StrPath | None = None,
    memory: int | str | None = None,
    devices: Devices = None,
    compiler_options: dict[str, Any] | None = None,
    **options: Any,
) -> Any:
    """`jax.jit`, with Shardwright as the partitioner. It also serves as a decorator, with or without options.

    Args:
        function: What to partition.
        plan: `"auto"`, a plan, or its file. Arrays are then put where the plan wants them. Without one, the
            layouts are those that `jax.jit` would see.
        machine: The name of a machine or its file. By default that of the devices, if it is known.
        memory: The most that a device may hold: bytes, or a text such as `"70GiB"`.
        devices: The devices for the plan, or their number, which need not be at hand. By default JAX's.
        compiler_options: For XLA.
        **options: Those of `jax.jit`, such as `donate_argnums`, `static_argnames` and `in_shardings`.
    """
    read: Plan | Literal["auto"] | None = (
        None if plan is None else "auto" if plan == "auto" else as_plan(plan)
    )
    settings = Settings(read, machine, memory, devices, compiler_options)
    options.pop("keep_unused", None)
    if function is None:
        return lambda function: Jitted(function, settings, options)
    return Jitted(function, settings, options)
