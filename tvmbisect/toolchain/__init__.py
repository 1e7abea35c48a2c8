"""Resolves and installs the compilers and Python packages that both sandboxes use."""
