"""What a report of an x86 guest must show, from its devices' rates and the published formulas of
Intel's PCM and of AMD. Nothing here is read from pmutape's profiles."""

import collections

from guest.bed import machines
from guest.bed.machines import JOULE, TSC_HZ

LINE_BYTES = 64
L3_MISS_CYCLES = 180
# Each cache count is a sum of core encodings; a negative one is subtracted.
RETIRED_LOADS = {"l1_hits": [0x01D1], "l1_misses": [0x08D1], "l2_hits": [0x02D1],
                 "l2_misses": [0x10D1], "l3_hits": [0x04D1], "l3_misses": [0x20D1]}
SANDY_BRIDGE_CACHES = {"l1_hits": [0x01D1], "l1_misses": [0x81D0, -0x01D1, -0x40D1],
                       "l2_hits": [0x0124], "l2_requests": [0x0324], "l2_misses": [0x4F2E],
                       "l3_hits": [0x4F2E, -0x412E], "l3_misses": [0x412E]}
ZEN_CACHES = {"l1_hits": [0x0729, -0xFF43], "l1_misses": [0xFF43], "l2_hits": [0x0143],
              "l2_misses": [0x0243, 0xDC43], "l3_hits": [0x0243], "l3_misses": [0xDC43]}
# Bytes for each count of an encoding.
QPI = {"link_in_bytes": {0x200802: 8, 0x200403: 8}, "link_out_bytes": {0x0600: 8},
       "capacity": {0x14: 2 * 8}}
UPI = {"link_in_bytes": {0x0F03: 64 / 9}, "link_out_bytes": {0x9F02: 21.5 / 3},
       "capacity": {0x01: 21.5 * 5 / 6}}
# These grow with time, and are given for one second.
AMOUNTS = ("_bytes", "_joules", "_hits", "_misses", "instructions", "cycles", "tsc_ticks")

# `width` is the most instructions in a cycle. PCM had dropped L3CLK before Ice Lake-SP came out.
Model = collections.namedtuple("Model", "machine caches width has_l3_clk")
Unit = collections.namedtuple("Unit", "pmu number")


def units(machine, prefixes):
    """Each socket's memory channels or links, in the order in which reports number them."""
    size = machine.cpus // machine.sockets
    return [[Unit(pmu, pmu.units[socket * size]) for pmu in machine.devices
             if pmu.name.startswith(prefixes) and pmu.units[socket * size] >= 0]
            for socket in range(machine.sockets)]


def total(pmu, config, cpus):
    """Over the units that these CPUs belong to, each once."""
    return sum(pmu.rate(config, unit) for unit in {pmu.units[cpu] for cpu in cpus})


def core_metrics(model, cpus):
    core, msr = model.machine.device("cpu"), model.machine.device("msr")
    instructions, cycles = (total(core, core.encode(name), cpus)
                            for name in ("instructions", "cpu-cycles"))
    reference, tsc = total(msr, msr.encode("mperf"), cpus), TSC_HZ * len(cpus)
    row = {name: sum(total(core, abs(config), cpus) * (config > 0 or -1) for config in configs)
           for name, configs in model.caches.items()}
    for level in "l1", "l2", "l3":
        hits, misses = row[f"{level}_hits"], row[f"{level}_misses"]
        row[f"{level}_hit_ratio"] = hits / row.pop(f"{level}_requests", hits + misses)
        row[f"{level}_mpi"] = misses / instructions
    row["l3_clk"] = L3_MISS_CYCLES * row["l3_misses"] / cycles if model.has_l3_clk else None
    row["l2_clk"] = None  # It needs events that Sandy Bridge-EP miscounts, and later CPUs lack.
    return {**row, "instructions": instructions, "cycles": cycles, "tsc_ticks": TSC_HZ,
            "exec": instructions / tsc, "ipc": instructions / cycles, "freq": cycles / tsc,
            "afreq": cycles / reference, "ghz": cycles / reference * TSC_HZ / 1e9,
            "core_c0": reference / tsc}


def residencies(machine, name, prefix, cpus):
    pmu = machine.device(name)
    ticks = TSC_HZ * len({pmu.units[cpu] for cpu in cpus})
    return {prefix + event.removesuffix("-residency"): total(pmu, pmu.encode(event), cpus) / ticks
            for event in pmu.events}


def whole_core_metrics(model, cpus):
    row = core_metrics(model, cpus)
    row["core_ipc"] = row["ipc"] * model.machine.threads
    row["core_ipc_share"] = row["core_ipc"] / model.width
    if model.machine.has("cstate_core"):
        states = residencies(model.machine, "cstate_core", "core_", cpus)
        row.update({"core_c1": 1 - row["core_c0"] - sum(states.values()), **states})
    return row


