"""What a repro executes, and which changes touch that. It only ever steers a search."""
