"""Presenting scores. Nothing here knows a track by name."""
