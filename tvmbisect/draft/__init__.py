"""Drafts a case from a bug report. Only `write` does I/O, and nothing here runs the repro."""
