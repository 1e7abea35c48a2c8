"""Rewrites Python source for the API of another revision of TVM.

`questions_for` says what must be known of a build, `guest/inspect_api.py` answers that in the
build, and `port_source` rewrites one source from the answers. Nothing here runs a build.
"""
