#!/usr/bin/env bash
# Runs tvmbisect as the Action's step, and turns its exit code into the step's.
# Usage: HOME_FOLDER=folder COMMAND=run|watch|prebuild|triage CASE=file ARGS=flags bisect.sh
set -uo pipefail

# The user's flags go last, so that a bare --post cannot take what follows for its value.
case $COMMAND in
prebuild) flags=(--store "$HOME_FOLDER/state") ;;
triage) flags=(--out "$HOME_FOLDER/triage" --state "$HOME_FOLDER/state") ;;
watch) flags=(--out "$HOME_FOLDER/run" --state "$HOME_FOLDER/state") ;;
*) flags=(--out "$HOME_FOLDER/run") ;;
esac
read -rd '' -a given <<<"$ARGS"
"$HOME_FOLDER/venv/bin/tvmbisect" "$COMMAND" "${CASE/#-/./-}" "${flags[@]}" "${given[@]}" &
child=$!

# Cancelling signals only this shell. Pass it on once: a second one would cut the report short.
trap 'trap "" INT TERM; cancelled=1; kill -TERM $child' INT TERM
wait $child
code=$?
if [ -n "${cancelled:-}" ]; then # the signal ended that wait
  wait $child
  code=$?
fi

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
case $code in
0 | 75) ;;
1) test -f "$HOME_FOLDER/run/result.json" ;; # Python also exits 1 if it cannot start the command
*) exit $code ;;
esac
