"""Every metric of PCM's page, at every scope, in guests that pose as two-socket servers."""

import os
import unittest
from dataclasses import replace

from guest.bed import build, expected, perf_stat
from guest.bed.case import GuestCase, in_guest
from support.harness import report, show, sql

SCOPES = "system,socket,core,cpu,channel,link"


class Server:
    """The checks that each server gets. A subclass sets `model`."""

    programs = ("pmutape-record", "perf", "hold-counters")

    def assertReports(self, recording, skip=("l1_",)):
        wanted = {place: {name: value for name, value in row.items() if not name.startswith(skip)}
                  for place, row in expected.report(self.model).items()}
        names = ",".join(sorted(set().union(*wanted.values())))
        rows = show(recording, "--by", SCOPES, "--metrics", names)
        self.assertCountEqual([(row["scope"], row["id"]) for row in rows], wanted)
        wrong = [line for row in rows
                 for line in expected.mistakes(row, wanted[row["scope"], row["id"]])]
        self.assertEqual(len(wrong), 0, "\n".join(["", *wrong[:20]]))

    @in_guest("pmutape-record --strict --duration 3 -o run.pmut")
    def test_default_recording(self, result):
        self.assertReports(result / "run.pmut")
        self.assertBlames(result / "run.pmut")
        self.assertEqual(sql(result / "run.pmut", "select * from findings"), [])

    @in_guest("pmutape-record --duration 3 -o run.pmut")
    def test_idle_cpus_are_not_used(self, result):
        (row,) = show(result / "run.pmut", "--by", "system", "--metrics",
                      "cpus_used,cpu_utilization")
        self.assertLess(row["cpus_used"], 0.5)
        self.assertLess(row["cpu_utilization"], 0.05)

    @in_guest("pmutape-record -P default,cache --duration 2 -o run.pmut")
    def test_all_cache_levels_by_multiplexing(self, result):
        self.assertReports(result / "run.pmut", skip=())
        self.assertBlames(result / "run.pmut")

    @in_guest("hold-counters 1c4; pmutape-record --duration 2 -o run.pmut")
    def test_with_one_counter_pinned(self, result):
        self.assertReports(result / "run.pmut")
        self.assertBlames(result / "run.pmut")

    @in_guest("pmutape-record --duration 1 -o free.pmut; hold-counters 1c4\n"
              "pmutape-record --strict --duration 1 -o held.pmut\n"
              "pmutape-record -o task.pmut -- sleep 0.1\n"
              "pmutape-record --check -P default,cache,tlbs")
    def test_multiplexing_is_avoided_or_remarked_on(self, result):
        full = self.model.caches is expected.SANDY_BRIDGE_CACHES
        for name, turns in ("free", False), ("held", full), ("task", full):
            remarks = sql(result / f"{name}.pmut", "select * from notices where code='multiplexed'")
            self.assertEqual([row["subject"] for row in remarks], ["cpu"] * turns, name)
        (row,) = show(result / "held.pmut", "--by", "system", "--coverage", "--metrics",
                      "l2_hit_ratio")
        self.assertEqual(row["l2_hit_ratio_coverage"] < 0.99, full)
        self.assertIn("[multiplexed] cpu", result.stdout)

    def assertAgreesWithPerf(self, result):
        """Counts for each second on a counter, on each unit, are those that perf finds."""
        ours = sql(result / "run.pmut", "select event, sum(value) / sum(enabled_ns) * 1e9 as rate "
                   "from counts group by event, pmu, scope, id")
        theirs = list(perf_stat.counts(result))
        self.assertEqual(len(ours), len(theirs))
        for mine, count in zip(sorted(ours, key=lambda row: row["rate"]),
                               sorted(theirs, key=lambda count: count.per_second)):
            self.assertClose(mine["rate"], count.per_second, 0.001, (mine, count))


