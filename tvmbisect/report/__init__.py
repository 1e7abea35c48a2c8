"""Writes results for people: Markdown, one HTML page, and the comment for an issue."""
