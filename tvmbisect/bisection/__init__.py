"""The search algorithms, which see only an oracle and a history."""
