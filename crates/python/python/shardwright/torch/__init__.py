"""Planning for PyTorch models, and applying a plan as DTensor placements."""

from shardwright.torch._export import Program, export
from shardwright.torch._parallelize import parallelize

__all__ = ["Program", "export", "parallelize"]
