"""Running real scanners on files, for any track that needs one."""
