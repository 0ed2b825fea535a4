"""Choosing among variants of a system with a fraction of the calls that all would take."""
