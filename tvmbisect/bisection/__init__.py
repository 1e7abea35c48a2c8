"""The loop that joins history, search, probes and verdicts, and writes down what it finds."""
