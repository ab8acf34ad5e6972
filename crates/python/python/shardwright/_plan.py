"""Plans, and the machines that they are for."""

import copy
import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

from shardwright import _files, _native
from shardwright._files import StrPath


class Plan:
    """A grid of devices, and the layouts of a function's arguments and results.

    `text` is TOML, as in a plan file. Messages call it `path`, and the files that it names are beside that.
    """

    def __init__(self, text: str, path: StrPath = "<plan>") -> None:
        self._text, self._path = text.removeprefix("\ufeff"), os.fspath(path)
        folder, plan = Path(path).parent, _native.Plan(self._path, self._text)
        if names := plan.names_file():
            plan = plan.with_names(_files.read(folder / names))
        if machine := plan.machine_file():
            plan = plan.with_machine(read_machine(folder / machine))
        self._native = plan

    @classmethod
    def load(cls, path: StrPath) -> "Plan":
        """Reads a plan file."""
        return cls(_files.read(path), path)

    def save(self, path: StrPath) -> None:
        """Writes a plan file, which the command line takes too."""
        _files.write(path, self._text)

    @property
    def grid(self) -> dict[str, int]:
        """The size of each axis. The last one joins neighbouring devices."""
        grid = tomllib.loads(self._text)["grid"]
        return dict(zip(grid["axes"], grid["shape"], strict=True))

    def _with_names(self, names: Iterable[str]) -> "Plan":
        """The plan with one more name for each argument, unless it has a names file."""
        named = copy.copy(self)
        if not self._native.names_file():
            named._native = self._native.with_names("".join(" ".join(it.splitlines()) + "\n" for it in names))
        return named

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<shardwright.Plan {self.grid}>"

    def __reduce__(self) -> tuple[type["Plan"], tuple[str, str]]:
        return Plan, (self._text, self._path)


def as_plan(plan: Plan | StrPath) -> Plan:
    """`plan`, or the plan in that file."""
    return plan if isinstance(plan, Plan) else Plan.load(plan)


def read_machine(machine: StrPath) -> _native.Machine:
    """The machine with this name, or else in this file."""
    is_file = not isinstance(machine, str) or machine.endswith(".toml") or Path(machine).is_file()
    if machine in _native.Machine.NAMES or not is_file:
        return _native.Machine.named(os.fspath(machine))
    return _native.Machine.read(os.fspath(machine), _files.read(machine))
