"""The steps of the workflows `triage` and `commands`, which docs/service.md describes."""
