"""Measure security scanners, models and audit agents."""
