"""Exceptions and warnings."""

import warnings
from collections.abc import Iterable, Sequence

from shardwright._native import Diagnostic


class Error(Exception):
    """The base of Shardwright's exceptions. `diagnostics` has the messages that point into a file."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)

    def __reduce__(self) -> tuple[type["Error"], tuple[str]]:
        return type(self), (str(self),)


class InvalidInput(Error):
    """The module or the plan has errors, or no partition fits the memory."""


class RequestError(Error, ValueError):
    """The call names something that does not exist, or is malformed."""


class Unsupported(Error, NotImplementedError):
    """The program or the layout is valid, but Shardwright cannot handle it."""


class Mismatch(Error):
    """`check` has found that the partitioned program differs from the whole one."""


class Cancelled(Error):
    """Another thread has changed the module during the call."""


class ShardingWarning(UserWarning):
    """The result is right, but may not be what was meant: an op runs whole, for example."""


def warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Issues each warning at the line that its op was traced from, or else at its own."""
    for diagnostic in diagnostics:
        file, line = diagnostic.traced_from or (diagnostic.file, diagnostic.line or 0)
        warnings.warn_explicit(diagnostic.message, ShardingWarning, file, line)
