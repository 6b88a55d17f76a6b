name: Newest libraries

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  unpinned:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install without the pins, and test
        run: python3 run.py test notebooks tests
        env:
          ACCELERATED_ARRAYS_UNPINNED: "1"
      - name: List the versions
        if: always()
        run: .venv/bin/python -m pip list

  every-variant:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Compare the practice device with real CuPy, on every generated call
        run: python3 -m tools.real_cupy tests/real_cupy/test_differential.py
        env:
          EVERY_VARIANT: "1"
