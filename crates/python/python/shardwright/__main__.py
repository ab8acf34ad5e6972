"""The command line."""

import signal
import sys

from shardwright import _native


def main() -> int:
    """Runs the command in `sys.argv`, and returns its exit status."""
    # Python's own handler would only run once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
