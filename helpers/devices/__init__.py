"""What this machine has: `machine`, `setup` and `load_cupy`."""
