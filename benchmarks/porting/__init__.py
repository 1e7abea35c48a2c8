"""Measures `port` on TVM's own tests."""
