"""The machines that tests boot. Names, formats, aliases, scales and counter constraints are those
of Linux 6.12's drivers, in arch/x86/events. Rates are invented, but keep parts below their wholes.
"""

from guest.bed.devices import ALL_BITS, Coretemp, K10temp, Pmu, Powercap, Rule, spread
from guest.bed.qemu import Machine

NEOVERSE = Machine("arm64", "neoverse-n1,pmu=on")
PLAIN_VM = Machine("amd64", "Cascadelake-Server", cores=2, shift=2)

TSC_HZ = 2_100_000_000
JOULE = 2**32
MEGA = 1_000_000
SLOTS = 0x0400

EVENT = {"event": "config:0-7"}
SELECTOR = {**EVENT, "umask": "config:8-15", "edge": "config:18", "inv": "config:23"}
UNCORE_FORMATS = {**SELECTOR, "thresh": "config:24-31"}
INTEL_FORMATS = {**SELECTOR, "pc": "config:19", "cmask": "config:24-31",
                 "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15"}
INTEL_EVENTS = {
    "cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "ref-cycles": "event=0x00,umask=0x03",
    "cache-references": "event=0x2e,umask=0x4f", "cache-misses": "event=0x2e,umask=0x41",
    "branch-instructions": "event=0xc4", "branch-misses": "event=0xc5",
    "bus-cycles": "event=0x3c,umask=0x01"}
# Encodings are written as in `perf stat -e rNNNN`: the umask, then the event.
INTEL_RATES = {
    0x00C0: 900 * MEGA, 0x003C: 800 * MEGA, 0x0300: 600 * MEGA, 0x00C4: 150 * MEGA,
    0x00C5: 3 * MEGA, 0x4F2E: 4 * MEGA, 0x412E: 1 * MEGA, 0x81D0: 310 * MEGA, 0x82D0: 90 * MEGA,
    0x01D1: 180 * MEGA, 0x02D1: 6 * MEGA, 0x08D1: 12 * MEGA, 0x10D1: 3 * MEGA,
    0x20D1: 0.7 * MEGA, 0x40D1: 5 * MEGA, 0x0324: 14 * MEGA, 0x0124: 8 * MEGA,
    0x010E: 1500 * MEGA, 0x02C2: 1000 * MEGA, 0x20003C: 1300 * MEGA}
TOPDOWN = {"retiring": 0.30, "bad-spec": 0.05, "fe-bound": 0.15, "be-bound": 0.50,
           "heavy-ops": 0.04, "br-mispredict": 0.03, "fetch-lat": 0.08, "mem-bound": 0.28}


