"""The formats that the contest track imports: one module for each, named after it."""
