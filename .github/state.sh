#!/usr/bin/env bash
# Keeps watch's state, or prebuild's store, on a branch: the Actions cache drops entries in a week.
# Usage: COMMAND=watch|prebuild STATE=folder BRANCH=name STATE_TOKEN=token state.sh fetch|push
set -euo pipefail

remote=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
credentials=$(printf 'x-access-token:%s' "$STATE_TOKEN" | base64 -w0)
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraheader
export GIT_CONFIG_VALUE_0="Authorization: Basic $credentials"
export GIT_{AUTHOR,COMMITTER}_NAME=tvmbisect GIT_{AUTHOR,COMMITTER}_EMAIL=tvmbisect@invalid

pull() {
  local listed
  listed=$(git ls-remote "$remote" "refs/heads/$BRANCH")
  if [ -n "$listed" ]; then git pull -q --rebase "$remote" "refs/heads/$BRANCH"; fi
}

git init -q "$STATE"
cd "$STATE"
if [ "$1" = fetch ]; then
  pull
elif [ -n "$(git status --porcelain)" ]; then
  git add -A
  git commit -qm "Record what $COMMAND has added"
  # Other jobs of the matrix push too. Each writes a file of its own, so they never conflict.
  for attempt in 1 2 3 4 5; do
    pull
    git push -q "$remote" "HEAD:refs/heads/$BRANCH" && exit
    sleep $((attempt + RANDOM % 5))
  done
  exit 1
fi
