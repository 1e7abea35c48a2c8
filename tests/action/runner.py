"""A stand-in for GitHub's runner: it runs our own steps, and imitates those that they `use`."""

import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.github.server import APP_TOKEN, READ_ONLY_TOKEN

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Runner:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env
        self.caches, self.artifacts = {}, {}
        self.run_id = 0
        self.cancel = None
        """Called with the process of the step `tvmbisect`, to cancel it."""
        self.pages = None
        """The server that stands for Pages."""

    def job(self, **inputs):
        """One job on a machine that has nothing but the caches. Returns its context."""
        self.run_id += 1
        self._start_job({"github.token": "job-token"})
        return self._action({name.replace("_", "-"): value for name, value in inputs.items()})

    def workflow(self, name, context=None, only=None):
        """Run a workflow's jobs in order. Returns the contexts of those that were not skipped."""
        self.run_id += 1
        done, known = {}, dict(context or {})
        for key, job in load_workflow(name)["jobs"].items():
            writes = "write" in job["permissions"].values()
            self._start_job(known | {"github.token": APP_TOKEN if writes else READ_ONLY_TOKEN})
            needs = job.get("needs", [])
            needed = [done.get(one) for one in ([needs] if isinstance(needs, str) else needs)]
            failed = not all(one and not one["failed"] for one in needed)
            if key == only if only else self._holds(job.get("if", ""), failed):
                self._job = job
                done[key] = self._steps(job["steps"], job.get("env", {}))
                for output, value in job.get("outputs", {}).items():
                    known[f"needs.{key}.outputs.{output}"] = self._expand(value)
        return done

    def _start_job(self, context):
        self._temp = Path(tempfile.mkdtemp(dir=self.folder))
        self._context = context | {
            "github.run_id": str(self.run_id),
            "github.run_attempt": "1",
            "runner.temp": str(self._temp),
        }

    def _action(self, inputs, env=None):
        for name, declared in ACTION["inputs"].items():
            given = inputs.get(name)
            self._context[f"inputs.{name}"] = given or self._expand(declared["default"])
        return self._steps(ACTION["runs"]["steps"], env or {})

    def _steps(self, steps, env):
        failed, log = False, ""
        for step in steps:
            step = step | {"env": env | step.get("env", {})}
            prefix = f"steps.{step.get('id')}"
            self._context[f"{prefix}.outcome"] = "skipped"
            if self._holds(step.get("if", ""), failed):
                code, output, outputs = self._uses(step) if "uses" in step else self._run(step)
                failed = failed or (code != 0 and not step.get("continue-on-error"))
                log += output
                outcome = "failure" if code else "success"
                self._context[f"{prefix}.outcome"] = "cancelled" if self._cancels(step) else outcome
                self._context |= {f"{prefix}.outputs.{k}": v for k, v in outputs.items()}
        summary = self._temp / "summary"
        return self._context | {
            "failed": failed,
            "log": log,
            "summary": summary.read_text() if summary.exists() else "",
        }

    def _cancels(self, step):
        return self.cancel and step.get("id") == "tvmbisect"

    def _value(self, expression):
        """Evaluate one of our own expressions, by turning it into Python."""
        words = {"&&": "and", "||": "or", "!": "not ", "always()": "True"}

        def translated(found):
            word = found[0]
            return word if word[0] == "'" else words.get(word, repr(self._context.get(word, "")))

        return eval(re.sub(r"'.*?'|&&|\|\||!(?!=)|[\w.-]+(?:\(\))?", translated, expression))

    def _expand(self, value):
        text = str(value).lower() if isinstance(value, bool) else value
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: self._value(found[1]), text)

    def _holds(self, condition, failed):
        condition = condition.removeprefix("${{ ").removesuffix(" }}")
        return self._value(condition or "always()") and (not failed or "always()" in condition)

    def _run(self, step):
        (outputs := self._temp / "outputs").write_text("")
        env = self.env | {
            "RUNNER_TEMP": str(self._temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self._temp / "summary"),
            **{name: self._expand(value) for name, value in step.get("env", {}).items()},
        }
        (script := self._temp / "step.sh").write_text(step["run"])
        process = subprocess.Popen(
            ["bash", "-eo", "pipefail", script],
            cwd=self._expand(step.get("working-directory", str(self.folder))),
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # `&` ignores it
        )
        if self._cancels(step):
            self.cancel(process)
        log, _ = process.communicate()
        pairs = (line.split("=", 1) for line in outputs.read_text().splitlines())
        return process.returncode, log, dict(pairs)

    def _uses(self, step):
        given = {name: self._expand(value) for name, value in step.get("with", {}).items()}
        path = self._temp / "workspace" / given.get("path", "")
        match step["uses"].partition("@")[0]:
            case "./":
                done = self._action(given, step["env"])
                outputs = {k: self._expand(v["value"]) for k, v in ACTION["outputs"].items()}
                return int(done["failed"]), done["log"], outputs
            case "actions/checkout":
                assert self._job["permissions"]["contents"] == "read"
                if "path" in given:  # any other checkout is of this project, which is at hand
                    remote = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}".format(**self.env)
                    subprocess.run(["git", "clone", "-qb", given["ref"], remote, path], check=True)
            case "actions/cache/restore":
                keys = [key for key in self.caches if key.startswith(given["restore-keys"])]
                if keys:
                    _copy(self.caches[keys[-1]], path)
                return 0, "", {"cache-matched-key": keys[-1] if keys else ""}
            case "actions/cache/save":
                self._keep(self.caches, given["key"], path)
            case "actions/upload-artifact":
                self._keep(self.artifacts, (self.run_id, given["name"]), path)
            case "actions/upload-pages-artifact":
                self._keep(self.artifacts, (self.run_id, "github-pages"), path)
            case "actions/download-artifact":
                if (self.run_id, given["name"]) not in self.artifacts:
                    return 1, "Artifact not found\n", {}
                _copy(self.artifacts[self.run_id, given["name"]], path)
            case "actions/deploy-pages":
                granted = self._job["permissions"]
                assert granted["pages"] == granted["id-token"] == "write"
                assert self._job["environment"]["name"] == "github-pages"
                shutil.rmtree(self.pages.folder, ignore_errors=True)
                site, hidden = (
                    self.artifacts[self.run_id, "github-pages"],
                    shutil.ignore_patterns(".*"),
                )
                shutil.copytree(site, self.pages.folder, ignore=hidden)
                return 0, "", {"page_url": f"{self.pages.url}/"}
            case unknown:
                raise NotImplementedError(unknown)
        return 0, "", {}

    def _keep(self, store, name, path):
        assert name not in store, "entries are immutable"
        if path.exists():
            store[name] = _copy(path, Path(tempfile.mkdtemp(dir=self.folder), "entry"))


def program(toy, name, text):
    toy.write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)


def load_workflow(name):
    return yaml.safe_load((ROOT / ".github/workflows" / name).read_text())


def _copy(source, target):
    return Path(shutil.copytree(source, target) if source.is_dir() else shutil.copy(source, target))
