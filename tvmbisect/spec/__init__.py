"""Defines cases and configs, reads them from YAML, and explains what is wrong with them."""
