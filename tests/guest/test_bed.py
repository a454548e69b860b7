"""Checks the test module itself with stock perf, so that other tests may rest on its rates."""

from guest.bed import machines, perf_stat
from guest.bed.case import GuestCase, in_guest

MACHINE = machines.sapphire_rapids()
# More cache events than fit; the last two have no listed rate.
RAW = ["r1d1", "r2d1", "r4d1", "r8d1", "r10d1", "r1d3", "r30003a3"]
NAMED = ["cpu/instructions/", "msr/aperf/", "cstate_core/c6-residency/", "power/energy-ram/",
         "uncore_imc_3/cas_count_write/", "uncore_upi_1/event=0x2,umask=0xf/"]
SLOTS = "{cpu/slots/,cpu/topdown-retiring/,cpu/topdown-mem-bound/}"


def expected(event, cpu):
    name, terms = event.split("/")[:2] if "/" in event else ("cpu", None)
    pmu = MACHINE.device(name)
    config = pmu.encode(terms) if terms else int(event[1:], 16)
    return pmu.rate(config, pmu.units[cpu]) * float(pmu.events.get(f"{terms}.scale", 1))


class Module(GuestCase):
    machine = MACHINE
    programs = ("perf",)

    @in_guest(perf_stat.command([*RAW, *NAMED, SLOTS], 2))
    def test_perf_counts_the_stated_rates_once_for_each_unit(self, result):
        counts = list(perf_stat.counts(result))
        self.assertEqual(len(counts), 8 * (len(RAW) + 2 + 3) + 4 + 3 * 2)
        for count in counts:
            self.assertClose(count.per_second, expected(count.event, count.cpu), 1e-3, count)
            if count.event in RAW:
                self.assertLess(count.coverage, 0.95, count)
        self.assertEqual(len({round(count.per_second) for count in counts}), len(counts))

    @in_guest("taskset -c 5 perf stat -x ';' -o perf.csv -e instructions:u,task-clock "
              "sh -c 'for i in $(seq 2000); do :; done; sleep 1'")
    def test_a_task_counts_only_while_it_runs(self, result):
        lines = (result / "perf.csv").read_text().splitlines()[2:]
        instructions, task_ms = (float(line.split(";")[0]) for line in lines)
        self.assertLess(task_ms, 500)
        self.assertClose(instructions, 0.75 * expected("rc0", 5) * task_ms / 1000, 0.01)