def beside_perf(*events):
    """A test that counts the same events with the recorder and with perf."""
    events = ("instructions", "cycles:k", "msr/tsc/", "power/energy-pkg/", *events)
    script = (f"pmutape-record --duration 1 -o run.pmut -e '{','.join(events)}'\n" +
              perf_stat.command(events, 1))
    return in_guest(script)(lambda self, result: self.assertAgreesWithPerf(result))


def with_short_powercap(machine):
    """No power PMU, and zones that wrap after 500 J: every four or five seconds."""
    zones = [machine.device(f"powercap.{socket}") for socket in range(machine.sockets)]
    return machine.without("power").having(*(replace(z, range_uj=499_999_937) for z in zones))


INTEL = ("ref-cycles", "r20d1:u", "cpu/event=0xa3,umask=0x14,cmask=20/",
         "cpu/event=0xb7,umask=1,offcore_rsp=0x3f80408fff/", "cstate_core/c6-residency/",
         "cstate_pkg/c2-residency/", "uncore_imc/cas_count_read/")


class SandyBridge(Server, GuestCase):
    model = expected.sandy_bridge()
    machine = model.machine
    test_agrees_with_perf = beside_perf(*INTEL, "uncore_qpi/drs_data/")


class CascadeLake(Server, GuestCase):
    model = expected.cascade_lake()
    machine = model.machine
    test_agrees_with_perf = beside_perf(*INTEL, "uncore_upi/event=0x3,umask=0x10f/")

    @in_guest("hold-counters 3c; pmutape-record --duration 2 -o run.pmut")
    def test_with_cycles_pinned_as_by_the_watchdog(self, result):
        self.assertReports(result / "run.pmut")
        self.assertBlames(result / "run.pmut")

    @in_guest("pmutape-record -P power -I 12s --duration 24 -o run.pmut",
              like=with_short_powercap(machine))
    def test_powercap_wraps_within_an_interval(self, result):
        names = "package_joules", "package_watts", "dram_joules", "dram_watts"
        rows = show(result / "run.pmut", "--by", "socket", "--every", "12s", "--metrics",
                    ",".join(names))
        self.assertEqual(len(rows), 4)
        for row in rows:
            wanted = expected.socket_metrics(self.model, [row["id"]])
            self.assertEqual(list(expected.mistakes(row, {n: wanted[n] for n in names})), [])


class SapphireRapids(Server, GuestCase):
    model = expected.sapphire_rapids()
    machine = model.machine
    test_agrees_with_perf = beside_perf(*INTEL, "uncore_upi/event=0x3,umask=0x10f/",
                                        "{cpu/slots/,cpu/topdown-retiring/}")


class Zen4(Server, GuestCase):
    model = expected.zen4()
    machine = model.machine
    test_agrees_with_perf = beside_perf("cpu/event=0x1a0,umask=0x1e/", "amd_l3/event=4,umask=1/",
                                        "amd_df/event=0x1df,umask=0x7fe/",
                                        "amd_umc_2/event=0xa,rdwrmask=2/")

    def assertReports(self, recording, skip=("l1_",)):
        if build.SERIES == "6.1":
            self.skipTest("Linux 6.1 takes each thread of QEMU's AMD CPU for a core")
        super().assertReports(recording, skip)


@unittest.skipUnless(os.environ.get("PMUTAPE_GUEST_SLOW"), "slow; set PMUTAPE_GUEST_SLOW=1")
class ManyCpus(GuestCase):
    model = expected.cascade_lake(cores=40)
    # CPUs come online far faster one by one, after the boot.
    machine = model.machine.but(kernel_arguments="maxcpus=1")

    @in_guest("ulimit -Sn 1024; ulimit -Hn 8192; pmutape-record --strict --duration 5 -o run.pmut")
    def test_160_cpus(self, result):
        Server.assertReports(self, result / "run.pmut")
        self.assertIn("160 CPUs", report(result / "run.pmut").stdout)
