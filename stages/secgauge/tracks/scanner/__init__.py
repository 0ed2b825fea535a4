"""Scanners, run on labelled fixtures. We score real scanners and write none."""
