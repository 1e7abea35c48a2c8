"""Makes an object depend on where its headers were found, as well as on what they hold.

A compiler lists the files that it read. Neither Ninja nor ccache learns from that list that a new
file would now be found first, or that a link leads elsewhere. So each name that a compilation may
have looked up gets a *listing*: a small file that says where the tree has that name, if anywhere.
The listings are added to the compiler's own list before Ninja or ccache reads it. They depend on
the tree alone, and a file with a name that nothing looks up changes none of them.

    lookups.py refresh            after cmake: brings the listings up to date
    lookups.py update             after Ninja: adds undeclared headers, and prints their listings
    lookups.py launch COMMAND...  a compiler launcher
    lookups.py record COMMAND...  compiles and adds the listings; ccache calls it on a miss

It runs under the toolchain's Python, which may be as old as 3.6.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, Set, Tuple

FOLDER_VARIABLE = "TVMBISECT_LISTINGS"
RECORDER = "tvmbisect-record"
FOLDER_LINKS = "/"  # stands for a name: any lookup may pass through a link to a folder
ANY_NAME = "//"  # stands for a name that macros piece together, which may be any file's
PROBE = re.compile(rb"(?i)has_include\w*[ \t]*\([ \t]*(.)")
DIRECTIVE = re.compile(rb"(?m)^[ \t]*#[ \t]*(?:if|elif|define[ \t]+(\w+\([^)]*\))?)(.*)")
INCLUDE_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")
# Names as a source spells them, since the compiler's list lacks those that it did not find:
# in #include and __has_include, in a macro around them, and in a macro to be handed to them.
SPELLINGS = [
    re.compile(start + rb'[<"]([^<>"\s]+)[>"]')
    for start in (rb"include\w*[ \t(]*", rb"INCLUDE\w*[ \t]*\([ \t]*", rb"define[ \t]+\w+[ \t]+")
]


def listing_of(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:20]


def known_listings() -> Path:
    """Return the file that names the listings in ccache's entries, which miss without them."""
    compiler = os.environ.get("CCACHE_COMPILERCHECK", "")
    return Path(os.environ["CCACHE_DIR"], "listings-" + listing_of(compiler))


def refresh() -> None:
    folder, build = Path(os.environ[FOLDER_VARIABLE]), os.environ["BUILD"]
    files = list(paths_below([os.environ["SRC"], build]))
    texts = listing_texts(list({*files, *generated_later(build)}))
    texts[listing_of(ANY_NAME)] = listing_of("".join(sorted(texts.values())))
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    wanted = set(os.listdir(folder))
    if known_listings().exists():
        wanted |= set(re.findall(r"(?m)^\w{20}$", known_listings().read_text(errors="replace")))
    if os.environ.get("CCACHE_REMOTE_STORAGE"):  # its entries name listings that we never needed
        wanted |= set(texts)
        if is_new:
            system = paths_below([os.environ["TOOLCHAIN"], "/usr/include"])
            wanted |= set(map(listing_of, names_in(files + [p for p in system if "/include" in p])))
    for listing in wanted:
        path, text = folder / listing, os.fsencode(texts.get(listing, ""))
        if not path.exists() or path.read_bytes() != text:  # Ninja goes by its time
            path.write_bytes(text)
    folder.with_name("texts.json").write_text(json.dumps(texts))
    # ccache takes only the name of a program, without arguments or spaces.
    recorder = folder.with_name(RECORDER)
    command = " ".join(map(shlex.quote, [sys.executable, "-SE", os.path.abspath(__file__)]))
    recorder.write_text(f'#!/bin/sh\nexec {command} record "$@"\n')
    recorder.chmod(0o755)
    remove_unrecorded_objects(build)


def update() -> None:
    """Add the headers that the build wrote without declaring them, which may shadow others."""
    folder, build = Path(os.environ[FOLDER_VARIABLE]), os.environ["BUILD"]
    texts = json.loads(folder.with_name("texts.json").read_text())
    roots, changed = (os.environ["SRC"] + "/", *include_folders(build)), set()
    for path in sorted(filter(os.path.isfile, paths_below([os.environ["SRC"], build]))):
        if listing_of(path) not in texts and path.startswith(roots):
            for name in (os.path.basename(path), path, ANY_NAME):
                listing = listing_of(name)
                texts[listing] = texts.get(listing, "") + path + "\n"
                changed.add(listing)
    folder.with_name("texts.json").write_text(json.dumps(texts))
    for listing in changed & set(os.listdir(folder)):
        (folder / listing).write_bytes(os.fsencode(texts[listing]))
        print(listing)


def include_folders(build: str) -> Set[str]:
    """Return the folders on any compilation's search path, each with a slash at its end."""
    rules = os.fsdecode(Path(build, "build.ninja").read_bytes())
    folders = set()
    for line in set(re.findall(r"(?m)^  (?:INCLUDES|FLAGS) = (.*)$", rules)):
        for quoted, plain in re.findall(
            r'(?:^| )(?:{}) ?(?:"([^"]+)"|(\S+))'.format("|".join(INCLUDE_FLAGS)), line
        ):
            folders.add(os.path.normpath(os.path.join(build, quoted or plain)) + "/")
    return folders


def paths_below(roots: List[str]) -> Iterator[str]:
    """Yield files and links, except those in CMakeFiles, where the objects are."""
    for root in roots:
        for parent, folders, files in os.walk(root):
            folders[:] = [name for name in folders if name != "CMakeFiles"]
            links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
            yield from (os.path.join(parent, name) for name in files + links)


