"""The devices that a function is partitioned for."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import AbstractMesh, AxisType, Mesh

from shardwright._errors import RequestError

Devices = int | Sequence[Any] | None

# The first pattern that is found in a device's kind gives its machine.
_MACHINES = {
    r"^cpu$": "cpu",
    r"\bA100\b": "a100",
    r"\bH100\b": "h100",
    r"\bB200\b": "b200",
    r"^TPU v4$": "tpu-v4",
    r"^TPU v5( lite|e)$": "tpu-v5e",
    r"^TPU v5p?$": "tpu-v5p",
    r"^TPU v6( lite|e)$": "tpu-v6e",
}


def machine_of(kind: str) -> str | None:
    """The built-in machine whose devices have this `device_kind`."""
    return next((machine for pattern, machine in _MACHINES.items() if re.search(pattern, kind)), None)


@dataclasses.dataclass
class Pool:
    """The devices of one program, and the meshes on them."""

    count: int
    devices: Sequence[Any] | None
    """In the order of the program's partitions. `None` if they are not at hand."""
    is_ordered: bool = True
    """Whether that order is settled. If not, the first mesh picks one that suits the network."""
    meshes: list[Mesh | AbstractMesh] = dataclasses.field(default_factory=list)

    @classmethod
    def choose(cls, wanted: Devices, count: int | None) -> "Pool":
        """Of those that are `wanted`, or else of all of JAX's, the `count` that a plan's grid has."""
        if isinstance(wanted, int):
            pool = cls(wanted, jax.devices()[:wanted] if wanted <= jax.device_count() else None, False)
        elif wanted is not None:
            pool = cls(len(wanted), list(wanted))
        else:
            return cls.choose(count or jax.device_count(), count)
        if pool.count < 1:
            raise RequestError("`devices` must be at least one")
        if count not in (None, pool.count):
            raise RequestError(f"the plan is for {count} devices, but `devices` has {pool.count}")
        return pool

    def mesh(self, axes: Sequence[tuple[str, int]], numbers: Sequence[int]) -> Mesh | AbstractMesh:
        """The mesh with these axes, on the devices with these numbers if there are any."""
        names, shape = tuple(name for name, _ in axes), tuple(size for _, size in axes)
        if math.prod(shape) != self.count:
            names, shape, numbers = ("devices",), (self.count,), ()
        types = (AxisType.Auto,) * len(names)
        if self.devices is not None and not self.is_ordered:
            arranged = mesh_utils.create_device_mesh(shape, self.devices, allow_split_physical_axes=True)
            self.devices, self.is_ordered = list(arranged.flat), True
        devices = self.devices and [self.devices[number] for number in numbers or range(self.count)]
        for mesh in self.meshes:
            if (mesh.axis_names, mesh.axis_sizes) == (names, shape) and (
                devices is None or (isinstance(mesh, Mesh) and list(mesh.devices.flat) == devices)
            ):
                return mesh
        self.meshes.append(
            Mesh(np.array(devices).reshape(shape), names, types)
            if devices
            else AbstractMesh(shape, names, types)
        )
        return self.meshes[-1]
