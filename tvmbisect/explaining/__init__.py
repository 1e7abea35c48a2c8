"""Narrows a bug down from its commit to the hunks, the compiler pass and a small repro."""
