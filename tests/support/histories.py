"""Seeded synthetic histories that are hard to bisect, and that know their own answer.

The project in them is laid out like TVM, but every file is bash, so that a build or a run starts
no other program. What a commit does follows from its files alone: a hunk that is carried to
another commit has its real effect there.
"""

import random
from dataclasses import dataclass, field, replace

NEW_WORDING = "cannot lower Resize: the packed layout is not supported on this target"
OLD_WORDING = "failed to lower Resize, as this target has no support for the packed layout"
SECOND_BUGS = {
    "alike": 'raise ValueError "{alike}"',
    "same place": 'raise ValueError "target string lacks a host triple"',
    "same helper": "wrong=1",
}
BUILD_FLUKES = (
    "g++: internal compiler error: Killed (program cc1plus)",
    "curl: (7) Failed to connect to the mirror: Connection refused",
    "src/runtime.cc:1:10: fatal error: runtime.h: Stale file handle",
    "ld: final link failed: the license server is busy",
)
# For each symptom: what our bug reports, what an older one reports, and the line that both fail in.
LOOKALIKES = {
    "shapes": ("1 and 1000", "3 and 64", 'raise ValueError "incompatible broadcast dims: $fault"'),
    "tolerance": ("x and y nan location mismatch:", "Max absolute difference: 3e-05", "wrong=1"),
    "crash": (
        "codegen_llvm.cc tvm::codegen::CodeGenLLVM::VisitExpr_",
        "fuse_ops.cc tvm::relax::FuseOps",
        "crash $fault",
    ),
    "varying order": (
        "Resize RoiAlign TopK Loop",
        "Einsum TopK",
        '{ shuffle $fault; raise NotImplementedError "unsupported operators: $shuffled"; }',
    ),
    "varying numbers": (
        "4096",
        "512",
        'raise ValueError "$((RANDOM % 100)) of $fault elements are out of range"',
    ),
}
RETURNS = ("same lines", "other lines", "worked around", "workaround removed")
MISLEADING_KINDS = (*LOOKALIKES, *RETURNS, "two causes", "edited", "backport", "mark", "replay")
_GAP = [f": step {n}" for n in range(8)]  # enough lines to part two hunks


@dataclass(frozen=True)
class Obstacle:
    """From `start` until just before `end`, a file asks for a name that its header has dropped.

    `ending` is what the commit at `end` does:
    - "hunk": it updates the failing file, in a hunk that mends the whole stretch;
    - "revert": it restores the header, which mends the whole stretch too;
    - "moving": it updates the failing file, but each commit had renamed the name again;
    - "flips": it updates the failing file, and the same line breaks or fixes the repro;
    - "hides": it updates the failing file, and moves an option that the bug needs from that line to
      another file. So a backport of the first hunk alone hides the bug.
    """

    name: str
    stage: str  # "build" or "import"
    ending: str
    start: int
    end: int

    @property
    def file(self):
        return f"src/{self.name}.cc" if self.stage == "build" else f"python/tvm/{self.name}.py"

    @property
    def header(self):
        return f"src/{self.name}.h" if self.stage == "build" else f"python/api/{self.name}.py"

    def versions(self, at):
        """The version that the header offers, and the one that the file asks for."""
        if at < self.start or (at >= self.end and self.ending == "revert"):
            return 0, 0
        offered = min(at + 1, self.end) - self.start if self.ending == "moving" else 1
        return offered, offered if at >= self.end else 0


@dataclass(frozen=True)
class SecondBug:
    """It is there from `start` until just before `end`."""

    likeness: str
    hides_boundary: bool
    is_adjacent: bool  # its line is next to ours
    start: int
    end: int
    runs_first: bool = True  # otherwise it shows only where ours does not


@dataclass(frozen=True)
class OtherChanges:
    """Commits besides the culprit that turn the same failure on or off.

    `places` are in order from the good end. In a break, `kind` says what happens there:
    - "same lines": the culprit's change lands, and is reverted;
    - "other lines": a change elsewhere causes the failure, and is reverted;
    - "worked around": a change elsewhere causes it, and stays, but a third file avoids it;
    - "workaround removed": the same, and all that the culprit does is to remove the workaround;
    - "two causes": after the culprit, a change elsewhere causes it too.

    A fix has the same trees in the opposite order.
    """

    kind: str
    places: tuple[int, ...]


