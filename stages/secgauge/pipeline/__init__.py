"""The steps that every track goes through, as DVC stages and as one `secgauge run`."""
