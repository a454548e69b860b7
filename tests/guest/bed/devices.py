"""The devices that the test module can add to an x86 guest, and the rates at which they count."""

import dataclasses
import zlib

ALL_BITS = 2**64 - 1
PERF_TYPE_RAW = 4
GENERIC_EVENTS = ("cpu-cycles", "instructions", "cache-references", "cache-misses",
                  "branch-instructions", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
                  "stalled-cycles-backend", "ref-cycles")


def spread(*key):
    """A number from 0 to 1 that has nothing to do with that of any other key."""
    return zlib.crc32(repr(key).encode()) * 0x9E3779B1 % 2**32 / 2**32


def field_bits(layout):
    """The bits of `config` that a format such as "config:0-7,21" names, from the lowest."""
    word, ranges = layout.split(":")
    ends = [[int(end) for end in span.split("-")] for span in ranges.split(",")]
    return [bit for span in ends for bit in range(span[0], span[-1] + 1) if word == "config"]


@dataclasses.dataclass(frozen=True)
class Rule:
    """Encodings that equal `value` under `mask` may use these counters, a bit for each."""

    counters: int
    mask: int = 0
    value: int = 0
    leader: int = 0  # The encoding that must lead their group.


@dataclasses.dataclass(frozen=True)
class Pmu:
    """Counts at a steady rate whenever it is scheduled, whatever the CPU does.

    An event that excludes the kernel counts 3/4 of the rate, and one that excludes user mode 1/4.
    """

    name: str
    kind: str  # "core"; "clock", which like msr has no counters to run out of; or "uncore".
    units: tuple  # For each CPU, the unit that it counts for; -1 if it lacks this PMU.
    formats: dict
    rules: tuple  # The first that matches holds. An encoding with none is refused.
    rates: dict  # By encoding: counts a second on each unit.
    other_rate: int = 1_000_000  # Other encodings count between this and twice as fast.
    events: dict = dataclasses.field(default_factory=dict)  # Files in events/.
    caps: dict = dataclasses.field(default_factory=dict)

    @property
    def salt(self):
        return zlib.crc32(self.name.encode())

    def encode(self, terms):
        """The `config` for an alias, or for terms such as "event=0x04,umask=0x03"."""
        config = 0
        for term in self.events.get(terms, terms).split(","):
            name, value = term.split("=")
            for place, bit in enumerate(field_bits(self.formats[name])):
                config |= (int(value, 0) >> place & 1) << bit
        return config

    def rate(self, config, unit, config1=0):
        """Counts a second. current_rate in module/pmu.c must give the same."""
        if config in self.rates and not config1:
            return self.rates[config][unit]
        key = config + 3 * config1 + 0x10001 * (self.salt + unit)
        return self.other_rate * (256 + ((key * 0x61C8864680B583EB & ALL_BITS) >> 56)) // 256

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    def counting(self, rates):
        """The same PMU with some encodings at another rate on all units: 0 is a dead counter."""
        count = max(self.units) + 1
        return self.but(rates={**self.rates, **{c: (r,) * count for c, r in rates.items()}})

    def rate_command(self, config):
        """A script may write this to /proc/fake_server to change a rate in mid-run."""
        return f"rate {self.name} {config:#x} " + " ".join(map(str, self.rates[config]))

    def commands(self):
        for folder, files in ("format", self.formats), ("events", self.events), ("caps", self.caps):
            yield from (f"file {folder} {name} {text}" for name, text in files.items())
        mask = sum({1 << bit for layout in self.formats.values() for bit in field_bits(layout)})
        number = PERF_TYPE_RAW if self.name in ("cpu", "cpu_core") else -1
        if self.kind == "core" and -1 in self.units:
            cpus = [str(cpu) for cpu, unit in enumerate(self.units) if unit >= 0]
            yield f"file . cpus {','.join(cpus)}"
        yield (f"pmu {self.name} {self.kind} {number} {mask:#x} {self.other_rate} {self.salt} " +
               " ".join(map(str, self.units)))
        for rule in self.rules:
            yield f"rule {self.name} {rule.mask} {rule.value} {rule.counters} {rule.leader}"
        for number, name in enumerate(GENERIC_EVENTS):
            if self.kind == "core" and name in self.events:
                yield f"generic {self.name} {number} {self.encode(name)}"
        yield from map(self.rate_command, self.rates)


@dataclasses.dataclass(frozen=True)
class Coretemp:
    """One socket's temperatures, in degrees."""

    socket: int
    package: int
    cores: tuple
    limit: int

    @property
    def name(self):
        return f"coretemp.{self.socket}"

    def commands(self):
        sensors = [(f"Package id {self.socket}", self.package)]
        sensors += [(f"Core {core}", degrees) for core, degrees in enumerate(self.cores)]
        for number, (label, degrees) in enumerate(sensors, 1):
            yield f"file . temp{number}_label {label}"
            yield f"file . temp{number}_input {degrees * 1000}"
            yield f"file . temp{number}_max {(self.limit - 10) * 1000}"
            yield f"file . temp{number}_crit {self.limit * 1000}"
        yield f"hwmon coretemp {self.socket}"


@dataclasses.dataclass(frozen=True)
class K10temp:
    """An AMD socket's temperature, for which no limit is given."""

    socket: int
    package: int

    @property
    def name(self):
        return f"k10temp.{self.socket}"

    def commands(self):
        yield "file . temp1_label Tctl"
        yield f"file . temp1_input {self.package * 1000}"
        yield f"hwmon k10temp {self.socket}"


@dataclasses.dataclass(frozen=True)
class Powercap:
    """One socket's energy zones."""

    socket: int
    package_watts: float
    dram_watts: float = None
    range_uj: int = 262_143_328_850
    limit_watts: int = 205

    @property
    def name(self):
        return f"powercap.{self.socket}"

    def commands(self):
        zones = {f"package-{self.socket}": self.package_watts, "dram": self.dram_watts}
        for zone, watts in zones.items():
            if watts is not None:
                yield f"zone {zone} {round(watts * 1e6)} {self.range_uj} {self.limit_watts * 10**6}"