@dataclass(frozen=True)
class Marks:
    """A person's verdicts, of which the first is wrong."""

    given_by: str  # "mark" or "replay"
    has_bug: dict[int, bool]


@dataclass(frozen=True)
class Merge:
    fork: int
    at: int
    length: int
    culprit: int | None  # its place on the merged side, if it is there


@dataclass(frozen=True)
class Commit:
    name: str
    parents: tuple[str, ...]
    at: int  # the last commit of main that it contains
    has_bug: bool  # it is on the bad end's side of the culprit
    side_commits: int  # how many of the merged side it contains


@dataclass(frozen=True)
class History:
    """Places count along main, whose first and last commits are the ends."""

    seed: int
    kind: str  # "break" or "fix"
    length: int
    boundary: int  # the first commit of main that is like the newer end
    cause: str  # what the culprit edits: the failing "check", or a "python" or "compiled" setting
    symptom: str  # "exception", "wrong result" or one of LOOKALIKES
    merge: Merge | None = None
    obstacles: tuple[Obstacle, ...] = ()
    second_bug: SecondBug | None = None
    reworded_at: int | None = None
    has_match: bool = False
    rate: float = 1.0
    flukes: dict[str, int] = field(default_factory=dict)  # which run or build each one strikes
    leftovers: str | None = None  # the repro saves its "passes" or "failures", and replays them
    misleads_by: str | None = None  # one of MISLEADING_KINDS
    other_changes: OtherChanges | None = None
    edited_at: int | None = None  # it changes the culprit's line, but not what the line does
    marks: Marks | None = None

    @property
    def commits(self):
        """By name, parents first."""
        commits, merge = [], self.merge
        for at in range(self.length):
            parents = (f"main{at - 1}",) if at else ()
            if merge and at == merge.at:
                commits += self._side()
                parents += (commits[-1].name,)
            merged = merge.length if merge and at >= merge.at else 0
            has_bug = self._has_bug(at >= self.boundary)
            commits.append(Commit(f"main{at}", parents, at, has_bug, merged))
        return {commit.name: commit for commit in commits}

    @property
    def culprit(self):
        if self.merge and self.merge.culprit is not None:
            return f"side{self.merge.culprit}"
        return f"main{self.boundary}"

    @property
    def cure(self):
        """The commits to revert at the bad end, or for a fix to apply there."""
        return [self.culprit, *self._first_other_change("two causes")]

    @property
    def right_answers(self):
        """The culprit, and any commit that explains the bad end just as well."""
        # A fix that landed twice cures the bad end both times. Of a break, one landing is in force.
        twice = self._first_other_change("same lines") if self.kind == "fix" else []
        return [*self.cure, *twice, *self._first_other_change("workaround removed")]

    @property
    def may_be_in_cure(self):
        """The right answers, and the commits that it may take to undo those and pass."""
        second = self.second_bug
        places = [self.edited_at, self.reworded_at, *([second.start, second.end] if second else [])]
        return {*self.right_answers, *(f"main{at}" for at in places if at)}

    @property
    def bad_end(self):
        return self.commits["main0" if self.kind == "fix" else f"main{self.length - 1}"]

    @property
    def behaviour_after_cure(self):
        """What the bad end shows with the hunks of `cure` that do not conflict.

        It is None where those commits do something else too, or have a neighbour that changes.
        """
        second = self.second_bug
        if self.cause == "check" and (self.reworded_at or (second and second.is_adjacent)):
            return None
        for at in (self.commits[name].at for name in self.cure if name.startswith("main")):
            for one in self._stretches:
                is_moving = getattr(one, "ending", None) == "moving" and one.start < at < one.end
                if is_moving or at in (one.start, one.end):
                    return None
        if self.edited_at:
            return "bug"
        return "second bug" if self._covers(self.bad_end.at) else "good"

    @property
    def is_clean(self):
        is_steady = self.rate == 1 and not self.flukes
        return is_steady and not (self._stretches or self.reworded_at or self.misleads_by)

    @property
    def match(self):
        return [NEW_WORDING, OLD_WORDING] if self.has_match else []

    @property
    def is_findable(self):
        """Whether a search owes us the culprit. Where this is false it may still find it."""
        reworded_at = None if self.has_match else self.reworded_at
        if reworded_at and (self._covers(reworded_at - 1) or self._covers(reworded_at)):
            return False
        if self.other_changes:
            places = [self.boundary, *self.other_changes.places]
            is_hidden = any(self._covers(at - 1) or self._covers(at) for at in places)
            if is_hidden or self.behaviour_after_cure != "good":
                return False
        culprit = self.commits[self.culprit]
        parent = self.commits[culprit.parents[0]]
        covers = self._covers(culprit.at)
        if covers != self._covers(parent.at):
            return False
        return not covers or (self.culprit.startswith("main") and self._is_mendable(covers[0]))

    def behaviour(self, commit):
        """What a run shows, apart from flakiness, flukes and leftovers."""
        stages = {getattr(cover, "stage", "second bug") for cover in self._covers(commit.at)}
        first = next((one for one in ("build", "import", "second bug") if one in stages), None)
        is_packed, is_tiled, has_workaround = self._settings(commit)
        fails = is_packed or (is_tiled and not has_workaround)
        if fails and first == "second bug" and not self.second_bug.runs_first:
            return "bug"
        return first or ("bug" if fails else "good")

    def files(self, commit):
        is_packed, is_tiled, has_workaround = self._settings(commit)
        layout = "packed" if is_packed or self.cause == "check" else "plain"
        if self._is_edited(commit) and self.cause != "check":
            layout += "; alignment=64"
        is_flipped_by_mend = any(obstacle.ending == "flips" for obstacle in self.obstacles)
        lines = {
            "src/runtime.cc": [],
            "python/tvm/target.py": [],
            "python/tvm/lower.py": self._lower(commit),
        }
        if not is_flipped_by_mend:
            home = "src/runtime.cc" if self.cause == "compiled" else "python/tvm/target.py"
            lines[home] = [f"layout={layout}"]
        if self._has_other_lines:
            home = "src/tiling.cc" if self.seed % 3 == 0 else "python/tvm/tiling.py"
            lines[home] = [f"tiling={'on' if is_tiled else 'off'}"]
            lines["python/tvm/pipeline.py"] = ["passes=default", *["untile=on"] * has_workaround]
        for obstacle in self.obstacles:
            offered, wanted = obstacle.versions(commit.at)
            setting = f"; layout={layout}" if obstacle.ending == "flips" else ""
            if obstacle.ending == "hides":
                has_ended = commit.at >= obstacle.end
                setting = "" if has_ended else "; fuse=on"
                lines["python/tvm/options.py"] = [f"default_fuse={'on' if has_ended else 'off'}"]
            lines[obstacle.header] = [f"{obstacle.name}_v{offered}=declared"]
            lines[obstacle.file] = [f"require {obstacle.name}_v{wanted}{setting}"]

        # Harmless edits: they move line numbers, and give the commits that matter further hunks.
        for path, body in lines.items():
            rng = random.Random(f"{self.seed} {path}")
            edits = sum(rng.random() < 0.2 for _ in range(commit.at))
            lines[path] = [*["# A note."] * (edits // 2), *_GAP, *body, *_GAP, f": edit {edits}"]
        lines["docs/changes.md"] = [f"Change {at}" for at in range(commit.at + 1)]
        for n in range(commit.side_commits):
            lines[f"src/topic{n}.cc" if n % 2 else f"docs/topic{n}.md"] = [f": topic {n}"]
        return {path: "\n".join(body) + "\n" for path, body in lines.items()}

    def _has_bug(self, is_past_culprit):
        return is_past_culprit == (self.kind == "break")

    def _is_past(self, place, commit):
        """Whether a place on main lies between the good end and this commit."""
        return self._has_bug(commit.at >= place)

    def _is_edited(self, commit):
        return self.edited_at and self._is_past(self.edited_at, commit)

    def _first_other_change(self, kind):
        others = self.other_changes
        return [f"main{others.places[0]}"] if others and others.kind == kind else []

    @property
    def _has_other_lines(self):
        return self.other_changes and self.other_changes.kind != "same lines"

    def _settings(self, commit):
        """Whether it has the culprit's lines, the other lines that fail, and their workaround."""
        has_bug, others = commit.has_bug, self.other_changes
        if not others:
            return has_bug, False, False
        passed = sum(self._is_past(place, commit) for place in others.places)
        return {
            "same lines": (has_bug or passed == 1, False, False),
            "other lines": (has_bug, passed == 1, False),
            "worked around": (has_bug, passed > 0, passed == 2),
            "workaround removed": (False, passed > 0, passed == 2 and not has_bug),
            "two causes": (has_bug, passed == 1, False),
        }[others.kind]

    def _side(self):
        fork, culprit = self.merge.fork, self.merge.culprit
        for n in range(self.merge.length):
            is_past = fork >= self.boundary if culprit is None else n >= culprit
            parent = f"side{n - 1}" if n else f"main{fork}"
            yield Commit(f"side{n}", (parent,), fork, self._has_bug(is_past), n + 1)

    @property
    def _stretches(self):
        return [*self.obstacles, *filter(None, [self.second_bug])]

    def _covers(self, at):
        return [one for one in self._stretches if one.start <= at < one.end]

    def _is_mendable(self, stretch):
        others = (one for one in self._stretches if one is not stretch)
        is_alone = all(one.end < stretch.start or stretch.end < one.start for one in others)
        return is_alone and getattr(stretch, "ending", None) in ("hunk", "revert")

    def _lower(self, commit):
        second = self.second_bug
        parts = [self._second_check(commit), self._check(commit)]
        if second and not second.runs_first:
            parts.reverse()
        body = [*parts[0], *(_GAP if second and not second.is_adjacent else []), *parts[1]]
        if self._has_other_lines:
            body.insert(0, "[[ $tiling == off || $untile == on ]] || layout=packed")
        if any(obstacle.ending == "hides" for obstacle in self.obstacles):
            body.insert(0, "[[ ${fuse:-$default_fuse} == on ]] || layout=plain")
        if self.symptom in LOOKALIKES:
            body += [f"[[ ! $fault ]] || {LOOKALIKES[self.symptom][2]}"]
        return ["lower() {", *(f"  {line}" for line in ["wrong=0", *body]), "}"]

    def _check(self, commit):
        is_packed, _, _ = self._settings(commit)
        if self.cause == "check" and not is_packed:
            return []
        if self.symptom in LOOKALIKES:
            failure = _report(LOOKALIKES[self.symptom][0])
        elif self.symptom == "exception":
            is_old = self.reworded_at and commit.at < self.reworded_at
            failure = f'raise ValueError "{OLD_WORDING if is_old else NEW_WORDING}"'
        else:
            failure = "wrong=1"
        operator = '"${1,,}"' if self.cause == "check" and self._is_edited(commit) else "$1"
        return [f"[[ {operator} != resize || $layout != packed || $shows == 0 ]] || {failure}"]

    def _second_check(self, commit):
        second = self.second_bug
        if not second or not second.start <= commit.at < second.end:
            return []
        if self.symptom in LOOKALIKES:
            return [f"[[ $1 != resize ]] || {_report(LOOKALIKES[self.symptom][1])}"]
        operator = "dense" if second.likeness == "same helper" else "resize"
        alike = NEW_WORDING.replace("Resize", "Einsum")
        return [f"[[ $1 != {operator} ]] || {SECOND_BUGS[second.likeness].format(alike=alike)}"]


def _report(fault):
    """Bash that keeps the first fault, for a later line to fail with."""
    return f'fault=${{fault:-"{fault}"}}'


def generate(seed):
    """8 to 24 commits. Every fifth seed is flaky."""
    rng = random.Random(seed)
    side = rng.randint(1, 4) if rng.random() < 0.35 else 0
    length = rng.randint(8, 24 - side)
    history = History(
        seed,
        kind=rng.choice(["break", "break", "fix"]),
        length=length,
        boundary=rng.randint(1, length - 1),
        cause=rng.choice(["check", "python", "compiled"]),
        symptom=rng.choice(["exception"] * 3 + ["wrong result"]),
        rate=rng.choice([0.3, 0.5, 0.7, 0.9]) if seed % 5 == 4 else 1.0,
        flukes={
            fluke: rng.choice([1, 2, rng.randint(3, 10)])  # the first two are likely the ends
            for fluke in ("kill", "connection", "build")
            if rng.random() < 0.2
        },
        leftovers=rng.choice(["passes", "failures"]) if rng.random() < 0.25 else None,
    )
    if side:
        history = replace(history, merge=_merge(rng, history, side))
    for name in ("codegen", "relay")[: rng.choice([0, 1, 1, 1, 2])]:
        history = replace(history, obstacles=(*history.obstacles, _obstacle(rng, history, name)))
    if rng.random() < 0.4:
        history = replace(history, second_bug=_second_bug(rng, history))
    if history.symptom == "exception":
        reworded_at = _rewording(rng, history) if rng.random() < 0.3 else None
        history = replace(history, reworded_at=reworded_at, has_match=rng.random() < 0.15)
    return history


def _merge(rng, history, length):
    has_culprit = rng.random() < 0.65
    elsewhere = [at for at in range(1, history.length) if at != history.boundary]
    at = history.boundary if has_culprit else rng.choice(elsewhere)
    return Merge(rng.randrange(at), at, length, rng.randrange(length) if has_culprit else None)


def _stretch(rng, history, near):
    """Two to six commits, at or beside `near`, that leave both ends alone."""
    size = rng.randint(2, min(6, history.length - 3))
    before = rng.randint(0, size) if rng.random() < 0.5 else rng.randint(1, size - 1)
    start = max(1, min(near - before, history.length - 1 - size))
    return start, start + size


def _obstacle(rng, history, name):
    stage = rng.choice(["build", "build", "import"])
    boundary = history.boundary
    can_flip = history.cause != "check" and history.culprit.startswith("main") and boundary > 2
    if can_flip and not history.obstacles and rng.random() < 0.25:
        return Obstacle(name, stage, "flips", max(1, boundary - rng.randint(2, 5)), boundary)
    merge = history.merge.at if history.merge else boundary
    near = rng.choice([boundary, merge, rng.randrange(history.length)])
    ending = rng.choice(["hunk", "hunk", "hunk", "revert", "moving", "moving"])
    return Obstacle(name, stage, ending, *_stretch(rng, history, near))


def _second_bug(rng, history):
    """It never gives way to ours within one commit, which nobody could tell from a rewording."""
    boundary, last = history.boundary, history.length - 1
    likeness = "same helper"
    if history.symptom == "exception":
        likeness = rng.choice(["alike", "same place"])
    is_adjacent = rng.random() < 0.5
    if 1 < boundary < last and rng.random() < 0.5:
        start, end = max(1, boundary - rng.randint(1, 5)), min(last, boundary + rng.randint(1, 5))
        return SecondBug(likeness, True, is_adjacent, start, end)
    good = range(1, boundary) if history.kind == "break" else range(boundary + 1, last + 1)
    if len(good) < 2:
        return None
    return SecondBug(likeness, False, is_adjacent, *sorted(rng.sample(good, 2)))


def _rewording(rng, history):
    boundary, second = history.boundary, history.second_bug
    buggy = range(boundary + 1, history.length) if history.kind == "break" else range(1, boundary)
    places = [at for at in buggy if not second or at not in (second.start, second.end)]
    return rng.choice(places) if places else None


def generate_clean(seed):
    """The history of `generate`, with nothing in the search's way."""
    plain = {"obstacles": (), "second_bug": None, "reworded_at": None, "rate": 1.0, "flukes": {}}
    return replace(generate(seed), **plain)


def generate_misleading(seed):
    """A history in which the repro also starts or stops failing at an innocent commit, or seems to.

    Seeds take the kinds in turn, each as a break and as a fix. Every fifth seed is flaky.
    """
    rng = random.Random(f"misleading {seed}")
    turn, index = divmod(seed, len(MISLEADING_KINDS))
    misleads_by, kind = MISLEADING_KINDS[index], ("break", "fix")[(turn + index) % 2]
    while True:
        length = rng.randint(10, 22)
        history = History(
            seed,
            kind,
            length,
            boundary=rng.randint(1, length - 1),
            cause=rng.choice(["check", "python", "compiled"]),
            symptom=rng.choice(["exception"] * 3 + ["wrong result"]),
            rate=rng.choice([0.3, 0.5, 0.7, 0.9]) if seed % 5 == 4 else 1.0,
            flukes={
                fluke: rng.randint(1, 10)
                for fluke in ("kill", "connection", "build")
                if rng.random() < 0.1
            },
            leftovers=rng.choice(["passes", "failures"]) if rng.random() < 0.1 else None,
            misleads_by=misleads_by,
        )
        if min(map(len, _sides(history))) < 2:
            continue
        history = _add_obstacles(rng, _mislead(rng, history))
        if misleads_by in ("mark", "replay"):
            history = replace(history, marks=_marks(rng, history))
            if not history.marks:
                continue
        if _has_one_truth(history):
            return history


def _sides(history):
    """The places for a change on the good and the bad side of the culprit, from the good end."""
    before, after = range(1, history.boundary), range(history.boundary + 1, history.length)
    return (before, after) if history.kind == "break" else (after[::-1], before[::-1])


def _mislead(rng, history):
    how, (good, bad) = history.misleads_by, _sides(history)
    if how in LOOKALIKES:
        return replace(history, symptom=how, second_bug=_lookalike(rng, history))
    if how == "backport":
        start = max(1, history.boundary - rng.randint(1, 4))
        end = min(history.length - 1, history.boundary + rng.randint(1, 4))
        obstacle = Obstacle("fusion", rng.choice(["build", "import"]), "hides", start, end)
        return replace(history, obstacles=(obstacle,))
    if how in RETURNS:
        places = sorted(rng.sample(good, 2), key=good.index)
        history = replace(history, other_changes=OtherChanges(how, tuple(places)))
    if how == "two causes":
        history = replace(history, other_changes=OtherChanges(how, (rng.choice(bad),)))
    if history.other_changes and how != "same lines":
        history = replace(history, cause=rng.choice(["python", "compiled"]))
    if how == "edited" or (how in RETURNS and how != "workaround removed" and rng.random() < 0.2):
        history = replace(history, edited_at=rng.choice(bad))
    return history


def _lookalike(rng, history):
    """It begins on the good side, and ends there, or on the bad side, or never."""
    good, bad = _sides(history)
    # Behind a flaky bug, it would show at the bad end too, and either could be the user's.
    runs_first = history.rate < 1 or rng.random() < 0.6
    places = rng.sample(good, 2) if rng.random() < 0.35 else [rng.choice(good), rng.choice(bad)]
    if not runs_first and rng.random() < 0.5:
        places[1] = history.length if history.kind == "break" else 0
    start, end = sorted(places)
    hides_boundary = runs_first and start < history.boundary < end
    return SecondBug("same place", hides_boundary, rng.random() < 0.5, start, end, runs_first)


def _add_obstacles(rng, history):
    if rng.random() < 0.3:
        merge = _merge(rng, history, rng.randint(1, 4))
        if merge.culprit is not None:  # the side must start from the tree that the culprit changes
            earlier = [at for at in _other_places(history) if at < merge.at]
            merge = replace(merge, fork=max([merge.fork, *earlier]))
        history = replace(history, merge=merge)
    if rng.random() < 0.35 and (obstacle := _obstacle(rng, history, "codegen")).ending != "flips":
        history = replace(history, obstacles=(*history.obstacles, obstacle))
    if not history.second_bug and rng.random() < 0.15:
        history = replace(history, second_bug=_second_bug(rng, history))
    if history.symptom == "exception" and rng.random() < 0.15:
        history = replace(history, reworded_at=_rewording(rng, history))
    return history


def _marks(rng, history):
    """One wrong verdict, and right ones farther from the culprit, so that none contradict."""
    commits, boundary = history.commits, history.boundary
    side = rng.choice([range(boundary - 1, 0, -1), range(boundary, history.length - 1)])
    seen = {at: history.behaviour(commits[f"main{at}"]) for at in side}
    places = [at for at in side if seen[at] in ("good", "bug")]
    if not places:
        return None
    wrong, *farther = places[rng.randrange(len(places)) :]
    right = {at: seen[at] == "bug" for at in farther[:2] if rng.random() < 0.6}
    return Marks(history.misleads_by, {wrong: seen[wrong] != "bug", **right})


def _other_places(history):
    places = history.other_changes.places if history.other_changes else ()
    return [*places, *filter(None, [history.edited_at])]


def _has_one_truth(history):
    """No commit that changes our failure is also a merge, or changes another failure's words."""
    second, merge = history.second_bug, history.merge
    taken = [history.reworded_at, merge and merge.at]
    taken += [second.start, second.end] if second else []
    return not set(taken).intersection(_other_places(history))