def generated_later(build: str) -> List[str]:
    """Return the files that the build's custom commands declare, which do not exist yet."""
    listed = subprocess.check_output(["ninja", "-C", build, "-t", "targets", "all"])
    outputs = re.findall(r"(?m)^(.+): CUSTOM_COMMAND$", os.fsdecode(listed))
    return [os.path.join(build, path) for path in outputs if "CMakeFiles/" not in path]


def listing_texts(paths: List[str]) -> Dict[str, str]:
    texts: Dict[str, str] = {}
    for path in sorted(paths):
        line = path + "\n"
        if os.path.islink(path):
            line = f"{path} -> {os.path.realpath(path)} {os.path.exists(path)}\n"
        for name in [FOLDER_LINKS] if os.path.isdir(path) else [os.path.basename(path), path]:
            listing = listing_of(name)
            texts[listing] = texts.get(listing, "") + line
    return texts


def remove_unrecorded_objects(build: str) -> None:
    """Delete objects that bypassed this launcher, as in another language or launcher."""
    report = subprocess.check_output(["ninja", "-C", build, "-t", "deps"])
    recorded = listing_of(FOLDER_LINKS).encode()
    for entry in report.split(b"\n\n"):
        output, is_entry, needs = entry.partition(b": #deps ")
        path = Path(build, os.fsdecode(output.rpartition(b"\n")[2]))
        if is_entry and recorded not in needs and path.is_file():
            path.unlink()


def launched(command: List[str]) -> Tuple[List[str], Dict[str, str]]:
    """Return the full command and the environment for a compilation."""
    env = dict(os.environ)
    ccache = ["ccache"] if shutil.which("ccache") else []
    if FOLDER_VARIABLE not in env or "-MF" not in command:
        return ccache + command, env
    env["PATH"] += os.pathsep + os.path.dirname(env[FOLDER_VARIABLE])
    env.pop("CCACHE_NODIRECT", None)
    env.update(CCACHE_DEPEND="1", CCACHE_PREFIX=RECORDER)
    return (ccache or [RECORDER]) + command, env


def record(command: List[str]) -> int:
    status = subprocess.call(command)
    if status:
        return status if status > 0 else 128 - status
    depfile = Path(command[command.index("-MF") + 1])
    rule, _, rest = os.fsdecode(depfile.read_bytes()).replace("\\\n", " ").partition("\n")
    words = re.findall(r"(?:\\ |\S)+", rule.partition(": ")[2])
    read = [re.sub(r"\\([ #])|\$(\$)", lambda m: m[1] or m[2], word) for word in words]
    names = names_in(read, given=set(read) & set(command))
    names |= set(map(os.path.basename, re.findall(r'=[<"](\S+)[>"]', " ".join(command))))
    added = (re.sub(r"([ #])", r"\\\1", path).replace("$", "$$") for path in listings_for(names))
    depfile.write_bytes(os.fsencode(" \\\n ".join([rule, *added]) + "\n" + rest))
    return 0


def names_in(files: Iterable[str], given: Iterable[str] = ()) -> Set[str]:
    """Return the names that reading `files` may look up. Absolute paths stay whole."""
    paths = set(filter(os.path.isfile, files))
    spelled, is_any = set(given), False
    for path in paths:
        if not path.endswith((".pch", ".gch")):
            text = Path(path).read_bytes()
            spelled.update(os.fsdecode(name) for form in SPELLINGS for name in form.findall(text))
            is_any = is_any or probes_unspelled_name(text)
    whole = {os.path.normpath(name) for name in spelled if os.path.isabs(name)}
    # Behind a link, the tree has the file under another path, so only its name finds it.
    whole = {path for path in whole if os.path.realpath(path) == path}
    names = whole | {os.path.basename(name) for name in (paths | spelled) - whole}
    return names | {FOLDER_LINKS} | ({ANY_NAME} if is_any else set())


def probes_unspelled_name(text: bytes) -> bool:
    """Tell whether a file may give __has_include a name that comes out of a macro."""
    if b"has_include" not in text and b"HAS_INCLUDE" not in text:
        return False
    for macro, rest in DIRECTIVE.findall(text.replace(b"\\\n", b"")):
        starts = PROBE.findall(rest)
        # A macro that only hands its argument on is looked at where it is used.
        is_alias = PROBE.search(macro) and b"has_include" + macro[macro.index(b"(") :] in rest
        if starts and not is_alias and (macro or set(starts) - {b"<", b'"'}):
            return True
    return False


def listings_for(names: Set[str]) -> List[str]:
    """Return the paths of these names' listings, and write any that are missing."""
    folder = Path(os.environ[FOLDER_VARIABLE])
    listings = sorted(map(listing_of, names))
    missing = [listing for listing in listings if not (folder / listing).exists()]
    if missing:
        with known_listings().open("a") as known:
            known.write("\n" + "\n".join(missing) + "\n")
        texts = json.loads(folder.with_name("texts.json").read_text())
        scratch = folder.with_name(f"{os.getpid()}.partial")
        for listing in missing:
            scratch.write_bytes(os.fsencode(texts.get(listing, "")))
            os.utime(scratch, (1, 1))  # newer than the command, it would make Ninja run it again
            scratch.replace(folder / listing)
    return [str(folder / listing) for listing in listings]


if __name__ == "__main__":
    action, *arguments = sys.argv[1:]
    if action == "refresh":
        refresh()
    elif action == "update":
        update()
    elif action == "record":
        sys.exit(record(arguments))
    else:
        arguments, environment = launched(arguments)
        os.execvpe(arguments[0], arguments, environment)
