"""What a run found out, and the append-only journal that it is read back from."""
