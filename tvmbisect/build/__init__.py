"""Plans and compiles builds, and repairs their recipes."""
