"""Checks whether a token may comment on an issue, as far as read-only requests can tell.

No request asks that directly, so each rule refuses only what is sure to fail.
"""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tvmbisect.errors import MachineTrouble
from tvmbisect.github.failures import Forbidden, Missing

if TYPE_CHECKING:
    from tvmbisect.github.kit import Kit

_CLASSIC_REMEDY = (
    "Set GITHUB_TOKEN to a classic personal token with the scope public_repo, or repo for a private"
    " repository. In Actions, pass it as the input `token`."
)


@dataclass(frozen=True)
class Access:
    kit: "Kit"
    login: str
    is_locked: bool
    repository: dict[str, Any]
    scopes: set[str] | None
    """The token's OAuth scopes, or None if it is not a classic token."""
    is_fine_grained: bool

    @classmethod
    def read(cls, kit: "Kit", token: str, login: str, path: tuple[str, str, int]) -> "Access":
        issue = kit.api.issues.get(*path).json()
        # Not the name that we were given: repositories are renamed, and issues transferred.
        reply = kit.request("GET", issue["repository_url"])
        scopes = set(reply.headers.get("x-oauth-scopes", "").replace(",", " ").split())
        is_classic = scopes or token.startswith(("ghp_", "gho_"))
        return cls(
            kit,
            login,
            issue["locked"],
            reply.json(),
            scopes if is_classic else None,
            is_fine_grained=token.startswith("github_pat_"),
        )

    def obstacle(self) -> MachineTrouble | None:
        repository, name = self.repository, self.repository["full_name"]
        own = os.environ.get("GITHUB_REPOSITORY") or name
        if repository["archived"]:
            return MachineTrouble(f"{name} is archived", "Post to another repository.")
        if self.login == "github-actions[bot]" and own.lower() != name.lower():
            return MachineTrouble(f"a job's own token writes only to {own}", _CLASSIC_REMEDY)
        enough = {"repo"} if repository["private"] else {"repo", "public_repo"}
        if self.scopes is not None and not self.scopes & enough:
            return MachineTrouble(f"the token lacks the scope {min(enough)}", _CLASSIC_REMEDY)
        if self.is_locked and self._only_reads():
            cause = f"the issue is locked, and {self.login} has no write access to {name}"
            return MachineTrouble(
                cause, "Ask for the issue to be unlocked, or post to another issue."
            )
        if self.is_fine_grained and self._is_outsider():
            cause = f"the token is fine-grained, and {self.login} is not a member of {name}"
            return MachineTrouble(cause, _CLASSIC_REMEDY)
        return None

    def _only_reads(self) -> bool:
        """Return whether the account can only read. An app's access does not show in its role."""
        granted = {role for role, held in self.repository.get("permissions", {}).items() if held}
        return granted == {"pull"} and not self.login.endswith("[bot]")

    def _is_outsider(self) -> bool:
        owner = self.repository["owner"]
        if self.repository["private"] or not self._only_reads():
            return False
        if owner["type"] != "Organization":
            return True
        try:
            self.kit.api.orgs.get_membership_for_authenticated_user(owner["login"])
        except Missing:
            return True
        except Forbidden:  # a member's token need not be allowed to ask
            pass
        return False
