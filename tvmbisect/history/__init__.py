"""What can be searched: git commits, submodule ranges and published releases."""
