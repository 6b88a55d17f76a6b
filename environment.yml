# For a machine with an NVIDIA GPU, from the course's folder: conda env create -f environment.yml
# CuPy, TensorFlow and JAX share one CUDA 12, which runs on every driver from 525 on.
# Without a GPU, use `python3 run.py lab`.
name: accelerated-arrays
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pip
  # The frameworks come from pip because conda-forge's builds lag.
  - pip:
      - --constraint constraints.txt
      # If your package index refuses libtpu, take tpu out. Lesson 09 then shows recorded answers.
      - --editable .[course,test,tensorflow-gpu,jax-gpu,cuda12,tpu]
