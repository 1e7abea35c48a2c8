"""One revision in, one observation out: plan it, build it, run the repro."""
