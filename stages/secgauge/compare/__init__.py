"""Comparing two results: aligning their cases, the verdict, flips, ranks and gates."""
