"""One begin and end of a region, beside PAPI's high-level pair."""

import os
import subprocess

from bench.measure import output_of
from bench.table import at_most, comparison, figure, ratio
from support.harness import BIN, RECORD

OURS, PAPI = BIN / "bench-regions", BIN / "bench-regions-papi"
# Our names and PAPI's. The second set is what the default profile gives a machine with no PMU.
EVENT_SETS = [
    {"task-clock": "perf::TASK-CLOCK", "page-faults": "perf::PAGE-FAULTS"},
    {"task-clock": "perf::TASK-CLOCK", "context-switches": "perf::CONTEXT-SWITCHES",
     "cpu-migrations": "perf::CPU-MIGRATIONS", "page-faults": "perf::PAGE-FAULTS",
     "major-faults": "perf::MAJOR-FAULTS"},
    {"instructions:u": "perf::INSTRUCTIONS", "cycles:u": "perf::CYCLES"},
]


def can_count(events):
    command = [RECORD, "--check", "--strict", "-e", ",".join(events), "--", "true"]
    return subprocess.run(command, capture_output=True).returncode == 0


def our_pair(bench, events, pairs):
    return float(output_of(RECORD, "-o", bench.fresh("regions.pmut"), "-e", ",".join(events),
                           "--", OURS, pairs).stdout)


def papi_pair(bench, events, pairs):
    """None unless PAPI's own report shows that it counted these events, and not its defaults."""
    if not PAPI.exists():
        return None
    folder = bench.scratch / f"papi-{len(list(bench.scratch.glob('papi-*')))}"
    folder.mkdir()
    done = subprocess.run([PAPI, str(pairs)], capture_output=True, text=True, cwd=folder,
                          env={**os.environ, "PAPI_EVENTS": ",".join(events.values())})
    report = "".join(path.read_text() for path in folder.rglob("*.json"))
    counted = done.returncode == 0 and all(f'"{name}"' in report for name in events.values())
    return float(done.stdout.split()[0]) if counted else None


def recorded_row(bench, events):
    ours = theirs = None
    if can_count(events):
        # PAPI keeps every call in memory, so long runs would flatter us.
        pairs = bench.scaled(200)
        runs = [(our_pair(bench, events, pairs), papi_pair(bench, events, pairs))
                for _ in range(bench.runs)]
        ours = min(run[0] for run in runs)
        theirs = min((run[1] for run in runs if run[1]), default=None)
    return [f"A pair with {', '.join(events)}", figure(ours, "ns"),
            f"PAPI: {figure(theirs, 'ns')}", at_most(ratio(ours, theirs), 0.5)]


def pair(bench):
    idle = float(output_of(OURS, bench.scaled(1_000_000)).stdout)
    return comparison([["A pair, not recorded", figure(idle, "ns"), "", at_most(idle, 5, "ns")],
                       *(recorded_row(bench, events) for events in EVENT_SETS)])
