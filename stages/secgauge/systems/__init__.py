"""The things that are measured. Each kind is written once, for all the tracks that it fits."""
