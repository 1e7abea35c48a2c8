"""A stand-in for GitHub's runner: it runs action.yml's own steps, and imitates those it `uses`."""

import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class Runner:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env
        self.caches, self.artifacts = {}, {}
        self.run_id = 0
        self.cancel = None
        """Called with the process of the step `tvmbisect`, to cancel it."""

    def job(self, **inputs):
        """One job on a machine that has nothing but the caches. Returns its context."""
        self.run_id += 1
        self._temp = Path(tempfile.mkdtemp(dir=self.folder))
        self._context = {
            "github.run_id": str(self.run_id),
            "github.run_attempt": "1",
            "github.token": "job-token",
        }
        for name, declared in ACTION["inputs"].items():
            given = inputs.get(name.replace("-", "_"))
            self._context[f"inputs.{name}"] = given or self._expand(declared["default"])
        failed, log = False, ""
        for step in ACTION["runs"]["steps"]:
            prefix = f"steps.{step.get('id')}"
            self._context[f"{prefix}.outcome"] = "skipped"
            if self._holds(step.get("if", ""), failed):
                code, output, outputs = self._uses(step) if "uses" in step else self._run(step)
                failed, log = failed or code != 0, log + output
                outcome = "failure" if code else "success"
                self._context[f"{prefix}.outcome"] = "cancelled" if self._cancels(step) else outcome
                self._context |= {f"{prefix}.outputs.{k}": v for k, v in outputs.items()}
        summary = self._temp / "summary"
        return self._context | {
            "failed": failed,
            "log": log,
            "summary": summary.read_text() if summary.exists() else "",
        }

    def pages_job(self, job, site):
        """Run a workflow's job with `site` in the place of Pages, and return its summary."""
        self._temp, self._context = Path(tempfile.mkdtemp(dir=self.folder)), {}
        workspace, artifact = self._temp / "workspace", self._temp / "github-pages"
        for step in job["steps"]:
            given = step.get("with", {})
            match step.get("uses", "").partition("@")[0]:
                case "actions/checkout":
                    assert job["permissions"]["contents"] == "read"
                    remote = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}".format(**self.env)
                    clone = ["git", "clone", "-qb", given["ref"], remote, workspace / given["path"]]
                    subprocess.run(clone, check=True)
                case "actions/upload-pages-artifact":
                    hidden = shutil.ignore_patterns(".*")
                    shutil.copytree(workspace / given["path"], artifact, ignore=hidden)
                case "actions/deploy-pages":
                    assert job["permissions"]["pages"] == job["permissions"]["id-token"] == "write"
                    assert job["environment"]["name"] == "github-pages"
                    shutil.rmtree(site.folder, ignore_errors=True)
                    shutil.copytree(artifact, site.folder)
                    self._context[f"steps.{step['id']}.outputs.page_url"] = f"{site.url}/"
                case _:
                    code, log, _ = self._run(step)
                    assert code == 0, log
        return (self._temp / "summary").read_text()

    def _cancels(self, step):
        return self.cancel and step.get("id") == "tvmbisect"

    def _expand(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self._context.get(found[1], ""), text)

    def _holds(self, condition, failed):
        comparisons = re.findall(r"(\S+) ([=!])= '(.*?)'", condition)
        agree = all(
            (self._context.get(name, "") == value) == (sign == "=")
            for name, sign, value in comparisons
        )
        return agree and (not failed or condition.startswith("always()"))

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
        action = step["uses"].partition("@")[0]
        given = {name: self._expand(value) for name, value in step["with"].items()}
        path = Path(given["path"])
        if action == "actions/cache/restore":
            keys = [key for key in self.caches if key.startswith(given["restore-keys"])]
            if keys:
                _copy(self.caches[keys[-1]], path)
            return 0, "", {"cache-matched-key": keys[-1] if keys else ""}
        store, name = {
            "actions/cache/save": (self.caches, given.get("key")),
            "actions/upload-artifact": (self.artifacts, (self.run_id, given.get("name"))),
        }[action]
        assert name not in store, "entries are immutable"
        if path.exists():
            store[name] = _copy(path, Path(tempfile.mkdtemp(dir=self.folder), "entry"))
        return 0, "", {}


def _copy(source, target):
    return Path(shutil.copytree(source, target) if source.is_dir() else shutil.copy(source, target))
