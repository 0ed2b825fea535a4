"""The formats that the pairs track imports: one module for each, named after it."""