def units_of(machine, scope):
    size = {"cpu": 1, "core": machine.threads, "socket": machine.cores * machine.threads}[scope]
    return tuple(cpu // size for cpu in range(machine.cpus))


def varied(name, units, lowest):
    """Each encoding's rate on each unit: up to half as much again as its lowest."""
    return {config: tuple(int(rate * (1 + spread(name, config, unit) / 2))
                          for unit in range(max(units) + 1)) for config, rate in lowest.items()}


def scaled(events, scale, unit):
    return {name + suffix: text for name, terms in events.items()
            for suffix, text in (("", terms), (".scale", scale), (".unit", unit))}


def uncore(name, units, formats, lowest, events=None, counters=4):
    return Pmu(name, "uncore", units, formats, (Rule(2**counters - 1),),
               varied(name, units, lowest), events=events or {})


def free_running(name, kind, units, formats, rates, events):
    """A PMU with a register for each event: it is never full, and refuses other encodings."""
    rules = tuple(Rule(ALL_BITS, ALL_BITS, config) for config in rates)
    return Pmu(name, kind, units, formats, rules, rates, events=events)


def intel_rules(general):
    """Three fixed counters, and `general` others, of which the first four take cache events."""
    anywhere = 2**general - 1
    return (Rule(anywhere | 1 << 32, ALL_BITS, 0x00C0), Rule(anywhere | 1 << 33, ALL_BITS, 0x003C),
            Rule(1 << 34, ALL_BITS, 0x0300), Rule(anywhere, 0xFF, 0x2E), Rule(anywhere, 0xFF, 0x3C),
            Rule(anywhere & 0xF, 0x80, 0), Rule(anywhere & 0xF, 0xF0, 0x80),
            Rule(anywhere & 0xF, 0xF0, 0xD0), Rule(anywhere))


def intel_core(machine, name):
    units = units_of(machine, "cpu")
    rates = varied("cpu", units, INTEL_RATES)
    # A load that misses L2 hits or misses L3.
    rates[0x04D1] = tuple(l2 - l3 for l2, l3 in zip(rates[0x10D1], rates[0x20D1]))
    return Pmu("cpu", "core", units, {**INTEL_FORMATS, "any": "config:21"}, intel_rules(4),
               rates, events=INTEL_EVENTS, caps={"pmu_name": name})


def golden_cove(machine):
    """Eight general counters, and top-down fractions that only `slots` may lead."""
    core = intel_core(machine, "sapphire_rapids")
    rates = {SLOTS: tuple(3 * cycles for cycles in core.rates[0x003C])}
    rules = [Rule(1 << 35, ALL_BITS, SLOTS)]
    events = {"slots": "event=0x00,umask=0x4"}
    for number, (name, share) in enumerate(TOPDOWN.items()):
        config = 0x8000 + (number << 8)
        rules.append(Rule(1 << 48 + number, ALL_BITS, config, leader=SLOTS))
        events[f"topdown-{name}"] = f"event=0x00,umask={config >> 8:#x}"
        rates[config] = tuple(int(slots * share * (0.9 + spread(name, cpu) / 5))
                              for cpu, slots in enumerate(rates[SLOTS]))
    return core.but(formats={**INTEL_FORMATS, "frontend": "config1:0-23"},
                    rules=(*rules, *intel_rules(8)), rates={**core.rates, **rates},
                    events={**core.events, **events})


def clocks(core, cycles, reference, smi=False):
    """The msr PMU. APERF and MPERF tick with the core's cycles and reference cycles."""
    rates = {0: (TSC_HZ,) * len(core.units), 1: cycles, 2: reference}
    events = {"tsc": "event=0x00", "aperf": "event=0x01", "mperf": "event=0x02"}
    if smi:
        rates[4], events["smi"] = (0,) * len(core.units), "event=0x04"
    return free_running("msr", "clock", core.units, {"event": "config:0-63"}, rates, events)


def cstates(machine, scope, states):
    """`states` gives each state's event number and lowest share of the time."""
    name, units = {"core": "cstate_core", "socket": "cstate_pkg"}[scope], units_of(machine, scope)
    rates = varied(name, units, {config: share * TSC_HZ for config, share in states.values()})
    events = {f"{state}-residency": f"event={config:#04x}" for state, (config, _) in states.items()}
    return free_running(name, "uncore", units, {"event": "config:0-63"}, rates, events)


def energy(machine, dram=True):
    """The power PMU, and powercap zones that tell the same."""
    units = units_of(machine, "socket")
    domains = {"energy-pkg": "event=0x02", **({"energy-ram": "event=0x03"} if dram else {})}
    rates = varied("power", units, {2: 90 * JOULE, **({3: 14 * JOULE} if dram else {})})
    events = scaled(domains, "2.3283064365386962890625e-10", "Joules")
    yield free_running("power", "uncore", units, EVENT, rates, events)
    for socket in range(machine.sockets):
        yield Powercap(socket, *(rate[socket] / JOULE for rate in rates.values()))


def temperatures(machine):
    """The first core is 66 degrees under the limit, which does not fit in the msr PMU's 6 bits."""
    for socket in range(machine.sockets):
        cores = tuple(32 + (7 * socket + 3 * core) % 40 for core in range(machine.cores))
        yield Coretemp(socket, max(cores) + 2, cores, limit=98)


def channels(machine, read, write, pmem, formats=UNCORE_FORMATS):
    """Three memory channels, numbered with a gap."""
    events = scaled({name: f"event={config & 0xFF:#04x},umask={config >> 8:#04x}" for name, config
                     in (("cas_count_read", read), ("cas_count_write", write))},
                    "6.103515625e-5", "MiB")
    lowest = {read: 40 * MEGA, write: 15 * MEGA}
    if pmem:
        lowest.update({0xE3: 6 * MEGA, 0xE7: 2 * MEGA})
    for number in 0, 1, 3:
        yield uncore(f"uncore_imc_{number}", units_of(machine, "socket"), formats, lowest, events)


def qpi_links(machine):
    formats = {**UNCORE_FORMATS, "event": "config:0-7,21"}
    events = {"clockticks": "event=0x14", "txl_flits_active": "event=0x00,umask=0x06",
              "drs_data": "event=0x102,umask=0x08", "ncb_data": "event=0x103,umask=0x04"}
    lowest = {0x14: 700 * MEGA, 0x200802: 120 * MEGA, 0x200403: 20 * MEGA, 0x0600: 300 * MEGA,
              0x0200: 150 * MEGA}
    for number in 0, 1:
        yield uncore(f"uncore_qpi_{number}", units_of(machine, "socket"), formats, lowest, events)


def upi_links(machine, umask):
    lowest = {0x01: 1300 * MEGA, 0x0F03: 200 * MEGA, 0x0F02: 170 * MEGA, 0x9702: 90 * MEGA,
              0x9F02: 260 * MEGA, 0x9703: 100 * MEGA}
    for number in 0, 1:
        yield uncore(f"uncore_upi_{number}", units_of(machine, "socket"),
                     {**UNCORE_FORMATS, "umask": umask}, lowest)


def server(cpu, name, cores):
    """Two sockets with SMT, on which CPUID shows no hypervisor."""
    return Machine("amd64", f"{cpu},hypervisor=off,model-id={name}", 2, cores, 2, shift=2)


def xeon(machine, core, *devices):
    msr = clocks(core, core.rates[0x003C], core.rates[0x0300], smi=True)
    return machine.having(core, msr, *devices, *energy(machine), *temperatures(machine))


def early_cstates(machine):
    yield cstates(machine, "core", {"c3": (1, 0.02), "c6": (2, 0.12), "c7": (3, 0.05)})
    yield cstates(machine, "socket", {"c2": (0, 0.04), "c3": (1, 0.01), "c6": (2, 0.03),
                                      "c7": (3, 0.02)})


def sandy_bridge(cores=2):
    machine = server("SandyBridge,model=45,stepping=7", "Xeon E5-2600 @ 2.10GHz", cores)
    return xeon(machine, intel_core(machine, "sandybridge"), *early_cstates(machine),
                *channels(machine, 0x0304, 0x0C04, pmem=False), *qpi_links(machine))


def cascade_lake(cores=2):
    machine = server("Cascadelake-Server", "Xeon Gold 6200 @ 2.10GHz", cores)
    return xeon(machine, intel_core(machine, "skylake"), *early_cstates(machine),
                *channels(machine, 0x0304, 0x0C04, pmem=True),
                *upi_links(machine, "config:8-15,32-43,45-55"))


def sapphire_rapids(cores=2):
    """Its name holds no frequency, as on the real part."""
    machine = server("Cascadelake-Server,model=143,stepping=8", "Xeon Platinum 8400", cores)
    umask = "config:8-15,32-55"
    return xeon(machine, golden_cove(machine),
                cstates(machine, "core", {"c1": (0, 0.15), "c6": (2, 0.12)}),
                cstates(machine, "socket", {"c2": (0, 0.04), "c6": (2, 0.03)}),
                *channels(machine, 0xCF05, 0xF005, True, {**UNCORE_FORMATS, "umask": umask}),
                *upi_links(machine, umask))


def zen_core(machine):
    """Six counters, none of them fixed."""
    units = units_of(machine, "cpu")
    events = {"cpu-cycles": "event=0x76", "instructions": "event=0xc0",
              "cache-references": "event=0x60,umask=0xff", "cache-misses": "event=0x64,umask=0x09",
              "branch-instructions": "event=0xc2", "branch-misses": "event=0xc3",
              "ref-cycles": "event=0x120,umask=0x01"}
    lowest = {0x00C0: 900 * MEGA, 0x0076: 800 * MEGA, 0x1_0000_0120: 600 * MEGA,
              0x00C2: 150 * MEGA, 0x00C3: 3 * MEGA, 0xFF60: 20 * MEGA, 0x0964: 3 * MEGA,
              0x0143: 6 * MEGA, 0x0129: 300 * MEGA, 0x0729: 500 * MEGA, 0xFF43: 12 * MEGA,
              0x0243: 1.2 * MEGA, 0xDC43: 0.7 * MEGA}
    formats = {**SELECTOR, "event": "config:0-7,32-35", "cmask": "config:24-31"}
    return Pmu("cpu", "core", units, formats, (Rule(0x3F),), varied("cpu", units, lowest),
               events=events)


def zen4(cores=2):
    """Each socket has one L3, and two memory controllers that are numbered across sockets."""
    machine = server("EPYC-Milan,model=17,stepping=1", "AMD EPYC 9004", cores)
    core, sockets = zen_core(machine), units_of(machine, "socket")
    l3 = uncore("amd_l3", sockets,
                {**EVENT, "umask": "config:8-15", "coreid": "config:42-44",
                 "enallslices": "config:46", "enallcores": "config:47", "sliceid": "config:48-50",
                 "threadmask": "config:56-57"}, {0xFF04: 20 * MEGA, 0x0104: 5 * MEGA}, counters=6)
    fabric = uncore("amd_df", sockets, {"event": "config:0-7,32-37", "umask": "config:8-15,24-27"},
                    {}, counters=16)
    controllers = [uncore(f"amd_umc_{n}", tuple(0 if s == n // 2 else -1 for s in sockets),
                          {**EVENT, "rdwrmask": "config:8-9"}, {0x10A: 40 * MEGA, 0x20A: 15 * MEGA})
                   for n in range(4)]
    return machine.having(core, clocks(core, core.rates[0x0076], core.rates[0x1_0000_0120]), l3,
                          fabric, *controllers, *energy(machine, dram=False),
                          K10temp(0, 47), K10temp(1, 58))
