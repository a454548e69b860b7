"""Direct registers, against the device in registers/ and the kernel's own msr driver.

Register numbers are those of Linux's msr-index.h. Expected values follow from the device's rates.
"""

from guest.bed import build, machines
from guest.bed.case import GuestCase, in_guest
from guest.bed.qemu import Machine, require
from support.harness import scalar, show, sql

WRAP = 2**48
NEAR_WRAP = WRAP - 100_000  # Every counter wraps as soon as it counts.
TSC_HZ = machines.TSC_HZ
PENDING, STALLS = 0x0148, 0x0C00_0CA3
INTEL = {**machines.INTEL_RATES, PENDING: 210 * 10**9, STALLS: 80 * 10**6}
AMD = {0xC0: 900e6, 0x76: 800e6, 0x0243: 1.2e6, 0xDC43: 0.7e6, 0x0143: 6e6,
       0x1_0000_01A0: 500e6}
PACKAGE_WATTS, DRAM_WATTS = 200, 30
MSR = "pmutape-record --backend msr -o run.pmut"
AFTER = "; cat /proc/fake_registers >after"


def lines(*rows):
    return "".join(" ".join([verb, *(f"{int(n):x}" for n in numbers)]) + "\n"
                   for verb, *numbers in rows)


def intel(general=4, dram_unit=2**-16, only=None):
    """Idle as Linux leaves it: the gate half open, and a stopped event in the first selector."""
    return lines(
        ("plain", 0x38F, 0x3), ("plain", 0x38D, 0), ("plain", 0x3F1, 0),
        *(("plain", 0x186 + n, 0 if n else 0x1300C4) for n in range(general)),
        *(("general", 0xC1 + n, NEAR_WRAP - 2**33 * (n == 3), 48, 0x186 + n, 0x38F, n, 0x4C1 + n)
          for n in range(general)),
        *(("fixed", 0x309 + n, NEAR_WRAP, 48, 0x38D, 0x38F, 32 + n, code)
          for n, code in enumerate((0xC0, 0x3C, 0x300))),
        *(("event", code, rate, (only or {}).get(code, 2**40 - 1)) for code, rate in INTEL.items()),
        ("plain", 0x606, 0xA0E03), ("ticking", 0x611, 2**32 - 99999, 32, PACKAGE_WATTS * 2**14),
        ("ticking", 0x619, 2**32 - 9999, 32, DRAM_WATTS / dram_unit),
        ("plain", 0x1A2, 98 << 16), ("plain", 0x19C, 0x88 << 24 | 66 << 16),
        ("plain", 0x1B1, 0x88 << 24 | 60 << 16), ("ticking", 0x3FD, 5, 64, TSC_HZ / 4),
        ("plain", 0x3FC, 0), ("ticking", 0x3F9, 5, 64, TSC_HZ / 10))


def amd():
    return lines(
        ("plain", 0xC0000301, 0), *(("plain", 0xC0010200 + 2 * n, 0) for n in range(6)),
        *(("general", 0xC0010201 + 2 * n, NEAR_WRAP, 48, 0xC0010200 + 2 * n, 0xC0000301, n)
          for n in range(6)),
        *(("event", code, rate, 0x3F) for code, rate in AMD.items()),
        ("plain", 0xC0010299, 0xA1003),
        ("ticking", 0xC001029B, 2**32 - 99999, 32, PACKAGE_WATTS * 2**16))


def faster(cpu):
    return (16 + cpu) / 16


def listing(path):
    *registers, writes = path.read_text().splitlines()
    values = {(int(cpu, 16), int(address, 16)): int(value, 16)
              for cpu, address, value in map(str.split, registers)}
    return values, int(writes.split()[1])


def intervals(result, by, metrics):
    return show(result / "run.pmut", "--every", "1s", "--by", by, "--metrics", metrics)


