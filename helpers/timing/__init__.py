"""Running the clock, in one way for every library: `measure`, `compare` and `sweep`."""
