"""Runs and times commands, and generates their inputs."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

from support.harness import BIN

GENERATE = BIN / "generate-recording"
EVENTS = 16  # On each CPU of a generated recording.
MB = 1e6


class Failed(Exception):
    """A command that had to work did not."""


@dataclass
class Usage:
    cpu: float
    wall: float
    peak: int


def words(command):
    return [str(word) for word in command]


def output_of(*command, **options):
    """The finished command, with its output as text."""
    try:
        done = subprocess.run(words(command), capture_output=True, text=True, **options)
    except OSError as error:
        raise Failed(error) from error
    check(command, done)
    return done


def check(command, done):
    if done.returncode != 0:
        raise Failed(f"{' '.join(words(command))[:200]}: {done.stderr.strip()[-300:]}")


def duckdb():
    return shutil.which(os.environ.get("DUCKDB", "duckdb"))


class Bench:
    def __init__(self, scratch, inputs, scale):
        self.scratch, self.inputs, self.scale = scratch, inputs, scale
        self.runs = 5 if scale == 1 else 2 if scale >= 0.1 else 1
        self.failures = 0
        inputs.mkdir(parents=True, exist_ok=True)

    def failed(self, failure):
        """Notes a failure that leaves the other figures standing, and gives its table cell."""
        print(f"Failed: {failure}", file=sys.stderr)
        self.failures += 1
        return "FAILED"

    def scaled(self, number, least=2):
        return max(least, round(number * self.scale))

    def fresh(self, name):
        """A path for output, at which there is nothing."""
        path = self.scratch / name
        path.unlink(missing_ok=True)
        return path

    def usage(self, *command, runs=None, creates=None):
        """The best of several runs, since other work can only add to them. Output is dropped."""
        results = []
        for _ in range(runs or self.runs):
            if creates:
                creates.unlink(missing_ok=True)
            report = self.fresh("usage")
            done = subprocess.run(words([BIN / "bench-usage", report, *command]), text=True,
                                  stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.PIPE)
            check(command, done)
            results.append([float(field) for field in report.read_text().split()])
        cpu, wall, peak = zip(*results)
        return Usage(min(cpu), min(wall), int(max(peak)))

    def input(self, name, write):
        """The path of an input, which `write(path)` makes unless it is there."""
        path = self.inputs / name
        if not path.exists():
            partial = self.inputs / f"partial-{name}"
            write(partial)
            partial.rename(path)
        return path

    def recording(self, **options):
        """Takes the options of generate-recording."""
        name = "-".join(f"{key}{value}" for key, value in options.items()) + ".pmut"
        return self.input(name, lambda path: output_of(*generator(options), "-o", path))


def generator(options):
    return [GENERATE, *(f"--{key}={value}" for key, value in options.items())]
