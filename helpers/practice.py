"""`helpers.practice` is another name for the package `practice_gpu`."""

import sys

import practice_gpu
import practice_gpu.kernels

# Under both names each module is the same object, so that errors and pickled arrays match.
for name in [name for name in sys.modules if name.partition(".")[0] == practice_gpu.__name__]:
    sys.modules[name.replace(practice_gpu.__name__, __name__, 1)] = sys.modules[name]
