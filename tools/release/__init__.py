"""Hand the course out: bundles, and a public address."""
