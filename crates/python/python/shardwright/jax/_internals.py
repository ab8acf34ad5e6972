"""All that this package needs of JAX beyond its documented interfaces."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import jax
from jax._src import array, config, core, mesh, source_info_util
from jax._src.interpreters import ad, batching, mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func, sdy

from shardwright._errors import Unsupported

# Locations then name the user's lines, and not ours.
source_info_util.register_exclusion(str(Path(__file__).parent))

ConcreteArray: type = array.ArrayImpl
Tracer: type = core.Tracer

Axes = tuple[tuple[str, int], ...]
Split = tuple[tuple[str, ...], ...]


def settings() -> Hashable:
    """The settings on which a trace depends, such as the current mesh and the default precision."""
    context: Hashable = config.trace_context()
    return context


def current_mesh() -> list[jax.sharding.Mesh]:
    """That of `jax.set_mesh`, if there is one. `jax.sharding.get_mesh` refuses to say inside a trace."""
    current = mesh.get_concrete_mesh()
    return [] if current.empty else [current]


def lowered_devices(lowered: jax.stages.Lowered) -> Sequence[Any] | None:
    """The devices of a function in the order of its partitions, unless its mesh is abstract."""
    devices = lowered._lowering._device_list  # type: ignore[attr-defined]
    return None if devices is None else list(devices)


def generic_text(lowered: jax.stages.Lowered) -> str:
    """The module in MLIR's generic form."""
    module: Any = lowered.compiler_ir()
    return str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))


def refuse_effects(lowered: jax.stages.Lowered) -> None:
    """Raises an error if running the module takes more than its arguments."""
    needs = lowered._lowering.compile_args
    if needs["host_callbacks"] or needs["ordered_effects"]:
        raise Unsupported(
            "the function calls back into Python, as `jax.debug.print` and `jax.pure_callback` do; "
            "return the values, and use them outside"
        )
    if needs["mut"] is not None or any(
        isinstance(aval, jax.ref.AbstractRef) for aval in needs["global_in_avals"]
    ):
        raise Unsupported("the function writes to a `jax.Ref` from outside; pass an array, and donate it")


def _main(module: ir.Module) -> Any:
    return ir.SymbolTable(module.operation)["main"]


def argument_names(lowered: jax.stages.Lowered) -> list[str]:
    """What the module calls its arguments, such as `params['up']`."""
    locations = (argument.location for argument in _main(lowered.compiler_ir()).arguments)
    return [it.name_str if isinstance(it, ir.NameLoc) else "" for it in locations]


def device_count(lowered: jax.stages.Lowered) -> int:
    """The number of devices that the module is for."""
    module: ir.Module = lowered.compiler_ir()
    return int(module.operation.attributes["mhlo.num_partitions"].value)


def boundary(text: str) -> list[tuple[Axes, list[int], Split] | None]:
    """For each argument and then each result: the axes and the device numbers of its mesh, and its layout."""
    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        symbols, main = ir.SymbolTable(module.operation), _main(module)

        def read(attributes: Any) -> tuple[Axes, list[int], Split] | None:
            for key, plain in (("mhlo.memory_kind", "device"), ("mhlo.layout_mode", "default")):
                if key in attributes and attributes[key].value != plain:
                    raise Unsupported(f"an argument or a result has `{key}` {attributes[key]}")
            if "sdy.sharding" not in attributes:
                return None
            sharding = sdy.TensorShardingAttr(attributes["sdy.sharding"])
            named = sharding.mesh_or_ref
            grid = sdy.MeshAttr(
                symbols[named.value].mesh if isinstance(named, ir.FlatSymbolRefAttr) else named
            )
            dims = [
                list(map(sdy.AxisRefAttr, sdy.DimensionShardingAttr(it).axes))
                for it in sharding.dimension_shardings
            ]
            if sharding.unreduced_axes or any(axis.sub_axis_info is not None for dim in dims for axis in dim):
                raise Unsupported(
                    f"an argument or a result has the layout {sharding}, with unreduced or partial axes"
                )
            axes = tuple((axis.name, axis.size) for axis in map(sdy.MeshAxisAttr, grid.axes))
            return axes, list(grid.device_ids), tuple(tuple(axis.name for axis in dim) for dim in dims)

        sides = (("arg_attrs", main.type.inputs), ("res_attrs", main.type.results))
        lists: list[Any] = [
            main.attributes[key] if key in main.attributes else [{}] * len(types) for key, types in sides
        ]
        return [read(attributes) for side in lists for attributes in side]


def call_module(text: str, devices: int, results: Sequence[Any], *arguments: Any) -> list[Any]:
    """Traces a call of the function `@main` in `text`, which is for this many devices."""
    outputs: list[Any] = _call.bind(*arguments, module=_Module(text, devices), results=tuple(results))
    return outputs


class _Module:
    """Keeps the text out of printed jaxprs."""

    def __init__(self, text: str, devices: int) -> None:
        self.text, self.devices = text, devices

    def __repr__(self) -> str:
        return f"<module for {self.devices} devices>"


def _lower(context: mlir.LoweringRuleContext, *arguments: Any, module: _Module, results: Any) -> Any:
    outer = context.module_context
    if getattr(outer.axis_context, "num_devices", None) != module.devices:
        raise Unsupported(
            f"the function was partitioned for {module.devices} devices, but its caller runs on others or in "
            "a `shard_map`; inside another `jit` the layouts of arrays are not visible, so give it "
            "`in_shardings` or a plan"
        )
    inner = ir.Module.parse(module.text, context=outer.context)
    types = _main(inner).type.results
    name = mlir.merge_mlir_modules(outer.module, "shardwright", inner, dst_symtab=outer.symbol_table)
    return func.CallOp(types, ir.FlatSymbolRefAttr.get(name), arguments).results


def _refusal(what: str) -> Any:
    def refuse(*arguments: Any, **parameters: Any) -> None:
        raise Unsupported(what)

    return refuse


_call = core.Primitive("shardwright")
_call.multiple_results = True
_call.def_abstract_eval(lambda *arguments, module, results: results)
_call.def_impl(_refusal("a partitioned function cannot run under `jax.disable_jit`"))
mlir.register_lowering(_call, _lower, cacheable=False)
ad.primitive_jvps[_call] = _refusal("a partitioned function has no derivative; apply `jit` outside `grad`")
batching.fancy_primitive_batchers[_call] = _refusal(
    "a partitioned function cannot be mapped; apply `jit` outside `vmap`"
)
