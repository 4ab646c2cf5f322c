"""The command `vramsim`: this process becomes the program that the package bundles."""

import os
import signal
import sys

from ._library import INSTALL


def main() -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec would keep that
        signal.signal(number, signal.SIG_DFL)
    os.execv(INSTALL / "bin/vramsim", ["vramsim", *sys.argv[1:]])


if __name__ == "__main__":
    main()
