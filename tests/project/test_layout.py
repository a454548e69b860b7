"""The rules about what may depend on what, and pages that are made from the source."""

import re
import shutil
import sys
from pathlib import Path

from support.harness import BIN, BUILD, ROOT, TestCase, needs_tool, run


def sources(folder, pattern="*.[ch]"):
    return sorted((ROOT / folder).rglob(pattern))


class Layout(TestCase):
    def test_the_two_programs_share_only_the_format(self):
        allowed = {
            "format": {"format"},
            "record": {"format", "record"},
            "report": {"format", "report"},
        }
        for folder, others in allowed.items():
            for path in sources(folder):
                used = set(re.findall(r'#include "(\w+)/', path.read_text()))
                self.assertLessEqual(used, others, path)

    @needs_tool("musl-gcc")
    def test_the_reporter_needs_no_linux_header(self):
        """musl's compiler sees neither the kernel's headers nor glibc's."""
        for name in ("sqlite3.h", "zstd.h", "zstd_errors.h"):
            shutil.copy(Path("/usr/include") / name, self.tmp)
        compiler = [
            "musl-gcc",
            "-std=c11",
            "-fsyntax-only",
            "-Werror=implicit-function-declaration",
            "-D_POSIX_C_SOURCE=200809L",
            '-DPMUTAPE_VERSION=""',
            f"-I{ROOT}",
            f"-I{BUILD / 'generated'}",
            f"-I{self.tmp}",
        ]
        run(*compiler, *sources("format", "*.c"), *sources("report", "*.c"))
        run(*compiler, "-xc", "-", input="#include <linux/perf_event.h>\n", status=1)

    def test_generated_pages_are_up_to_date(self):
        run(sys.executable, ROOT / "docs/generate", BIN, self.tmp)
        for page in "metrics.md", "man/pmutape-record.1", "man/pmutape-report.1":
            self.assertEqual(
                (ROOT / "docs" / page).read_text(),
                (self.tmp / page).read_text(),
                "run docs/generate",
            )
