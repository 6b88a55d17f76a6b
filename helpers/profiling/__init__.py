"""What a GPU is asked to do: `transfers`, `traffic` and `timeline`."""
