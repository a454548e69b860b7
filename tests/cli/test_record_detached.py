"""The kernel takes all counters off a setuid or unreadable program. That must not read as zero."""

import shutil

from support.harness import BIN, needs_root, record, show, sql
from support.recorder import TestCase, codes, needs_paranoid_2, needs_tasks, total

FAULT = BIN / "fault-pages"


@needs_root
@needs_paranoid_2
class Detached(TestCase):
    def record(self, *arguments):
        """Returns the faults of each interval."""
        shutil.copy(FAULT, self.tmp / "open")
        shutil.copy(FAULT, self.tmp / "closed")
        (self.tmp / "closed").chmod(0o711)
        done = self.as_nobody("-o", self.file, "-e", "page-faults,task-clock", *arguments,
                              cwd=self.tmp)
        self.assertIn("counters-detached", codes(self.file))
        self.assertIn("setuid", done.stderr)
        query = "select value from counts where event = 'page-faults' order by time_ns"
        return [row["value"] for row in sql(self.file, query)]

    def test_a_short_command_is_missing(self):
        self.assertEqual(set(self.record("--", "./closed")), {None})
        (row,) = show(self.file, "--by", "process", "--metrics", "page_faults,task_clock")
        self.assertEqual((row["page_faults"], row["task_clock"]), (None, None))

    def test_a_command_that_only_waits_is_missing_before_its_end(self):
        self.assertEqual(set(self.record("-I", 600, "--", "./closed", 0, 1500)), {None})

    def test_threads_get_the_notice(self):
        self.record("--per-thread", "--", "./closed")

    def test_a_child_is_missed_and_later_work_still_counts(self):
        script = ("sh -c 'for i in 1 2 3 4 5 6 7 8 9; do ./closed 50000; done'; "
                  "sleep 1; ./open 20000; sleep 0.3")
        values = self.record("-I", 100, "--", "sh", "-c", script)
        self.assertIn(None, values)
        self.assertClose(sum(filter(None, values)), 20000, 0.1)


@needs_tasks
class Attached(TestCase):
    def test_what_starts_and_exits_cost_is_no_alarm(self):
        for script in "exit 0", f"for i in $(seq 500); do {FAULT}; done", f"exec {FAULT} 100000":
            record("-o", self.file, "--force", "-I", 100, "-e", "page-faults", "--", "sh", "-c",
                   script)
            self.assertNotIn("counters-detached", codes(self.file), script)
            self.assertGreater(total(self.file, "page-faults"), 0)
