"""The command `exner`, which becomes the C program that the package carries."""

import os
import signal
import sys

from ._library import BUILT


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # Where there is no /proc, the loader needs this to find the wheel's libraries.
    environment = {**os.environ, "LD_ORIGIN_PATH": str(BUILT)}
    os.execve(BUILT / "exner", ["exner", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
