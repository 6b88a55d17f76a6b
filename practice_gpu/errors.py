"""What the practice device raises that CuPy does not."""


# Not a NotImplementedError: `check` reads that as an exercise that was not attempted.
class NotInPractice(Exception):
    """The practice device cannot do this. Real CuPy on a GPU may."""
