"""Generated and recorded files: the lessons' hidden code, and the recordings."""
