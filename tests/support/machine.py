"""Hand-made /sys and /proc trees, for --sysroot or for mounting in a private namespace."""

import os

CAP_SYS_ADMIN = 1 << 21
CAP_PERFMON = 1 << 38
RAW_FORMAT = {"event": "config:0-7", "umask": "config:8-15"}
# A model that will never have a profile.
UNKNOWN_MODEL = 250


def cpu_list(cpus):
    return ",".join(map(str, cpus))


class Machine:
    """An Intel machine with no PMU but the software one. SMT siblings are `cores` apart."""

    def __init__(self, root, sockets=2, cores=2, threads=2, model=UNKNOWN_MODEL, guest=False):
        self.root = root
        self.cores = sockets * cores
        self.cpus = range(self.cores * threads)
        self.owners = range(0, self.cores, cores)
        self.types = iter(range(100, 1000))
        self.put("sys/devices/system/cpu/online", f"0-{len(self.cpus) - 1}")
        for cpu in self.cpus:
            core = cpu % self.cores
            folder = f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.put(f"{folder}/physical_package_id", core // cores)
            self.put(f"{folder}/core_id", core % cores)
            self.put(f"{folder}/thread_siblings_list", cpu_list(self.cpus[core::self.cores]))
        self.put("proc/cpuinfo",
                 f"processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\n"
                 "model name\t: Test CPU @ 2.10GHz\nstepping\t: 7\nmicrocode\t: 0x42\n"
                 f"flags\t\t: fpu {'hypervisor' if guest else ''} tsc")
        (root / "sys/module").mkdir(parents=True)
        self.pmu("software", number=1, formats={})

    def put(self, path, text):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")

    def change(self, path, text):
        """Rewrites a file in one step, as a reader that holds it open needs."""
        descriptor = os.open(self.root / path, os.O_WRONLY)
        os.pwrite(descriptor, f"{text:<20}\n".encode(), 0)
        os.close(descriptor)

    def pmu(self, name, events=None, number=None, formats=RAW_FORMAT, **files):
        folder = f"sys/bus/event_source/devices/{name}"
        self.put(f"{folder}/type", next(self.types) if number is None else number)
        for term, bits in formats.items():
            self.put(f"{folder}/format/{term}", bits)
        for event, terms in (events or {}).items():
            self.put(f"{folder}/events/{event}", terms)
        for file, text in files.items():
            self.put(f"{folder}/{file}", text)
        return self

    def core_pmu(self, events=None):
        return self.pmu("cpu", events, number=4, formats={**RAW_FORMAT, "any": "config:21"})

    def uncore(self, name, events=None, **options):
        return self.pmu(name, events, cpumask=cpu_list(self.owners), **options)

    def user(self, paranoid, capabilities=0):
        self.put("proc/sys/kernel/perf_event_paranoid", paranoid)
        self.put("proc/self/status",
                 f"Name:\tx\nUid:\t1000\t1000\nCapEff:\t{capabilities:016x}\nSeccomp:\t0")
        return self

    def energy_zone(self, zone, name, range_uj):
        folder = f"sys/class/powercap/intel-rapl:{zone}"
        self.put(f"{folder}/name", name)
        self.put(f"{folder}/max_energy_range_uj", range_uj)
        self.put(f"{folder}/energy_uj", 0)
        return f"{folder}/energy_uj"

    def mounted(self):
        """A prefix that runs a command with this tree as its /sys and /proc/cpuinfo."""
        script = ('mount --bind "$0/sys" /sys && mount --bind "$0/proc/cpuinfo" /proc/cpuinfo && '
                  'exec "$@"')
        return ["unshare", "--mount", "sh", "-c", script, self.root]
