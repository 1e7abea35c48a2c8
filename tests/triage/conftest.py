import pytest

from tests.triage.inbox import Inbox


@pytest.fixture
def inbox(toy):
    return Inbox(toy)
