"""The package is described in pyproject.toml. To start the course, run `python3 run.py lab`.

An editable install leaves out the data files, and so the course's IPython start-up file. The cause
is that setuptools asks for `has_data`, but its own class names that method `has_data_files`.
"""

from setuptools import Distribution, setup


class WithData(Distribution):
    has_data = Distribution.has_data_files


setup(distclass=WithData)
