"""Writes a generated history to disk, and scores tvmbisect and `git bisect run` on it."""

import json
import random
import re
import shlex
import subprocess
from dataclasses import dataclass

import tvmbisect
from tests.support.histories import BUILD_FLUKES
from tests.support.repos import GitRepo

FOUND, HONEST, NO_ANSWER, INNOCENT = OUTCOMES = ("found", "honest", "no answer", "innocent blamed")

_BUILD = r"""
read -r count < "$counters/builds"; echo $((++count)) > "$counters/builds"
((count != build_fluke)) || { echo "$build_fluke_message"; exit 1; }
require() {
  [[ ${!1} ]] && return
  echo "${BASH_SOURCE[1]}:${BASH_LINENO[0]}:9: error: '$1' was not declared in this scope"
  exit 1
}
shopt -s nullglob
for file in "$SRC"/src/*.h "$SRC"/src/*.cc; do source "$file"; done
echo "layout=$layout tiling=$tiling fuse=$fuse" > "$BUILD/libtvm.so"
"""

_REPRO = r"""
read -r count < "$counters/runs"; echo $((++count)) > "$counters/runs"
shows=${draws:count % ${#draws}:1}
RANDOM=$((seed * 1009 + count * 7919))
saved=("$HOME" "$PWD" "$HOME/.tvm_test_data" "${TEST_DATA_ROOT_PATH:-$HOME}")
finish() {
  if [[ $leftovers$1 == passes0 || $leftovers$1 == failures1 ]]; then
    for folder in "${saved[@]}"; do
      [[ -d $folder ]] || mkdir -p "$folder"
      printf 'printf %%s %q >&2; exit %s\n' "$2" "$1" > "$folder/tuning.log"
    done
  fi
  printf %s "$2" >&2
  exit "$1"
}
raise() {
  local text=$'Traceback (most recent call last):\n' depth file line name code
  for ((depth = ${#FUNCNAME[@]} - 1; depth > 0; depth--)); do
    file=${BASH_SOURCE[depth]} line=${BASH_LINENO[depth - 1]} name=${FUNCNAME[depth]}
    [[ $file == /* ]] || file=$PWD/${file#./}
    [[ $name != main && $name != source ]] || name='<module>'
    mapfile -t -s $((line - 1)) -n 1 code < "$file"
    read -r code <<< "$code"
    text+="  File \"$file\", line $line, in $name"$'\n'"    $code"$'\n'
  done
  finish 1 "$text$1: $2"$'\n'
}
require() {
  [[ ${!1} ]] || raise ImportError "cannot import name '$1' from 'tvm'"
}
crash() {
  echo '!!!!!!! Segfault encountered !!!!!!!' >&2
  printf '  File "%s", line %s, in %s\n' \
    "$SRC/src/$1" 212 "$2" "$SRC/src/transform.cc" 87 tvm::transform::Pass::Run >&2
  ulimit -c 0
  kill -SEGV $$
}
shuffle() {
  local left=("$@") at
  shuffled=
  while ((${#left[@]})); do
    at=$((RANDOM % ${#left[@]}))
    shuffled+=${shuffled:+, }${left[at]}
    left=("${left[@]:0:at}" "${left[@]:at + 1}")
  done
}
verify() {
  lower "$1"
  local details=${fault:+$'\n\n'$fault}
  ((!wrong)) || raise AssertionError "Not equal to tolerance rtol=1e-05, atol=1e-05$details"
}

((count != kill_fluke)) || kill -KILL $$
((count != connection_fluke)) || raise ConnectionRefusedError "[Errno 111] Connection refused"
for folder in "${saved[@]}"; do
  [[ ! -e $folder/tuning.log ]] || source "$folder/tuning.log"
done
source "$BUILD/libtvm.so"
shopt -s nullglob
for file in "$SRC"/python/api/*.py "$SRC"/python/tvm/*.py; do source "$file"; done
verify dense
verify resize
finish 0 ""
"""

# It knows what the case knows, and gives each run new folders.
_FOR_GIT = r"""
export SRC=$PWD BUILD=$here/$$/build HOME=$here/$$/home TEST_DATA_ROOT_PATH=$here/$$/data
mkdir -p "$BUILD" "$HOME" && cd "$HOME" || exit 255
(source "$here/build.sh") || exit 125
output=$(bash "$here/repro.sh" 2>&1)
code=$?
((code)) || exit "$if_good"
[[ $code != 137 && $output != *ImportError* ]] || exit 125
[[ ! $match ]] || grep -qF "$match" <<< "$output" || exit 125
exit $((!if_good))
"""
_NAMED_BY_GIT = re.compile(r"^# (possible )?first \S+ commit: \[(\w+)\]", re.MULTILINE)


@dataclass(frozen=True)
class Score:
    outcome: str
    said: str


