"""Methods before and after a change: bugs, security flaws and broken rules."""
