"""Builds a revision, runs the repro on it, and stores what happened."""
