"""Reading issues, keeping one comment per case, and talking to GitHub Actions."""
