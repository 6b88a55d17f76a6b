"""Arrays from any library: where they are, how to wait for them, and whether two agree."""
