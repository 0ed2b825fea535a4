"""Making a pairs dataset from the fixes in git repositories."""
