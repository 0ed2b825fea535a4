from pathlib import Path

PRESET = Path(__file__).with_name("preset.toml")
