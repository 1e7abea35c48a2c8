"""One description of compilers and Python packages, resolved once and served by both sandboxes."""
