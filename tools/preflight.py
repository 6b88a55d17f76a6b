"""The command `python -m tools.preflight`."""

import sys

from .course.preflight import main

if __name__ == "__main__":
    sys.exit(main())