class Contest:
    def __init__(self, history, folder):
        self.history, self.folder = history, folder
        self.repo = GitRepo(folder / "repo")
        self.hashes = _write_commits(history, self.repo)
        self.oldest, self.newest = self.hashes["main0"], self.hashes[f"main{history.length - 1}"]

    def search(self):
        """tvmbisect's result. As its errors advise, it is called again after trouble."""
        history, here = self.history, write_scripts(self.history, self.folder / "tvmbisect")
        build = f"source {shlex.quote(str(here / 'build.sh'))}"
        recipe = {"name": "generated", "packages": [], "inputs": ["src"], "build": build}
        good, bad = self.oldest, self.newest
        if history.kind == "fix":
            good, bad = bad, good
        case = {"good": good, "bad": bad, "script": "repro.sh"}
        case |= {"match": history.match} if history.match else {}
        (here / "bisect.yaml").write_text(json.dumps({"repo": str(self.repo), "recipes": [recipe]}))
        (here / "case.yaml").write_text(json.dumps(case))
        most_runs = (100 if history.rate == 1 else 1000) * (2 if history.misleads_by else 1)

        def stop_if_endless(event):  # by count, since a time budget depends on the machine's load
            runs = int((_counters(here) / "runs").read_text() or 0)
            if isinstance(event, tvmbisect.Probed) and runs > most_runs:
                raise RuntimeError(f"the search has not ended after {runs} runs")

        keywords = {"backend": "local", "cache_dir": self.folder / "cache"}
        if history.marks and history.marks.given_by == "mark":
            for at, has_bug in history.marks.has_bug.items():
                verdict = "bug" if has_bug else "good"
                tvmbisect.mark(here / "case.yaml", self.hashes[f"main{at}"], verdict, **keywords)
        elif history.marks:
            keywords["replay"] = here / "bisect.log"
            keywords["replay"].write_text(self._bisect_log())
        for retries_left in reversed(range(len(history.flukes) + 1)):
            try:
                [result] = tvmbisect.bisect(
                    here / "case.yaml", on_event=stop_if_endless, **keywords
                )
                break
            except tvmbisect.MachineTrouble:
                if not retries_left:
                    raise
        return result

    @property
    def builds(self):
        """How many builds the search has started."""
        return int((_counters(self.folder / "tvmbisect") / "builds").read_text())

    def score_result(self, result):
        cure = result.cure.commits if result.cure and result.cure.outcome == "cures" else []
        return self._score(result.culprit, result.candidates, result.status, cure)

    def score_git_bisect(self):
        here = write_scripts(self.history, self.folder / "git")
        if_good = int(self.history.kind == "fix")
        script = _script(_FOR_GIT, here=here, if_good=if_good, match="\n".join(self.history.match))
        (here / "step.sh").write_text(script)
        self.repo.git("reset", "-q", "--hard")
        (here / "bisect.log").write_text(self._bisect_log())
        self.repo.git("bisect", "replay", here / "bisect.log")
        command = ["git", "bisect", "run", "bash", here / "step.sh"]
        subprocess.run(command, cwd=self.repo.path, capture_output=True)  # fails if it is unsure
        named = _NAMED_BY_GIT.findall(self.repo.git("bisect", "log"))
        self.repo.git("bisect", "reset")
        culprit = next((commit for possible, commit in named if not possible), None)
        return self._score(culprit, [commit for _, commit in named], "unsure")

    def _bisect_log(self):
        """The ends and the marks. Git calls the newer side bad, even in the search for a fix."""
        marks, is_break = self.history.marks, self.history.kind == "break"
        steps = ["start", f"bad {self.newest}", f"good {self.oldest}"]
        for at, has_bug in marks.has_bug.items() if marks else ():
            steps.append(f"{'bad' if has_bug == is_break else 'good'} {self.hashes[f'main{at}']}")
        return "".join(f"git bisect {step}\n" for step in steps)

    def _score(self, culprit, candidates, status, cure=()):
        history, names = self.history, {commit: name for name, commit in self.hashes.items()}
        if not culprit:
            left = [names[commit] for commit in candidates]
            is_honest = set(left).intersection(history.right_answers)
            return Score(HONEST if is_honest else NO_ANSWER, " ".join([status, *left]))
        blamed, undone = names[culprit], [names[commit] for commit in cure]
        said = f"blamed {blamed}" + (f", cured by {' and '.join(undone)}" if undone else "")
        if blamed not in history.right_answers or not history.may_be_in_cure.issuperset(undone):
            return Score(INNOCENT, said)
        is_whole = len(history.cure) == 1 or set(undone).issuperset(history.cure)
        return Score(FOUND if is_whole else NO_ANSWER, said)


def write_scripts(history, folder):
    """`build.sh` and `repro.sh`, with counters of their own that only they name."""
    counters = _counters(folder)
    folder.mkdir()
    counters.mkdir()
    for name in ("builds", "runs"):
        (counters / name).write_text("0\n")
    rng, flukes = random.Random(f"{history.seed} luck"), history.flukes
    build = _script(
        _BUILD,
        counters=counters,
        build_fluke=flukes.get("build", 0),
        build_fluke_message=rng.choice(BUILD_FLUKES),
    )
    repro = _script(
        _REPRO,
        counters=counters,
        seed=history.seed,
        draws="".join(str(int(rng.random() < history.rate)) for _ in range(2000)),
        kill_fluke=flukes.get("kill", 0),
        connection_fluke=flukes.get("connection", 0),
        leftovers=history.leftovers or "",
    )
    (folder / "build.sh").write_text(build)
    (folder / "repro.sh").write_text(repro)
    return folder


def _counters(scripts):
    return scripts.with_name(f"{scripts.name}-counters")


def _script(body, **variables):
    return (
        "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items()) + body
    )


def _write_commits(history, repo):
    """Hashes by name. Each run of commits without a fork or a merge is one import."""
    runs = []
    for commit in history.commits.values():
        if runs and commit.parents == (runs[-1][-1].name,) and commit.name != "side0":
            runs[-1].append(commit)
        else:
            runs.append([commit])
    hashes = {}
    for run in runs:
        parents = [hashes[name] for name in run[0].parents]
        branch = "topic" if run[0].name == "side0" else "main"
        written = repo.commits(list(map(history.files, run)), branch=branch, parents=parents)
        hashes |= zip((commit.name for commit in run), written, strict=True)
    return hashes
