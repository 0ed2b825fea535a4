"""Trees of files, and the one way to run a program on them: here or on a cluster."""
