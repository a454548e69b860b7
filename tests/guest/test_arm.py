"""The recorder on the kernel's real arm64 PMU driver, where QEMU counts instructions exactly."""

import re

from guest.bed import machines
from guest.bed.case import GuestCase, in_guest
from support.harness import show, sql

TURNS = 50_000_000
INSTRUCTIONS = 2 * TURNS
# Twice what fits. Event 8 is INST_RETIRED; the names keep the twelve apart.
TWELVE = ",".join(f"armv8_pmuv3/event=8,name=copy{number}/u" for number in range(12))


def process(recording, metrics):
    (row,) = show(recording, "--by", "process", "--metrics", metrics)
    return row


class Neoverse(GuestCase):
    # 4 ns for each instruction give the kernel's rotation a hundred turns during the loop.
    machine = machines.NEOVERSE.but(shift=2)
    programs = ("pmutape-record", "loop", "as-user")

    @in_guest(f"pmutape-record -e instructions:u,cycles:u -o run.pmut -- loop {TURNS}")
    def test_counts_a_known_loop(self, result):
        row = process(result / "run.pmut", "instructions,ipc")
        self.assertClose(row["instructions"], INSTRUCTIONS, 0.001)
        self.assertClose(row["ipc"], 1 / 4, 0.001)  # QEMU's cycles are nanoseconds.

    @in_guest(f"pmutape-record -I 100 -e {TWELVE} -o run.pmut -- loop {TURNS}")
    def test_scales_twelve_multiplexed_events(self, result):
        rows = sql(result / "run.pmut", "select event, sum(value) as total, "
                   "1.0 * sum(running_ns) / sum(enabled_ns) as share from counts group by event")
        self.assertEqual(len(rows), 12)
        for row in rows:
            self.assertClose(row["total"], INSTRUCTIONS, 0.01, row)
            self.assertClose(row["share"], 0.5, 0.1, row)

    @in_guest(f"pmutape-record -o run.pmut -- sh -c 'loop {TURNS}; loop {TURNS}'")
    def test_default_profile_follows_children(self, result):
        row = process(result / "run.pmut", "instructions,l3_misses")
        # The shell and the kernel add their own.
        self.assertTrue(2 * INSTRUCTIONS < row["instructions"] < 2.1 * INSTRUCTIONS, row)
        self.assertIsNone(row["l3_misses"])

    @in_guest("sysctl kernel.perf_event_paranoid=2\n"
              f"as-user pmutape-record -o run.pmut -- loop {TURNS}")
    def test_an_ordinary_user_counts_user_mode(self, result):
        self.assertClose(process(result / "run.pmut", "instructions")["instructions"],
                         INSTRUCTIONS, 0.001)
        modes = sql(result / "run.pmut", "select mode from definitions "
                    "where scope = 'process' and metric = 'instructions'")
        self.assertEqual(modes, [{"mode": "user"}])

    # QEMU accepts the stall events, and never counts them.
    @in_guest("pmutape-record -e instructions,cycles,stalled-cycles-backend -o run.pmut "
              f"-- loop {TURNS}")
    def test_a_dead_counter_is_flagged(self, result):
        notice = self.assertBlames(result / "run.pmut", "dead-counter")["dead-counter"]
        self.assertRegex(notice["subject"], "stall")
        self.assertEqual(sql(result / "run.pmut", "select distinct raw, value from counts "
                             "where event = 'stalled-cycles-backend'"), [{"raw": 0, "value": None}])

    @in_guest("pmutape-record --selftest -e instructions,cycles")
    def test_selftest_passes_for_instructions(self, result):
        expected, counted = re.search(r"instructions +(\d+) +(\d+) +ok", result.stdout).groups()
        self.assertClose(int(counted), int(expected), 0.01)

    @in_guest("pmutape-record --selftest -e instructions,stalled-cycles-backend || echo status $?")
    def test_selftest_flags_a_dead_counter(self, result):
        self.assertRegex(result.stdout, r"instructions +\d+ +\d+ +ok")
        self.assertRegex(result.stdout, r"stall.* 0 +DEAD")
        self.assertIn("status 1", result.stdout)
