import pytest

from tests.github.server import GitHubServer

ISSUE = "example/tvm#7"


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda issue: issue.pop("node_id"), "Field required"),
        (lambda issue: issue.update(comments="3"), "valid integer"),
        (lambda issue: issue.update(labels=[{"colour": "red"}]), "has no field colour"),
    ],
)
def test_a_reply_that_does_not_fit_the_schema_fails_the_test(connect, spoil, complaint):
    with pytest.raises(AssertionError, match=complaint), GitHubServer() as server:
        server.open_issue(ISSUE)
        spoil(server.issues[ISSUE])
        connect(url=server.url).issue(ISSUE)
