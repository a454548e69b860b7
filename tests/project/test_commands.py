"""Every command in the README and the manual runs.

Each page gets a folder with the files that its commands mention. Long runs are shortened. A command
that changes the machine or needs a server is not run here; ELSEWHERE names the test that runs it.
"""

import os
import re
import shutil
import subprocess

from support.harness import BIN, BUILD, DATA, ROOT, TestCase, run, unpack

ELSEWHERE = {
    r"tests/run|\.ci/run": ".ci/run",
    r"tests/coverage": "tests/coverage",  # It runs this test.
    r"docs/quickstart|(sudo )?cmake |cpack ": "tests/project/test_install.py",
    r"cc app\.c": "tests/cli/test_regions.py",
    r"pmutape-record .*-G ": "tests/cli/test_targets.py",
    r"sudo (modprobe|sysctl|pmutape-record --backend)": "tests/guest/test_registers.py",
    r"pmutape-record -P tma|pmutape-report run\.pmut --view plan": "tests/guest/test_names.py",
    r"sudo systemctl": "tests/cli/test_record_output.py",  # It only verifies the unit.
    r"promtool|.*clickhouse-client": "tests/engines",
    r"(\w+=\S+ )*tests/bench/run": "tests/bench/test_smoke.py",
}
SHORTER = {
    r"--duration \d+": "--duration 0.2",
    r"sleep \d+": "sleep 0.2",
    r"/var/lib/pmutape": "tape",
    r"-p 1234": "-p $(sleep 1 >/dev/null & echo $!)",
    r"(-o - >|--dir tape)": r"--duration 0.2 \1",
}
STAND_INS = {"ssh": 'shift; exec sh -c "$*"', "sudo": 'exec "$@"', "make": "exit 0"}


def commands_of(page):
    """The lines of each block that is marked as shell, or starts with a command."""
    found = []
    for kind, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        first = r"(pmutape-\w+ [^─]|sudo |ssh |perf |mpirun |cc |tests/)"
        if kind == "sh" or (not kind and re.match(first, block)):
            found += re.sub(r"\\\n|(?<=\|)\n", " ", block).splitlines()
    return [re.sub(r" +# .*", "", line) for line in found if line.strip()]


class Commands(TestCase):
    def setUp(self):
        super().setUp()
        self.start = self.tmp / "start"
        (self.start / "tape").mkdir(parents=True)
        names = "run before after old-1 old-2 new-1 new-2 web-1 web-2 tape/pmutape-1".split()
        for seed, name in enumerate(names):
            run(
                BIN / "generate-recording",
                "-o",
                self.start / f"{name}.pmut",
                "--cpus",
                2,
                "--samples",
                40,
                "-I",
                30000,
                "--seed",
                1 if name == "after" else max(seed, 1),
            )
        (self.start / "question.sql").write_text("select count(*) from cpus")
        for name in "app", "solver":
            self.script(self.start / name, "exit 0")
        (self.tmp / "bin").mkdir()
        for name, body in STAND_INS.items():
            self.script(self.tmp / "bin" / name, body)
        self.env = {**os.environ, "PATH": f"{self.tmp / 'bin'}:{BIN}:{os.environ['PATH']}"}

    @staticmethod
    def script(path, body):
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def lacks(self, command):
        """Why this machine cannot run the command, or None."""
        for tool in "perf", "mpirun":
            if re.search(rf"\b{tool} ", command) and not shutil.which(tool):
                return f"{tool} is not installed"
        if "perf stat -a" in command and os.geteuid():
            return "needs root"
        if " perfmon " in command and not DATA.is_dir():
            return "the public data set is absent"
        if (
            "--model" in command
            and "PFM_INCLUDE_DIR:PATH=/" not in (BUILD / "CMakeCache.txt").read_text()
        ):
            return "built without libpfm4"
        return None

    def run_page(self, page, commands):
        folder = shutil.copytree(self.start, self.tmp / page.stem)
        for command in commands:
            if any(re.match(pattern, command) for pattern in ELSEWHERE):
                continue
            if self.lacks(command):
                self.skipTest(f"{command}: {self.lacks(command)}")
            if " perfmon " in command:
                unpack("vendor/intel-perfmon.tar.zst", folder)
            for pattern, shorter in SHORTER.items():
                command = re.sub(pattern, shorter, command)
            for name in re.findall(r"-o (\S+)", command):
                for old in folder.glob(name.replace("%r", "*")):
                    old.unlink()
            run(
                "bash",
                "-o",
                "pipefail",
                "-c",
                command,
                cwd=folder,
                env=self.env,
                stdin=subprocess.DEVNULL,
            )

    def test_each_page(self):
        count = 0
        for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
            commands = commands_of(page)
            count += len(commands)
            with self.subTest(page.name):
                self.run_page(page, commands)
        self.assertGreater(count, 70)

    def test_the_other_tests_exist(self):
        for path in ELSEWHERE.values():
            self.assertTrue((ROOT / path).exists(), path)

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                    anchors = [
                        re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                    ]
                    self.assertIn(anchor, anchors, f"{page.name}: {path}")
