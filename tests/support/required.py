"""Tests that need a service or a program skip visibly without it, except in CI."""

import os

import pytest


def missing(what):
    if os.environ.get("TVMBISECT_TEST_REQUIRE_ALL"):
        pytest.fail(f"{what} is not available, and TVMBISECT_TEST_REQUIRE_ALL forbids skipping")
    pytest.skip(f"{what} is not available")
