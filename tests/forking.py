"""Runs the command in forks of a process that has imported ddplint, since starting Python is most of a short run."""

import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

STREAMS = ("stdin", "stdout", "stderr")
PACKAGES = ("analysis", "checks", "cli", "engine", "fixes", "report", "triage")


class Server:
    def __init__(self, env):
        self._startup = _read_at_startup(env)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([sys.executable, __file__], env=env, text=True, **pipes)

    def suits(self, env):
        return _read_at_startup(env) == self._startup

    def run(self, command, cwd, env, timeout, input=""):
        with tempfile.TemporaryDirectory() as folder:
            stdin, *outputs = (Path(folder, name) for name in STREAMS)
            stdin.write_text(input, "utf-8")
            request = {"command": command, "cwd": cwd, "env": env, "timeout": timeout, "folder": folder}
            print(json.dumps(request, default=os.fspath), file=self._process.stdin, flush=True)
            status = int(self._process.stdout.readline())
            return subprocess.CompletedProcess(command, status, *(path.read_text("utf-8") for path in outputs))

    def stop(self):
        self._process.communicate()


def _read_at_startup(env):
    return {name: value for name, value in env.items() if name.startswith(("PYTHON", "LC_", "LANG"))}


def _serve():
    for package in (import_module(f"ddplint.{name}") for name in PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    # Copies, so that the standard streams are untouched when a fork takes them over.
    with open(os.dup(0)) as requests, open(os.dup(1), "w") as answers:
        for line in requests:
            if not (child := os.fork()):
                _become(**json.loads(line))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers, flush=True)


def _become(command, cwd, env, timeout, folder):
    from ddplint.cli import main

    for number, name in enumerate(STREAMS):
        with open(Path(folder, name), "wb" if number else "rb") as stream:
            os.dup2(stream.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    signal.alarm(timeout)
    main()


if __name__ == "__main__":
    _serve()
