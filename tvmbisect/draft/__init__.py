"""From a bug report to a first case. Only `write` does I/O, and nothing here runs the repro."""
