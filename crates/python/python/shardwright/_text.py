"""One question about one module."""

import os
from typing import Any, TypedDict, Unpack

from shardwright import _files
from shardwright._engine import Checked, Engine, Module
from shardwright._errors import warn
from shardwright._files import StrPath
from shardwright._plan import Plan
from shardwright._report import Report

Source = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """What goes with a module: see `Module.configure`."""

    plan: Plan | StrPath | None
    machine: StrPath | None
    memory: int | str | None


def opened(source: Source, name: str = "<module>") -> Module:
    """`source` in an engine of its own. A text of one line that ends in `.mlir` is a path."""
    if not isinstance(source, str) or (source.endswith(".mlir") and "\n" not in source):
        name, source = os.fspath(source), _files.read(source)
    return Engine(expects_edits=False).open(source, name)


def partition(source: Source, *, local: bool = False, **settings: Unpack[Settings]) -> str:
    """The program that each device runs. `source` is MLIR text, or the path of a file.

    `Module.configure` describes the other arguments.
    """
    output = opened(source).configure(local=local, **settings).output()
    warn(output.warnings)
    return output.text


def explain(
    source: Source, *, function: str | None = None, value: str | None = None, **settings: Unpack[Settings]
) -> Report:
    """What the partition of `source` costs and why, without running it. See `Module.explain`."""
    return opened(source).configure(**settings).explain(function=function, value=value)


def check(
    source: Source,
    *,
    plan: Plan | StrPath | None = None,
    machine: StrPath | None = None,
    memory: int | str | None = None,
    **options: Any,
) -> Checked:
    """Raises `Mismatch` unless the partition of `source` gives its results. See `Module.check`."""
    return opened(source).configure(plan=plan, machine=machine, memory=memory).check(**options)


def plan(source: Source, *, devices: int | None = None, **settings: Unpack[Settings]) -> Plan:
    """The fastest plan for `source` that fits on `devices` devices of `machine`. See `Module.plan`."""
    return opened(source).configure(**settings).plan(devices)
