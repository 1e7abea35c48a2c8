"""Imports TVM while Python starts, and then lets one fork after another finish starting.

Each fork goes on to read and run the script as any Python does, so it has the usual tracebacks
and exit. `probe/forks.py` gives the orders.
This file runs under the toolchain's Python, which may be as old as 3.6.
"""

import ctypes
import gc
import importlib
import os
import signal
import sys
import time
from contextlib import suppress
from typing import Any, Iterator, List, Optional, Set, Tuple

ORDER = os.path.join(os.path.dirname(__file__), "order")
SCRATCH = os.environ.pop("TVMBISECT_SCRATCH", "").split()
"""A container's writable folders, which a fresh run would find as the image has them."""
MOST_IDLE_SECONDS = 300  # so that it ends even if tvmbisect is killed
PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36


def prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))):
        raise OSError("prctl failed")


def read(path: str) -> str:
    with suppress(OSError), open(path, errors="replace") as file:
        return file.read()
    return ""


def can_fork() -> bool:
    """Tell whether forks would lack no thread, and would share no open file or memory."""
    if not os.fork():  # OpenBLAS ends its threads at a fork, and starts them again when needed
        os._exit(0)
    os.wait()
    opened = ("/proc/self/fd/" + one for one in os.listdir("/proc/self/fd") if int(one) > 2)
    # Old builds of Python keep /dev/urandom open, which has no position to share.
    files = [one for one in opened if os.path.exists(one) and os.readlink(one) != "/dev/urandom"]
    has_shared_memory = " rw-s " in read("/proc/self/maps")
    return len(os.listdir("/proc/self/task")) == 1 and not (files or has_shared_memory)


def work_files() -> Set[str]:
    """List what is in the work folder, apart from sitecustomize's notes."""
    walk = os.walk(os.environ["WORK"])
    paths = (os.path.join(top, one) for top, folders, files in walk for one in folders + files)
    return {path for path in paths if not path.startswith(os.environ["TVMBISECT_LOADED"])}


def inherited(mapped: List[str]) -> Iterator[Any]:
    """Yield what one fork could change for the next, apart from the folders that are restored."""
    yield from (read("/proc/self/limits"), os.nice(0), os.sched_getaffinity(0))
    paths = list(mapped)
    for scratch in SCRATCH:
        for parent, folders, files in os.walk(scratch):
            yield parent, os.stat(parent).st_mode, sorted(folders)
            paths += [os.path.join(parent, name) for name in sorted(files)]
    for path in paths:
        with suppress(OSError):
            stat = os.lstat(path)
            yield path, stat.st_ino, stat.st_mode, stat.st_size, stat.st_mtime_ns
    if SCRATCH:
        yield [read("/proc/sysvipc/" + kind) for kind in ("msg", "sem", "shm")]


def next_order(last: str) -> Tuple[str, float, float]:
    since = time.monotonic()
    while time.monotonic() - since < MOST_IDLE_SECONDS:
        words = read(ORDER).split()
        if words and words[0] != last:
            return words[0], float(words[1]), float(words[2])
        time.sleep(min(0.2, 0.005 + (time.monotonic() - since) / 20))
    raise TimeoutError


def exit_code_within(pid: int, seconds: float) -> Optional[int]:
    """Wait for a fork, and return its exit code as a shell gives it. Orphans are reaped too."""
    deadline = time.monotonic() + seconds
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            return 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        left = deadline - time.monotonic()
        if left <= 0:
            return None
        if not ended:
            signal.sigtimedwait([signal.SIGCHLD], left)


def end_descendants() -> None:
    """Kill children until there are none. This process inherits those of each that it kills."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in filter(str.isdigit, os.listdir("/proc")):
                fields = read("/proc/{}/stat".format(pid)).rpartition(")")[2].split()
                if fields[1:2] == [str(os.getpid())]:
                    os.kill(int(pid), signal.SIGKILL)
            time.sleep(0.005)


def become_a_run() -> None:
    os.setpgid(0, 0)
    prctl(PR_SET_DUMPABLE, 1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    os.chdir(os.environ["WORK"])
    importlib.invalidate_caches()
    for name in ("random", "numpy.random"):  # or every fork would draw the same numbers
        if name in sys.modules:
            sys.modules[name].seed()


def fork_for_each_order(modules: List[str]) -> None:
    os.dup2(1, 2)  # Docker would not keep the order between two streams
    vars(sys).setdefault("argv", [""])  # before 3.8 it is set later
    laid_out = work_files()
    for name in modules:
        importlib.import_module(name)
    # The folder is laid out anew for each run, so only the first would have the import's files.
    if work_files() != laid_out or not can_fork():
        raise OSError("this process cannot be forked safely")
    if sys.version_info >= (3, 7):
        gc.freeze()  # or each fork's exit would visit, and so copy, every object of the import
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    prctl(PR_SET_DUMPABLE, 0 if SCRATCH else 1)  # a confined run must not edit this one's memory
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    maps = read("/proc/self/maps").splitlines()
    mapped = sorted({line[line.index("/") :] for line in maps if "/" in line})
    at_first, name = list(inherited(mapped)), ""
    while True:
        name, timeout, grace = next_order(name)
        if list(inherited(mapped)) != at_first:
            raise OSError("an earlier run has left changes")
        os.write(1, "<{}>started<{}>".format(name, name).encode())
        pid = os.fork()
        if not pid:
            return become_a_run()
        code = exit_code_within(pid, timeout)
        timed_out = code is None
        if timed_out:
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGQUIT)
            code = exit_code_within(pid, grace)
        end_descendants()
        os.set_blocking(1, True)
        code = 128 + signal.SIGKILL if code is None else code
        os.write(1, "<{}>{} {:d}<{}>".format(name, code, timed_out, name).encode())


def serve(modules: List[str]) -> None:
    """Return only in a fork. After any error Python would go on to run the script, so exit."""
    try:
        fork_for_each_order(modules)
    except BaseException:
        os._exit(1)
