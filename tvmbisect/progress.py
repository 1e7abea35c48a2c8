"""How the layers below the CLI say what they are doing."""


class Progress:
    """Says nothing; the CLI overrides it."""

    def step(self, text: str) -> None:
        """Something that may take a while has begun."""

    def built(self, done: int, total: int) -> None:
        """The current build has finished this many of its commands."""

    def remaining(self, commits: int, seconds: float) -> None:
        """The current search's outlook."""

    def say(self, text: str) -> None:
        """A line worth keeping on the screen."""