def bare(machine, sockets=1, threads=1):
    """With two cores, and of all the kernel's PMUs only the clocks."""
    shaped = machine.but(sockets=sockets, cores=2 // sockets, threads=threads)
    units = machines.units_of(shaped, "cpu")
    return shaped.but(devices=(machines.free_running(
        "msr", "clock", units, {"event": "config:0-63"}, {0: (TSC_HZ,) * len(units)},
        {"tsc": "event=0x00"}),))


class RegisterCase(GuestCase):
    registers = None

    @classmethod
    def setUpClass(cls):
        require("amd64")
        cls.files = {"/bin/plug": build.GUEST / "registers" / "plug",
                     "/registers/cpu": cls.registers,
                     "/modules/fake_registers.ko": build.module("registers", "fake_registers")}
        super().setUpClass()

    def assertRestored(self, result, after="after"):
        self.assertEqual(listing(result / after)[0], listing(result / "before")[0])

    def assertUnwritten(self, result):
        self.assertEqual(listing(result / "after")[1], 0)

    def assertRates(self, result, rates, tolerance=1e-3, by="cpu"):
        """Every interval of every unit. A unit's rate is that of its first CPU."""
        rows = intervals(result, by, ",".join(rates))
        self.assertTrue(rows)
        step = {"cpu": 1, "socket": self.machine.cpus // self.machine.sockets}[by]
        for row in rows:
            for name, rate in rates.items():
                expected = rate * faster(row["id"] * step) * row["elapsed_ns"] / 1e9
                self.assertClose(row[name], expected, tolerance, f"{name} in {row}")

    def pattern(self, result, cpu, metric="instructions", rate=INTEL[0xC0]):
        """A mark for each interval: + where it is right, and - where it is missing."""
        rows = intervals(result, "cpu", f"{metric},cpu_user")
        rows = [row for row in rows if row["id"] == cpu]
        for row in (row for row in rows if row[metric] is not None):
            self.assertClose(row[metric], rate * faster(cpu) * row["elapsed_ns"] / 1e9, 1e-3, row)
        return "".join("-" if row[metric] is None else "+" for row in rows)

    def codes(self, result):
        return {row["code"] for row in sql(result / "run.pmut", "select code from notices")}


def refusal(command=f"{MSR} --duration 1"):
    return f"if {command}; then exit 1; fi; test ! -e run.pmut"


def disturbed(*actions, options="-e instructions,r20d1,proc/user/"):
    """Acts in the middle of the third of six intervals."""
    return (f"plug cpu; {MSR} {options} --duration 6 & sleep 2.5; {'; '.join(actions)}; wait $!"
            + AFTER)


def poke(cpu, address, value):
    return f"echo poke {cpu:x} {address:x} {value:x} >/proc/fake_registers"


class CascadeLake(RegisterCase):
    machine = bare(machines.cascade_lake(), sockets=2, threads=2)
    registers = intel()

    @in_guest(f"plug cpu; {MSR} --duration 3" + AFTER)
    def test_default_set_across_a_wrap(self, result):
        self.assertRates(result, {
            "instructions": INTEL[0xC0], "cycles": INTEL[0x3C], "l3_misses": INTEL[0x20D1],
            "l2_misses": INTEL[0x10D1]})
        for row in show(result / "run.pmut", "--by", "cpu", "--metrics", "afreq,l3_hit_ratio"):
            self.assertClose(row["afreq"], 8 / 6, 1e-4)
            self.assertClose(row["l3_hit_ratio"], 1 - INTEL[0x20D1] / INTEL[0x10D1], 1e-4)
        self.assertRestored(result)
        self.assertIn("taints the kernel", result.stderr)

    @in_guest(f"plug cpu; {MSR} --duration 1; pmutape-record --duration 1 -o perf.pmut",
              like=machine.having(machines.intel_core(machine, "skylake")))
    def test_events_are_stored_as_the_kernels_are(self, result):
        query = """select distinct event, scope, unit, mode, config from counts
                   where pmu = 'cpu' order by event"""
        ours, theirs = (sql(result / name, query) for name in ("run.pmut", "perf.pmut"))
        self.assertEqual(len(ours), 6)
        self.assertEqual(ours, theirs)

    @in_guest(f"plug cpu; {MSR} -e r0148 -I 2700s --duration 2700s" + AFTER)
    def test_several_wraps_in_one_interval(self, result):
        self.assertGreater(INTEL[PENDING] * 2700, 2 * WRAP)
        self.assertRates(result, {"r0148": INTEL[PENDING]}, 1e-5)

    @in_guest(f"plug cpu; {MSR} -e r0148,proc/user/ --duration 1205s -I 1202s & sleep 1;"
              "kill -STOP $!; sleep 1201; kill -CONT $!; wait $!")
    def test_a_wrap_that_may_have_been_missed(self, result):
        self.assertEqual(self.pattern(result, 0, "r0148", INTEL[PENDING]), "-+")
        self.assertIn("wrap-missed", self.codes(result))

    @in_guest(f"plug cpu; {MSR} -C 1 -e cycles:u,cycles:k,MEM_LOAD_RETIRED.L3_MISS:u -- sleep 1"
              + AFTER)
    def test_modes_and_chosen_cpus(self, result):
        self.assertRates(result, {"cycles:u": INTEL[0x3C] * 0.75, "cycles:k": INTEL[0x3C] * 0.25,
                                  "l3_misses": INTEL[0x20D1] * 0.75})
        self.assertRestored(result)

    @in_guest(f"plug cpu; {MSR} -P cache --duration 2" + AFTER)
    def test_events_take_turns(self, result):
        self.assertRates(result, {"instructions": INTEL[0xC0], "l3_misses": INTEL[0x20D1],
                                  "l2_misses": INTEL[0x10D1]}, 0.005)
        for row in show(result / "run.pmut", "--by", "cpu", "--coverage", "--metrics",
                        "instructions,l3_misses"):
            self.assertClose(row["instructions_coverage"], 1, 1e-3)
            self.assertTrue(0.2 < row["l3_misses_coverage"] < 0.6, row)
        self.assertRestored(result)

    @in_guest(f"plug cpu; {MSR} -e cycles,r01b7,cpu/event=0x3c,any=1/,LLC-loads,cycles:G,r13003c,"
              "ref-cycles,ref-cycles:u --duration 1")
    def test_what_it_cannot_count_is_named(self, result):
        subjects = sql(result / "run.pmut", "select * from notices where code = 'msr-unsupported'")
        self.assertEqual(
            sorted(", ".join(row["subject"] for row in subjects).split(", ")),
            ["LLC-loads", "cpu/event=0x3c,any=1/", "cycles:G", "r01b7", "r13003c", "ref-cycles:u"])
        self.assertRates(result, {"cycles": INTEL[0x3C]})

    @in_guest("plug cpu; for signal in HUP INT QUIT TERM USR1 ABRT SEGV BUS PWR VTALRM 40; do "
              f"{MSR} --force & sleep 1; cat /proc/fake_registers >during; kill -$signal $!; "
              "wait $! || echo $signal $?; cat /proc/fake_registers >after-$signal; done")
    def test_signals_restore(self, result):
        self.assertNotEqual(listing(result / "during")[0], listing(result / "before")[0])
        listings = sorted(result.folder.glob("after-*"))
        self.assertEqual(len(listings), 11)
        for path in listings:
            with self.subTest(path.name):
                self.assertRestored(result, path.name)
        self.assertIn("SEGV 139", result.stdout)

    @in_guest(f"plug cpu; {MSR} & sleep 1; kill -KILL $!; wait $! || rm run.pmut; {refusal()};"
              f"{MSR} --msr-reset --duration 1; {MSR} --duration 1 --force")
    def test_a_killed_run_is_recognised_and_reset(self, result):
        self.assertRegex(result.stderr, "a killed run left them.*add --msr-reset")
        self.assertRates(result, {"instructions": INTEL[0xC0]})

    @in_guest(f"plug cpu; {MSR} --duration 2 & sleep 0.5; if pmutape-record --backend msr "
              "--msr-reset -o second.pmut --duration 1; then exit 1; fi; wait $!" + AFTER)
    def test_a_live_run_is_not_reset(self, result):
        self.assertIn("another recorder is using", result.stderr)
        self.assertRates(result, {"instructions": INTEL[0xC0]})
        self.assertRestored(result)

    @in_guest(f"plug cpu; {poke(3, 0x38D, 0xB0)}; {refusal(MSR + ' --msr-reset --duration 1')}"
              + AFTER)
    def test_the_kernels_counters_are_refused(self, result):
        self.assertIn("the kernel is using the counters of CPU 3", result.stderr)
        self.assertUnwritten(result)

    @in_guest(f"plug cpu; {poke(2, 0x186, 0x4300C4)}; {poke(2, 0x3F1, 1)}; "
              f"{refusal(MSR + ' --msr-reset --duration 1')}" + AFTER)
    def test_the_kernels_precise_events_are_not_reset(self, result):
        self.assertIn("the kernel is using the counters of CPU 2", result.stderr)
        self.assertUnwritten(result)

    @in_guest(disturbed(poke(1, 0x186, 0x5300C4), poke(1, 0x4C1, 2**47)))
    def test_the_kernel_takes_a_counter(self, result):
        self.assertEqual([self.pattern(result, cpu) for cpu in (0, 1)], ["++++++", "++----"])
        self.assertIn("msr-reprogrammed", self.codes(result))
        after, _ = listing(result / "after")
        self.assertEqual((after[1, 0x186], after[1, 0x38F] & 1, after[1, 0x38D]), (0x5300C4, 1, 0))
        self.assertGreater(after[1, 0xC1], 2**47 + 3 * INTEL[0xC4])

    @in_guest(disturbed(poke(1, 0x187, 0x4300C5), poke(1, 0x186, 0x4300C4),
                        "cat /proc/fake_registers >theirs", options="-P cache"))
    def test_another_tool_takes_them(self, result):
        after, theirs = (listing(result / name)[0] for name in ("after", "theirs"))
        for address in 0x186, 0x187, 0x188, 0x189, 0x38D, 0x38F:
            self.assertEqual(after[1, address], theirs[1, address])
        self.assertEqual(self.pattern(result, 1), "++----")

    @in_guest(disturbed(poke(1, 0x309, 0)))
    def test_a_count_is_overwritten(self, result):
        self.assertEqual(self.pattern(result, 1), "++-+++")
        self.assertIn("counter-reset", self.codes(result))

    @in_guest(disturbed(poke(1, 0x186, 0), poke(1, 0x38D, 0)))
    def test_cleared_counters_are_programmed_again(self, result):
        self.assertEqual(self.pattern(result, 1), "++--++")

    @in_guest(disturbed("echo 0 >/sys/devices/system/cpu/cpu2/online", "sleep 1",
                        "echo 1 >/sys/devices/system/cpu/cpu2/online", options="-P power"))
    def test_a_cpu_goes_and_returns(self, result):
        self.assertRegex(self.pattern(result, 2), r"^\+\+-*\+$")
        self.assertRestored(result)
        rows = intervals(result, "socket", "package_watts,cpu_user")
        watts = [row["package_watts"] for row in rows if row["id"] == 1]
        self.assertIsNone(watts[2])
        self.assertClose(watts[-1], PACKAGE_WATTS * faster(2), 1e-3)

    @in_guest("plug cpu; pmutape-record --backend msr --msr-reset --check" + AFTER)
    def test_check_writes_nothing(self, result):
        self.assertRegex(result.stdout, r"l3_misses +cpu +4 cpu")
        self.assertIn("[msr-taint]", result.stdout)
        self.assertUnwritten(result)

    @in_guest(f"plug cpu; {refusal(MSR + ' -- true')}" + AFTER)
    def test_a_task_is_refused(self, result):
        self.assertIn("use -a or -C", result.stderr)
        self.assertUnwritten(result)

    @in_guest("plug cpu; pmutape-record -P power -I 1400s --duration 1400s -o run.pmut" + AFTER)
    def test_fallbacks_only_read(self, result):
        self.assertGreater(PACKAGE_WATTS * 2**14 * 1400, 2**32)
        self.assertRates(result, {"package_joules": PACKAGE_WATTS, "dram_joules": DRAM_WATTS},
                         1e-5, by="socket")
        for row in show(result / "run.pmut", "--by", "socket", "--view", "power"):
            self.assertClose(row["core_c6"], faster(2 * row["id"]) / 4, 1e-4)
            self.assertClose(row["package_c6"], faster(2 * row["id"]) / 10, 1e-4)
            self.assertEqual([row[name] for name in ("core_c3", "core_c7", "temp_headroom",
                                                     "temp_celsius")], [0, None, 60, 38])
        for row in show(result / "run.pmut", "--by", "core", "--view", "power"):
            self.assertEqual((row["temp_headroom"], row["temp_celsius"]), (66, 32))
        self.assertUnwritten(result)

    @in_guest(f"plug cpu; pmutape-record -P power --duration 3 -o run.pmut & sleep 1.5;"
              f"{poke(0, 0x611, 2**31)}; wait $!")
    def test_a_jump_in_energy_is_no_spike(self, result):
        rows = intervals(result, "socket", "package_watts,cpu_user")
        self.assertEqual([row["package_watts"] and round(row["package_watts"])
                          for row in rows if row["id"] == 0], [PACKAGE_WATTS, None, PACKAGE_WATTS])

    @in_guest("plug cpu; echo event a = register/package-energy,address=0x1a2,exponent=14/ >a.p;"
              "pmutape-record -P power,a.p --duration 2 -o run.pmut")
    def test_energy_that_stands_still_is_missing(self, result):
        (row,) = show(result / "run.pmut", "--by", "system", "--metrics", "package_joules")
        self.assertIsNone(row["package_joules"])
        self.assertIn("msr-not-real", self.codes(result))

    @in_guest("plug cpu; printf '%s\\n' "
              "'event mine = register/mine,address=0x611,bits=32,exponent=13/' "
              "'scopes socket' 'event twice = register/mine/' 'metric twice' >a.profile;"
              "pmutape-record -P a.profile --duration 1 -o run.pmut; sed -i s/bits/bit/ a.profile;"
              "! pmutape-record -P a.profile --check")
    def test_a_users_own_register(self, result):
        self.assertRates(result, {"twice": 2 * PACKAGE_WATTS}, by="socket")
        self.assertIn("did you mean 'bits'", result.stderr)

    @in_guest("plug cpu; pmutape-record -P power --check",
              like=machine.having(*machines.energy(machine, dram=False)))
    def test_the_kernels_driver_comes_first(self, result):
        self.assertIn("register/core-c6/", result.stdout)
        self.assertNotIn("-energy/", result.stdout)

    @in_guest(f"plug none; pmutape-record --check; {refusal()}")
    def test_without_the_device(self, result):
        self.assertNotRegex(result.stdout, "register|msr-")
        self.assertIn("run modprobe msr", result.stderr)


class Haswell(RegisterCase):
    machine = Machine("amd64", "Haswell,hypervisor=off", threads=2, shift=2)
    programs = ("pmutape-record", "as-user")
    registers = intel(dram_unit=2**-14, only={PENDING: 0x4, STALLS: 0x4})

    @in_guest(f"plug cpu; {MSR} -e r00c4,r0148,rc000ca3,r81d0,register/dram-energy/ --duration 2")
    def test_constraints_and_the_dram_unit(self, result):
        self.assertRates(result, {"r0148": INTEL[PENDING], "rc000ca3": INTEL[STALLS],
                                  "r00c4": INTEL[0xC4]}, 0.005)
        self.assertRates(result, {"dram_joules": DRAM_WATTS}, by="socket")
        self.assertEqual(scalar(result / "run.pmut", "select subject from notices "
                                "where code = 'msr-unsupported'"), "r81d0")

    @in_guest(f"plug kernel; chmod 666 /dev/cpu/*/msr; {refusal('as-user ' + MSR)}")
    def test_without_the_capability(self, result):
        self.assertIn("CAP_SYS_RAWIO", result.stderr)

    @in_guest(f"plug kernel; {refusal()}; pmutape-record -P power --duration 1 -o run.pmut")
    def test_zeros_from_a_hidden_hypervisor(self, result):
        self.assertIn("do not keep what is written to them", result.stderr)
        for row in show(result / "run.pmut", "--by", "core,socket", "--view", "power"):
            for name in "package_joules", "core_c3", "core_c6", "package_c6", "temp_headroom":
                self.assertIsNone(row.get(name), name)


class Zen4(RegisterCase):
    machine = bare(machines.zen4())
    registers = amd()

    @in_guest(f"plug cpu; {MSR} -P default -e cpu/event=0x1a0,umask=1,name=empty/ --duration 2"
              + AFTER)
    def test_counts_and_energy(self, result):
        self.assertRates(result, {"instructions": AMD[0xC0], "cycles": AMD[0x76],
                                  "l3_misses": AMD[0xDC43], "l2_hits": AMD[0x0143],
                                  "empty": AMD[0x1_0000_01A0]}, 0.005)
        self.assertRates(result, {"package_joules": PACKAGE_WATTS}, by="socket")
        self.assertRestored(result)


class VirtualMachine(RegisterCase):
    """Tests run in the order of their names. A taint and lockdown cannot be undone."""

    machine = Machine("amd64", "Cascadelake-Server", shift=2)
    registers = intel()

    @in_guest("plug cpu; pmutape-record --check")
    def test_1_no_fallback(self, result):
        self.assertNotIn("register", result.stdout)

    @in_guest("plug kernel; pmutape-record --backend msr --check; cat /proc/sys/kernel/tainted >a;"
              f"{refusal()}; cat /proc/sys/kernel/tainted >b")
    def test_2_all_zero_registers(self, result):
        self.assertRegex(result.stderr, "do not keep what is written.*turn on the virtual PMU")
        self.assertEqual([int((result / name).read_text()) & 4 for name in "ab"], [0, 4])

    @in_guest(f"plug kernel; echo off >/sys/module/msr/parameters/allow_writes; {refusal()}")
    def test_3_writes_off(self, result):
        self.assertIn("msr.allow_writes is off", result.stderr)

    @in_guest("plug kernel; mount -t securityfs none /sys/kernel/security;"
              f"echo integrity >/sys/kernel/security/lockdown; {refusal()};"
              f"pmutape-record --backend msr --check; umount /sys/kernel/security; {refusal()}")
    def test_4_lockdown(self, result):
        self.assertEqual(result.stderr.count("kernel lockdown forbids"), 2)
        self.assertIn("[msr-lockdown]", result.stdout)
