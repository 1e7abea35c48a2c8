"""Runs commands, either in Docker or directly on this machine."""
