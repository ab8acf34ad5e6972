"""`parallelize`: a plan as DTensor parameters, and the hooks that use them."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, distribute_tensor

from shardwright._errors import RequestError, ShardingWarning
from shardwright._files import StrPath
from shardwright._plan import Plan, as_plan
from shardwright.torch import _optimizers
from shardwright.torch._dispatch import Lenient, finished, replicated
from shardwright.torch._placements import Placements, Placer
from shardwright.torch._structure import map_inputs, map_tensors, named_weights

M = TypeVar("M", bound=nn.Module)


def parallelize(model: M, plan: Plan | StrPath, device_mesh: DeviceMesh) -> M:
    """Makes the weights of `model` DTensors, laid out as `plan` says by name, and returns it.

    Call it on every process, before making the optimiser. The values are those of the mesh's first process.
    Each process then passes the same whole inputs, or DTensors. Outputs are DTensors, except that scalars
    such as the loss are plain tensors.

    Along an axis that splits an input, a weight is gathered for each use, as in FSDP. Along any other it
    stays split, as in tensor parallelism. A weight that the plan does not name is replicated.
    """
    placer, weights = Placer(as_plan(plan), device_mesh), named_weights(model)
    if any(isinstance(tensor, DTensor) for _, tensor in weights):
        raise RequestError("the model has DTensor weights already")
    distributed: dict[Tensor, Tensor] = {}
    for (_, tensor), placements in zip(weights, placer.place(weights)[0], strict=True):
        distributed[tensor] = _distributed(tensor, device_mesh, placements)
    hooks = _Hooks(placer, device_mesh)
    model.register_forward_pre_hook(hooks.split_inputs, with_kwargs=True)
    for module in model.modules():
        for table in (module._parameters, module._buffers):
            table.update({name: distributed[it] for name, it in table.items() if it is not None})  # type: ignore[misc]
        module.register_forward_pre_hook(hooks.enter)
        module.register_forward_hook(hooks.leave, always_call=True)
    model.register_forward_hook(lambda _, __, outputs: map_tensors(_plain_if_scalar, outputs))
    return model


def _distributed(weight: Tensor, mesh: DeviceMesh, placements: Placements) -> Tensor:
    # Each shard is cut from the first process's values.
    whole = distribute_tensor(weight.detach(), mesh).to_local()
    shard = distribute_tensor(whole, mesh, placements, src_data_rank=None)
    return nn.Parameter(shard, weight.requires_grad) if isinstance(weight, nn.Parameter) else shard


def _lay_out_gradient(weight: Tensor) -> None:
    """Has the gradient of `weight` come in the weight's own layout."""
    if isinstance(weight, DTensor) and weight.requires_grad:
        placements = weight.placements
        weight.register_hook(lambda gradient: gradient.redistribute(placements=placements))


def _plain_if_scalar(_: str, output: Tensor) -> Tensor:
    return output.full_tensor() if isinstance(output, DTensor) and output.ndim == 0 else output


@dataclasses.dataclass
class _Regather:
    """Stands for a gathered weight in what autograd keeps."""

    weight: DTensor
    placements: Placements
    is_transposed: bool

    def gather(self) -> Tensor:
        whole: Tensor = cast(DTensor, self.weight.detach()).redistribute(placements=self.placements)
        return whole.t() if self.is_transposed else whole


class _Hooks:
    """What runs around each call of a module of one model."""

    def __init__(self, placer: Placer, mesh: DeviceMesh) -> None:
        self._placer, self._mode = placer, Lenient(mesh)
        self._calls: list[contextlib.ExitStack] = []
        self._inputs: dict[tuple[str, torch.Size], Placements] = {}

    def split_inputs(self, model: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
        """Gives each input the layout that the plan has for it."""
        inputs: dict[str, Tensor] = {}
        map_inputs(lambda name, tensor: inputs.setdefault(name, tensor), model, args, kwargs)
        # Not before the first call, since `to_empty` drops the hooks of a weight.
        for weight in () if self._inputs else model.parameters():
            _lay_out_gradient(weight)
        if any((name, tensor.shape) not in self._inputs for name, tensor in inputs.items()):
            self._place(model, inputs)
        self._mode.data_dims = set()

        def split(name: str, tensor: Tensor) -> Tensor:
            mesh, placements = self._mode.mesh, self._inputs[name, tensor.shape]
            if not isinstance(tensor, DTensor):
                tensor = DTensor.from_local(tensor.to(mesh.device_type), mesh).redistribute(
                    placements=placements
                )
            self._mode.data_dims |= {at for at, it in enumerate(tensor.placements) if not it.is_replicate()}
            return tensor

        return map_inputs(split, model, args, kwargs)

    def _place(self, model: nn.Module, inputs: dict[str, Tensor]) -> None:
        named = [([name], tensor) for name, tensor in inputs.items()]
        is_first = not self._inputs
        if is_first:
            # Only now is every name known that a pattern may be meant for.
            named += [(_optimizers.with_state_names(names), it) for names, it in named_weights(model)]
            named.append(([_optimizers.STEP], torch.empty(())))
        placements, unmatched = self._placer.place(named)
        self._inputs.update(zip(((name, it.shape) for name, it in inputs.items()), placements, strict=False))
        for diagnostic in unmatched if is_first else ():
            warnings.warn(f"{diagnostic.message}; {diagnostic.help}", ShardingWarning, stacklevel=2)

    def enter(self, module: nn.Module, _: Any) -> None:
        """Swaps the module's own weights for gathered ones until it returns."""
        call = contextlib.ExitStack()
        self._calls.append(call)
        # A checkpointed block is called again by itself, in the backward pass.
        if len(self._calls) == 1:
            call.enter_context(self._mode)
        gathered: dict[DTensor, DTensor] = {}
        for name, weight in module._parameters.items():
            if isinstance(weight, DTensor) and not all(
                weight.placements[at].is_replicate() for at in self._mode.data_dims
            ):
                with torch._C.DisableTorchFunction():
                    module._parameters[name] = whole = replicated(weight, self._mode.data_dims)
                gathered[whole] = weight
                call.callback(module._parameters.__setitem__, name, weight)
        # Other hooks on saved tensors, such as those of checkpointing, go before ours.
        if gathered and torch._C._autograd._top_saved_tensors_default_hooks(True) is None:
            call.enter_context(_regathering(gathered))

    def leave(self, module: nn.Module, _: Any, outputs: Any) -> Any:
        """Finishes the sums that products with split weights leave partial, in both passes."""
        if self._calls:
            self._calls.pop().close()
        if isinstance(outputs, DTensor):
            with torch._C.DisableTorchFunction():
                outputs = finished(outputs)
                if outputs.grad_fn:
                    outputs.register_hook(finished)
        return outputs


@contextlib.contextmanager
def _regathering(gathered: dict[DTensor, DTensor]) -> Iterator[None]:
    """Has the backward pass gather weights again, so that no whole one outlives its use."""

    def pack(saved: Tensor) -> Tensor | _Regather:
        base = saved if saved._base is None else saved._base
        for whole, weight in gathered.items():
            is_transposed = saved.ndim == 2 and (saved.shape[::-1], saved.stride()[::-1]) == (
                whole.shape,
                whole.stride(),
            )
            if saved is whole or (base is whole and is_transposed):
                return _Regather(weight, whole.placements, saved is not whole)
        return saved.detach()

    with torch.autograd.graph.saved_tensors_hooks(
        pack, lambda it: it.gather() if isinstance(it, _Regather) else it
    ):
        yield
    # Autograd keeps `pack`, and must not keep them through it.
    gathered.clear()
