"""The benchmarks still run. No figure is checked, since tests share their machine."""

import sys

from support import harness


class Smoke(harness.TestCase):
    def test_sections_print_a_verdict(self):
        done = harness.run(sys.executable, harness.ROOT / "tests/bench/run", "--scale", "smoke",
                           "summary", "db")
        self.assertRegex(done.stdout, r"Peak memory .*at most 64 MB: (met|MISSED), [\d.]+ MB")
        self.assertRegex(done.stdout, r"\| db +\| [\d.]+ M values/s")
