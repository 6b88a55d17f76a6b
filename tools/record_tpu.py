"""The command `python -m tools.record_tpu`."""

import sys

from .recording.tpu import main

if __name__ == "__main__":
    sys.exit(main())
