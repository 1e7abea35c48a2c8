"""Small helpers that know nothing of TVM or of searches."""