def memory_metrics(channels):
    row = collections.Counter()
    for pmu, unit in channels:
        names = {"dram_read_bytes": 0x10A, "dram_write_bytes": 0x20A}
        if pmu.events:
            names = {f"dram_{way}_bytes": pmu.encode(f"cas_count_{way}")
                     for way in ("read", "write")}
        if 0xE3 in pmu.rates:
            names.update(pmem_read_bytes=0xE3, pmem_write_bytes=0xE7)
        row.update({name: LINE_BYTES * pmu.rate(config, unit) for name, config in names.items()})
    return {**row, "dram_bandwidth": row["dram_read_bytes"] + row["dram_write_bytes"]}


def link_metrics(links):
    row = collections.Counter()
    for pmu, unit in links:
        for name, weights in (QPI if "qpi" in pmu.name else UPI).items():
            row[name] += sum(weight * pmu.rate(config, unit) for config, weight in weights.items())
    capacity = row.pop("capacity")
    return {**row, "link_utilization": row["link_out_bytes"] / capacity}


def socket_metrics(model, sockets):
    machine = model.machine
    size = machine.cpus // machine.sockets
    cpus = [cpu for cpu in range(machine.cpus) if cpu // size in sockets]
    channels, links = (sum((units(machine, prefixes)[socket] for socket in sockets), [])
                       for prefixes in (("uncore_imc", "amd_umc"), ("uncore_qpi", "uncore_upi")))
    memory = memory_metrics(channels)
    row = {**whole_core_metrics(model, cpus), **memory}
    if links:
        row.update(link_metrics(links))
        traffic = sum(value for name, value in memory.items() if name.endswith("_bytes"))
        row["link_memory_ratio"] = row["link_in_bytes"] / traffic
    if machine.has("cstate_pkg"):
        states = residencies(machine, "cstate_pkg", "package_", cpus)
        row.update(states, package_c0=1 - sum(states.values()))
    power = machine.device("power")
    for name, event in ("package", "energy-pkg"), ("dram", "energy-ram"):
        if event in power.events:
            watts = total(power, power.encode(event), cpus) / JOULE
            row.update({f"{name}_joules": watts, f"{name}_watts": watts})
    return row


def report(model):
    """The metrics of each (scope, id)."""
    machine = model.machine
    rows = {("system", 0): socket_metrics(model, range(machine.sockets))}
    for cpu in range(machine.cpus):
        rows["cpu", cpu] = core_metrics(model, [cpu])
    for core in range(machine.cpus // machine.threads):
        cpus = range(core * machine.threads, (core + 1) * machine.threads)
        rows["core", core] = whole_core_metrics(model, cpus)
    for socket in range(machine.sockets):
        rows["socket", socket] = socket_metrics(model, [socket])
        if machine.has(f"coretemp.{socket}"):
            chip = machine.device(f"coretemp.{socket}")
            places = [("core", socket * machine.cores + core) for core in range(machine.cores)]
            for place, degrees in ((("socket", socket), chip.package), *zip(places, chip.cores)):
                rows[place].update(temp_celsius=degrees, temp_headroom=chip.limit - degrees)
        elif machine.has(f"k10temp.{socket}"):
            degrees = machine.device(f"k10temp.{socket}").package
            rows["socket", socket].update(temp_celsius=degrees, temp_headroom=None)
    for number, channel in enumerate(sum(units(machine, ("uncore_imc", "amd_umc")), [])):
        rows["channel", number] = memory_metrics([channel])
    for number, link in enumerate(sum(units(machine, ("uncore_qpi", "uncore_upi")), [])):
        rows["link", number] = link_metrics([link])
    return rows


def mistakes(row, wanted, tolerance=0.01):
    """A line for each metric in which a row of `show` differs from its row of report()."""
    for name, value in wanted.items():
        if name.endswith(AMOUNTS):
            value *= row["elapsed_ns"] / 1e9
        missing = None in (row[name], value)
        if row[name] != value and (missing or abs(row[name] - value) > tolerance * abs(value)):
            yield f"{row['scope']} {row['id']} at {row['time_ns']}: {name} {row[name]}, not {value}"


def sandy_bridge():
    return Model(machines.sandy_bridge(), SANDY_BRIDGE_CACHES, 4, has_l3_clk=True)


def cascade_lake(cores=2):
    return Model(machines.cascade_lake(cores), RETIRED_LOADS, 4, has_l3_clk=True)


def sapphire_rapids():
    return Model(machines.sapphire_rapids(), RETIRED_LOADS, 6, has_l3_clk=False)


def zen4():
    return Model(machines.zen4(), ZEN_CACHES, 6, has_l3_clk=False)
