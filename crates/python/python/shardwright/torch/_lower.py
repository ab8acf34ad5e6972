"""From a traced graph to MLIR's linalg dialect, by torch-mlir."""

from collections.abc import Mapping, Sequence

from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras.fx_importer import FxImporter
from torch_mlir.passmanager import PassManager

from shardwright._errors import Unsupported
from shardwright.torch._trace import Traced

_PIPELINE = """builtin.module(
    torchdynamo-export-to-torch-backend-pipeline, torch-backend-to-linalg-on-tensors-backend-pipeline
)"""


def lower(traced: Traced, aliases: Mapping[str, Sequence[str]]) -> str:
    """The text of the module. `aliases` has the other names under which a checkpoint may hold an argument."""
    with ir.Context() as context:
        torch_dialect.register_dialect(context)
        importer = FxImporter(context=context)
        try:
            importer.import_stateless_graph(traced.graph.graph, func_name="main")
            PassManager.parse(_PIPELINE).run(importer.module.operation)
        except (ir.MLIRError, NotImplementedError) as error:
            raise Unsupported(f"torch-mlir cannot lower the model: {error}") from error
        main = ir.SymbolTable(importer.module.operation)["main"]
        results = {name: index for index, name in enumerate(traced.results)}
        attributes = []
        for name, argument in zip(traced.arguments, main.arguments, strict=True):
            argument.set_location(ir.Location.name(name))
            own = {}
            if aliases.get(name):
                own["shardwright.aliases"] = ir.ArrayAttr.get([ir.StringAttr.get(it) for it in aliases[name]])
            if name in results and main.type.results[results[name]] == argument.type:
                own["tf.aliasing_output"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), results[name])
            attributes.append(ir.DictAttr.get(own))
        main.attributes["arg_attrs"] = ir.ArrayAttr.get(attributes)
        named = [ir.DictAttr.get({"shardwright.name": ir.StringAttr.get(name)}) for name in traced.results]
        main.attributes["res_attrs"] = ir.ArrayAttr.get(named)
        text: str = importer.module.operation.get_asm(enable_debug_info=True)
        return text
