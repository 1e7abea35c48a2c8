"""Reads issues, keeps one comment per case up to date, and talks to GitHub Actions."""
