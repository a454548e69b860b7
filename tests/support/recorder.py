"""What the recorder's tests share: running it in the background, or with less privilege."""

import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import harness
from support.harness import RECORD, record, run, sql

NOBODY = 65534
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def succeeds(*command):
    return bool(shutil.which(command[0])) and run(*command, status=None).returncode == 0


needs_cpus = unittest.skipUnless(
    succeeds(RECORD, "--check", "--strict", "-e", "cpu-clock"), "may not count on whole CPUs")
needs_tasks = unittest.skipUnless(
    succeeds(RECORD, "--check", "-e", "page-faults:u", "--strict", "--", "true"),
    "may not use perf events")
needs_mounts = unittest.skipUnless(
    succeeds("unshare", "--mount", "true"), "cannot make a private mount namespace")
LIBRARIES = run("ldd", RECORD, status=None).stdout
needs_preload = unittest.skipUnless("libc.so" in LIBRARIES, "the recorder is linked statically")
needs_own_heap = unittest.skipIf("san.so" in LIBRARIES or b"__asan" in RECORD.read_bytes(),
                                 "a sanitizer owns the heap")
needs_paranoid_2 = unittest.skipUnless(PARANOID == 2, "kernel.perf_event_paranoid is not 2")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("timed out")
        time.sleep(0.005)


def has_data(path):
    files = list(path.glob("*.pmut")) if path.is_dir() else [path]
    return any(file.exists() and file.stat().st_size for file in files)


def codes(recording):
    return {row["code"] for row in sql(recording, "select code from notices")}


def total(recording, event):
    (row,) = sql(recording, f"select sum(value) as n from counts where event = '{event}'")
    return row["n"]


class Check:
    """The output of --check, taken apart."""

    def __init__(self, text):
        self.text = text
        self.causes = dict(re.findall(r"^  \[([\w-]+)\] (.*)$", text, re.M))
        rows = re.findall(r"^  (\S+) +(\S+)(?: \+\d+)? +(\d+) (\w+) +(\S+)", text, re.M)
        self.units = {event if name == "-" else name: (int(units), scope)
                      for name, _, units, scope, event in rows}


def check(*arguments):
    return Check(record("--check", *arguments).stdout)


class TestCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.file = self.tmp / "run.pmut"

    def spawn(self, *command, **options):
        options = {"stderr": subprocess.PIPE, **options}
        process = subprocess.Popen([str(word) for word in command], **options)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def start(self, *arguments, prefix=(), into=None, **options):
        """Starts a recorder, and returns once its baseline is written."""
        place = ["--dir", into] if into else ["-o", self.file]
        process = self.spawn(*prefix, RECORD, "-q", *place, *arguments, **options)
        wait_for(lambda: has_data(into or self.file) or process.poll() is not None)
        return process

    def stop(self, process, number=signal.SIGTERM, status=0):
        process.send_signal(number)
        self.assertEqual(process.wait(30), status)
        return process.stderr.read().decode()

    def as_nobody(self, *arguments, prefix=(), **options):
        """Runs a copy of the recorder, as the build folder may be closed to others."""
        program = shutil.copy(RECORD, self.tmp)
        os.chown(self.tmp, NOBODY, NOBODY)
        return run("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *prefix,
                   program, *arguments, **options)

    def assertOneLine(self, text, *parts):
        self.assertEqual(len(text.splitlines()), 1, text)
        for part in parts:
            self.assertIn(part, text)
