"""One module for each kind of system, named after it. Its `SYSTEM` is the class."""
