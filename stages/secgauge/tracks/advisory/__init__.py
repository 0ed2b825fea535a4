"""Advisory triage: the package, the severity and the upgrade that an advisory calls for."""
