"""From a model to one graph of ATen ops, whose arguments are its inputs and its weights."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses import FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensorMode, dispatch_functionalize
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import SDPBackend, sdpa_kernel

from shardwright._errors import RequestError
from shardwright.torch import _optimizers
from shardwright.torch._decompositions import decompositions
from shardwright.torch._structure import has_values, map_inputs, named_outputs, named_weights, saved_names

# A larger buffer would make the module's text unwieldy.
_MOST_CONSTANT_BYTES = 16 << 20

Loss = Callable[[Any], Tensor]


@dataclasses.dataclass
class Traced:
    """A graph, and the names of its ports. A result with an argument's name is its new value."""

    graph: fx.GraphModule
    arguments: list[str]
    results: list[str]


class _Functional(nn.Module):
    """Calls a model with the tensors that it is passed, and returns a flat list."""

    def __init__(self, call: Callable[..., list[Tensor]]) -> None:
        super().__init__()
        self.call = call

    def forward(self, *tensors: Tensor) -> list[Tensor]:
        return self.call(*tensors)


def trace(
    model: nn.Module,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    optimizer: torch.optim.Optimizer | None,
    loss: Loss | None,
) -> Traced:
    """The forward pass, or with an `optimizer` the training step."""
    inputs: dict[str, Tensor] = {}
    map_inputs(lambda name, tensor: inputs.setdefault(name, tensor), model, args, kwargs)
    weights = {names[0]: tensor for names, tensor in named_weights(model)}
    if clash := inputs.keys() & weights.keys():
        raise RequestError(f"an input and a weight are both called `{min(clash)}`")
    saved = saved_names(model)
    constants = {
        name: tensor.detach().cpu()
        for name, tensor in weights.items()
        if name not in saved and has_values(tensor) and tensor.nbytes <= _MOST_CONSTANT_BYTES
    }
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        fakes = {name: torch.empty(it.shape, dtype=it.dtype) for name, it in (inputs | weights).items()}
    outputs: list[str] = []

    def call(*tensors: Tensor) -> list[Tensor]:
        given = dict(zip(fakes, tensors, strict=True))
        positional, named = map_inputs(lambda name, _: given[name], model, args, kwargs)
        returned = torch.func.functional_call(
            model, {name: given[name] for name in weights}, positional, named
        )
        found = named_outputs(returned) if optimizer is None else {"loss": _loss(returned, loss)}
        outputs[:] = found
        return list(found.values())

    exported = torch.export.export(_Functional(call), tuple(fakes.values()), strict=False)
    lifted = [exported.constants[it.target] for it in exported.graph_signature.input_specs if it.target]
    step = _Step(exported.graph_module, lifted, list(fakes), outputs, optimizer, weights)
    with mode:
        fakes |= step.empty_state()
    # Only under the Python dispatcher does a batch norm declare that it writes to its running mean.
    with sdpa_kernel(SDPBackend.MATH), enable_python_dispatcher(), fx.traceback.preserve_node_meta():
        run = dispatch_functionalize(
            lambda *it: step.run(dict(zip(fakes, it, strict=True))), FunctionalTensorMode()
        )
        graph = make_fx(run, decompositions(), tracing_mode="fake", _allow_non_fake_inputs=True)(
            *fakes.values()
        )
    graph.graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))

    arguments, placeholders = [], graph.graph.find_nodes(op="placeholder")
    first = next(node for node in graph.graph.nodes if node.op != "placeholder")
    for name, node in zip(fakes, placeholders, strict=True):
        if name in constants and name not in step.results and node.users:
            # torch-mlir takes no bare tensor in a list, such as that of an op's indices.
            with graph.graph.inserting_before(first):
                constant = graph.graph.call_function(torch.ops.aten.clone.default, (constants[name],))
            node.replace_all_uses_with(constant, propagate_meta=True)
        if node.users or name in inputs:
            arguments.append(name)
        else:
            graph.graph.erase_node(node)
    return Traced(graph, arguments, step.results)


def _loss(outputs: Any, loss: Loss | None) -> Tensor:
    found = loss(outputs) if loss else named_outputs(outputs).get("loss", outputs)
    if not isinstance(found, Tensor) or found.numel() != 1:
        raise RequestError(
            "the model gives no loss: pass its `labels`, or a function of its outputs as `loss`"
        )
    return found


def _has_been_written(tensor: Any) -> bool:
    return bool(torch._functionalize_has_data_mutation(tensor.elem))  # type: ignore[attr-defined]


class _Locating(fx.Interpreter):
    """Gives the ops of the backward pass the lines of their forward ops."""

    def run_node(self, n: fx.Node) -> Any:
        result = super().run_node(n)
        if n.stack_trace and isinstance(result, Tensor) and result.grad_fn:
            lines = [n.stack_trace]
            result.grad_fn.register_prehook(lambda _: fx.traceback.set_stack_trace(lines))
        return result


class _Step:
    """The exported forward pass, followed by the gradients and the update if there is an optimiser."""

    def __init__(
        self,
        forward: fx.GraphModule,
        lifted: list[Any],
        arguments: list[str],
        outputs: list[str],
        optimizer: torch.optim.Optimizer | None,
        weights: dict[str, Tensor],
    ) -> None:
        self._forward, self._lifted, self._arguments, self._outputs = forward, lifted, arguments, outputs
        self._weights = weights
        self._trained: dict[str, tuple[_optimizers.Group, list[str]]] = {}
        names = {tensor: name for name, tensor in weights.items()}
        for group in optimizer.param_groups if optimizer else ():
            assert optimizer is not None
            kinds = _optimizers.state_kinds(optimizer, group)
            if any(tensor not in names for tensor in group["params"]):
                raise RequestError("the optimiser has a parameter that is not the model's")
            for name in (names[tensor] for tensor in group["params"] if tensor.requires_grad):
                self._trained[name] = group, [_optimizers.state_name(kind, name) for kind in kinds]
        self._counts = isinstance(optimizer, torch.optim.Adam)
        self.results: list[str] = []

    def empty_state(self) -> dict[str, Tensor]:
        state = {_optimizers.STEP: torch.empty(())} if self._counts else {}
        for name, (_, names) in self._trained.items():
            weight = self._weights[name]
            state |= {it: torch.empty(weight.shape, dtype=weight.dtype) for it in names}
        return state

    def run(self, given: dict[str, Tensor]) -> list[Tensor]:
        leaves = {name: given[name].detach().requires_grad_() for name in self._trained}
        with torch.set_grad_enabled(bool(leaves)):
            operands = (leaves.get(name, given[name]) for name in self._arguments)
            returned = _Locating(self._forward).run(*self._lifted, *operands)
        results = {name: tensor.detach() for name, tensor in zip(self._outputs, returned, strict=True)}
        # Such as the running mean of a batch norm.
        results |= {name: given[name] for name in self._weights if _has_been_written(given[name])}
        step = given[_optimizers.STEP] + 1 if self._counts else None
        gradients = (
            torch.autograd.grad(returned[0], list(leaves.values()), allow_unused=True) if leaves else ()
        )
        fx.traceback.set_stack_trace(["the optimiser"])
        for (name, (group, state)), gradient in zip(self._trained.items(), gradients, strict=True):
            if gradient is not None:
                new = _optimizers.update(group, given[name], gradient, [given[it] for it in state], step)
                results |= zip([name, *state], new, strict=True)
        results |= {} if step is None else {_optimizers.STEP: step}
        self.results = list(results)
        return list(results.values())
