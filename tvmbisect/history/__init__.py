"""The histories that can be searched: git commits, submodule ranges and published releases."""
