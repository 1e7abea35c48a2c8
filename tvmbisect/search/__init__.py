"""Decides from runs and costs what to test next, or concludes. This package does no I/O."""
