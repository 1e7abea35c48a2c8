"""One module for each command, and what they share: opening a case, hints and costs."""
