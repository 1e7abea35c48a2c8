"""Measures and limits the disk space that the cache and its Docker images take."""
