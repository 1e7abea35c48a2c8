"""Where a command runs: in Docker, or on this machine."""
