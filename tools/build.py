"""The command `python -m tools.build`."""

from .course.build import main

if __name__ == "__main__":
    main()
