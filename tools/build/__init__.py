"""Generate the notebooks and the hidden code from lessons/."""
