"""What a run finds out: its results, the events on the way, and the journal that keeps both."""
