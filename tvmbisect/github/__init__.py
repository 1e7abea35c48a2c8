"""Reads issues and their attachments, keeps comments up to date, and talks to GitHub Actions."""
