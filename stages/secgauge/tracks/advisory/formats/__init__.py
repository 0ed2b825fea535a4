"""The formats that the advisory track imports: one module for each, named after it."""
