"""The formats that the scanner track imports: one module for each, named after it."""
