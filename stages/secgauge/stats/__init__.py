"""Statistics for every track: pure functions on arrays of counts per cluster."""
