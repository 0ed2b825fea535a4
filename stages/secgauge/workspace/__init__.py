"""A team's own workspace: making one, adding to it and upgrading it."""
