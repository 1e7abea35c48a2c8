"""Classifies a finished run as good, this bug or another failure. This package does no I/O."""
