"""One TOML file for each known scanner. `Recipe` in ../preset.py describes its keys."""
