"""The command `python -m tools.record`."""

import sys

from .recording.gpu import main

if __name__ == "__main__":
    sys.exit(main())
