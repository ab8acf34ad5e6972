"""What lets a model that was written for plain tensors run on DTensors."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from shardwright._errors import Unsupported


def replicated(tensor: DTensor, mesh_dims: Collection[int]) -> DTensor:
    """`tensor`, whole along these dimensions of its mesh."""
    return tensor.redistribute(
        placements=[Replicate() if at in mesh_dims else it for at, it in enumerate(tensor.placements)]
    )


def finished(tensor: DTensor) -> DTensor:
    """`tensor` without partial sums."""
    partial = [at for at, it in enumerate(tensor.placements) if it.is_partial()]
    return replicated(tensor, partial) if partial else tensor


class Lenient(TorchFunctionMode):
    """Takes a plain tensor that meets a DTensor as replicated, and gathers for an op that DTensor refuses.

    Every process makes the same plain tensors, and DTensor refuses by layouts alone, so they all act alike.
    """

    def __init__(self, mesh: DeviceMesh) -> None:
        super().__init__()
        self.mesh = mesh
        self.data_dims: set[int] = set()
        """The dimensions of the mesh that split an input."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        operands = (args, kwargs or {})
        if not any(isinstance(it, DTensor) for it in tree_leaves(operands)):
            return func(*args, **operands[1])
        name = getattr(func, "__name__", "")
        writes = name == "__setitem__" or name.startswith("__i") or (name.endswith("_") and name[-2:] != "__")
        if writes and not isinstance(args[0], DTensor):
            raise Unsupported(f"the model writes a DTensor into a plain tensor with `{name}`")
        operands = tree_map_only(Tensor, self._distributed, operands)
        func = _attention if func is functional.scaled_dot_product_attention else func
        every = set(range(self.mesh.ndim))
        for gathered in () if writes else (every - self.data_dims, every):
            try:
                return func(*operands[0], **operands[1])
            except (RuntimeError, NotImplementedError) as error:
                if isinstance(error, torch.OutOfMemoryError | torch.distributed.DistError):
                    raise
                operands = tree_map_only(DTensor, functools.partial(replicated, mesh_dims=gathered), operands)
        try:
            return func(*operands[0], **operands[1])
        except NotImplementedError:
            if writes:
                raise
            local = tree_map_only(DTensor, DTensor.to_local, operands)
            return tree_map_only(Tensor, self._distributed, func(*local[0], **local[1]))

    def _distributed(self, tensor: Tensor) -> Tensor:
        return (
            tensor
            if isinstance(tensor, DTensor)
            else DTensor.from_local(tensor.to(self.mesh.device_type), self.mesh)
        )


def _attention(
    query: DTensor, key: DTensor, value: DTensor, attn_mask: DTensor | None = None, *args: Any, **kwargs: Any
) -> DTensor:
    """Each process attends for its own batches and heads. DTensor lacks rules for some of the kernels."""
    mesh, placements, parts = query.device_mesh, [], [1] * query.ndim
    for mesh_dim, own in enumerate(query.placements):
        dim = own.dim if type(own) is Shard else query.ndim
        sizes = (
            [it.shape[dim] for it in (query, key, value)]
            if dim < query.ndim - 2 and key.ndim == query.ndim
            else []
        )
        is_split = bool(sizes) and all(size % (parts[dim] * mesh.size(mesh_dim)) == 0 for size in sizes)
        if is_split:
            parts[dim] *= mesh.size(mesh_dim)
        placements.append(own if is_split else Replicate())
    mask = None if attn_mask is None else attn_mask.expand(*query.shape[:-2], *attn_mask.shape[-2:])
    operands: list[Any] = [query, key, value, mask]
    operands = [it if it is None else it.redistribute(placements=placements).to_local() for it in operands]
    result = functional.scaled_dot_product_attention(*operands, *args, **kwargs)
    return DTensor.from_local(result, mesh, placements)
