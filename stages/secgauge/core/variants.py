"""The names of the variants that one entry of params.yaml stands for.

A variant's name is its entry's, then a label for each varied key: `triage+small+terse`. No entry's
name has a `+`, so the name alone tells which stage and folder a variant belongs to.
"""

SEPARATOR = "+"


class VariantName(str):
    """A name that secgauge made, and that may therefore hold the separator."""


def entry_of(system: str) -> str:
    """The name in params.yaml of a system or a variant."""
    return system.partition(SEPARATOR)[0]
