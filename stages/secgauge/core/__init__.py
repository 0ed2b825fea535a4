"""Records, settings, errors and files: what every other package stands on."""
