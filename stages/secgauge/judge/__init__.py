"""Verdicts, and turning a model judge's votes into them."""
