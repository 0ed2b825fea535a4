"""The formats that the prevention track imports: one module for each, named after it."""
