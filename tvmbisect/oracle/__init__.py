"""Gives the verdict on a revision, by running the repro or by asking a person."""
