"""An SPMD partitioner and planner.

`shardwright.jax` and `shardwright.torch` take programs from those frameworks. The names here take MLIR text.
"""

from shardwright._engine import Checked, Engine, Layout, Module, Output
from shardwright._errors import (
    Cancelled,
    Error,
    InvalidInput,
    Mismatch,
    RequestError,
    ShardingWarning,
    Unsupported,
)
from shardwright._native import VERSION, Diagnostic
from shardwright._plan import Plan
from shardwright._report import Report
from shardwright._text import check, explain, partition, plan

__version__ = VERSION
__all__ = [
    "Cancelled",
    "Checked",
    "Diagnostic",
    "Engine",
    "Error",
    "InvalidInput",
    "Layout",
    "Mismatch",
    "Module",
    "Output",
    "Plan",
    "Report",
    "RequestError",
    "ShardingWarning",
    "Unsupported",
    "check",
    "explain",
    "partition",
    "plan",
]
