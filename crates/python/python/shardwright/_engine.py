"""Modules that stay open, so that a question after an edit is answered at once."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Self

from shardwright import _native
from shardwright._errors import RequestError, warn
from shardwright._files import StrPath
from shardwright._native import Diagnostic
from shardwright._plan import Plan, as_plan, read_machine
from shardwright._report import Report


@dataclasses.dataclass(frozen=True)
class Output:
    """A partitioned module."""

    text: str
    warnings: tuple[Diagnostic, ...]
    fallbacks: int
    """How many ops run whole because they have no rule."""


@dataclasses.dataclass(frozen=True)
class Layout:
    """How one tensor lies on the devices."""

    global_type: str
    shard_type: str
    split_axes: list[list[int]] | None
    """For each dimension, the axes of the grid that split it, if such lists can express the layout."""
    is_partial: bool
    description: str


@dataclasses.dataclass(frozen=True)
class Checked:
    """What a run cost whose results were right."""

    bytes: int
    """Those that the busiest device sent."""
    work: float | None
    """The floating-point operations of all devices over those of the whole program, if it has any."""


class Engine:
    """Holds open modules, and remembers all that it has worked out about them.

    It has one thread for each core, unless `threads` is given. Less is kept if it `expects_edits` not.
    """

    def __init__(self, *, threads: int = 0, expects_edits: bool = True) -> None:
        self._native = _native.Engine(threads, expects_edits)

    def open(self, text: str, name: str = "<module>") -> "Module":
        """Opens MLIR text, which messages call `name`. Nothing is parsed until something is asked."""
        return Module(self._native.open(name, text))

    def register_rule(self, op: str, rule: str) -> None:
        """Says how ops called `op` are split, by an einsum such as `"mk,kn->mn sum"`."""
        self._native.register_rule(op, rule)


class Module:
    """A module in an `Engine`. Its questions release the GIL, and end at Ctrl-C.

    Functions are named without `@`, and values without `%`.
    """

    def __init__(self, native: _native.File) -> None:
        self._native = native
        self._machine: _native.Machine | None = None

    def configure(
        self,
        *,
        plan: Plan | StrPath | None = None,
        machine: StrPath | None = None,
        memory: int | str | None = None,
        local: bool = False,
    ) -> Self:
        """Sets all that goes with the text, and returns the module. Nothing is parsed again.

        Args:
            plan: A plan or its file. Without one, only the module's annotations count.
            machine: The name of a machine, such as `"h100"`, or its file. Choices then minimise time.
            memory: The most that a device may hold: bytes, or a text such as `"70GiB"`.
            local: Whether StableHLO becomes per-device functions alone, as with `--emit local`.
        """
        native_machine = None if machine is None else read_machine(machine)
        native_plan = None if plan is None else as_plan(plan)._native
        self._native.configure(native_plan, native_machine, None if memory is None else str(memory), local)
        self._machine = native_machine or (native_plan.machine() if native_plan else None)
        return self

    def replace(self, text: str) -> None:
        """Gives the module a new text. Only what differs counts as changed."""
        self._native.replace(text)

    def edit(self, start: int, stop: int, text: str) -> None:
        """Replaces the bytes from `start` up to `stop` of the module's UTF-8."""
        self._native.edit(start, stop, text)

    def close(self) -> None:
        """Frees all that is known about the module, as dropping it does."""
        self._native.close()

    def output(self) -> Output:
        """The program that each device runs."""
        text, warnings, fallbacks = self._native.output()
        return Output(text, tuple(warnings), fallbacks)

    def layout(self, value: str, function: str = "main") -> Layout:
        """The layout of one tensor. Only its function is worked out."""
        return Layout(*self._native.layout(function, value))

    def explain(self, *, function: str | None = None, value: str | None = None) -> Report:
        """What a call of `function` costs and why, or where the layout of `value` comes from."""
        return Report(self._native.explain(function, value))

    def check(
        self,
        *,
        function: str | None = None,
        inputs: Sequence[StrPath] | StrPath = (),
        values: Mapping[int | str, str] | None = None,
        seed: int = 0,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> Checked:
        """Runs the whole program and the partitioned one on simulated devices, and compares their results.

        Args:
            function: By default the plan's, `main`, or the only public one.
            inputs: Safetensors files or checkpoints. The arguments that they lack are random.
            values: What the random values of an argument are, as in `{"ids": "int 0 100"}`.
            seed: That of the random values.
            rtol: The relative tolerance of floats. By default it follows their type.
            atol: Their absolute tolerance. By default it is what rounding is seen to do.

        Raises:
            Mismatch: If they differ.
        """
        sent, work, warnings = self._native.check(
            {
                "function": function,
                "inputs": [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs),
                "values": [(str(argument), hint) for argument, hint in (values or {}).items()],
                "seed": seed,
                "rtol": rtol,
                "atol": atol,
            }
        )
        warn(warnings)
        return Checked(sent, work)

    def plan(self, devices: int | None = None, *, dtensor: bool = False) -> Plan:
        """Finds the fastest plan that fits, on the configured machine.

        Annotations and the entries of a configured plan stay, and their grid gives the default of `devices`.
        With `dtensor`, it uses only layouts that PyTorch's DTensor can express.
        """
        if self._machine is None:
            raise RequestError(f"planning needs a machine: a file, or {', '.join(_native.Machine.NAMES)}")
        return Plan(self._native.find_plan(self._machine, devices, dtensor), "<found plan>")
