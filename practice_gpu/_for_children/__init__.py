"""A child process has this folder on its path, so that it too can `import cupy`."""
