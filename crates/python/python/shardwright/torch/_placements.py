"""A plan's layouts as DTensor placements."""

import math
import tomllib
from collections.abc import Sequence

from torch import Tensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Placement, Replicate, Shard
from torch.distributed.tensor.placement_types import _StridedShard

from shardwright._errors import RequestError, Unsupported
from shardwright._native import Diagnostic
from shardwright._plan import Plan

Placements = tuple[Placement, ...]


class Placer:
    """A plan on a mesh. Their axes are paired by name if they have the same names, and else in order."""

    def __init__(self, plan: Plan, mesh: DeviceMesh) -> None:
        for entry in tomllib.loads(str(plan)).get("shard", ()):
            if inner := entry.get("values", entry.get("product_of")):
                raise Unsupported(
                    f"DTensor cannot fix the layout of a value inside the model, as for `{inner}`"
                )
        self._plan, self._mesh, self._axes = plan, mesh, list(plan.grid)
        names = list(mesh.mesh_dim_names or ())
        self._mesh_dims = (
            [names.index(it) for it in self._axes] if set(names) == set(self._axes) else range(mesh.ndim)
        )
        if [mesh.size(dim) for dim in self._mesh_dims] != list(plan.grid.values()):
            own = dict(zip(names, mesh.shape, strict=True)) if names else mesh.shape
            raise RequestError(f"the plan's grid is {plan.grid}, but the mesh is {own}")

    def place(self, tensors: Sequence[tuple[list[str], Tensor]]) -> tuple[list[Placements], list[Diagnostic]]:
        """The placements of tensors with these names, and what is to be said of patterns that match none."""
        splits, unmatched = self._plan._native.splits([(names, tensor.ndim) for names, tensor in tensors])
        pairs = zip(tensors, splits, strict=True)
        return [self._placements(names[0], tensor, split) for (names, tensor), split in pairs], unmatched

    def _placements(self, name: str, tensor: Tensor, split: list[list[int]]) -> Placements:
        placements: list[Placement] = [Replicate()] * self._mesh.ndim
        for dim, axes in enumerate(split):
            mesh_dims = [self._mesh_dims[axis] for axis in axes if self._mesh.size(self._mesh_dims[axis]) > 1]
            devices = math.prod(map(self._mesh.size, mesh_dims))
            if len(mesh_dims) > 1 and tensor.shape[dim] % devices:
                layout = [[self._axes[axis] for axis in axes] for axes in split]
                raise Unsupported(
                    f"DTensor cannot express the layout {layout} of `{name}`: several axes split dimension "
                    f"{dim}, and their {devices} devices do not divide its size of {tensor.shape[dim]}"
                )
            for position, mesh_dim in enumerate(mesh_dims):
                # DTensor splits in the order of the mesh, so an axis that goes first comes back as a stride.
                stride = math.prod(self._mesh.size(it) for it in mesh_dims[:position] if it > mesh_dim)
                placements[mesh_dim] = Shard(dim) if stride == 1 else _StridedShard(dim, split_factor=stride)
        return tuple(placements)
