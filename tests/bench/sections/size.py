"""Bytes per value on real counts, beside xz and Parquet."""

import csv
import lzma
import re
import statistics
from collections import defaultdict

from bench.measure import EVENTS, duckdb, output_of
from bench.table import at_most, figure, ratio, table
from support.harness import DATA, REPORT

PERF_FILES = {
    "icx-64cpu-percpu-tab.tsv": "\t",
    "intel-4cpu-percpu-2016.csv": ";",
    "intel-percore-2015.csv": ";",
}
SKYLAKE = "skylake-96cpu-raw-counts.txt.zst"
SKYLAKE_TSC_HZ = 2.1e9
SKYLAKE_COUNT = re.compile(r'^(\w+)((?:\[\d+\])*)(?:\["(.*)"\])?\[(\d+)\] = (\d+)$', re.M)


def skylake_as_perf(path):
    """Writes the raw counts as perf stat -A -x; would, an uncore unit's number in its event."""
    totals = defaultdict(list)
    text = output_of("zstd", "-dc", DATA / SKYLAKE).stdout
    for name, unit, event, _, value in SKYLAKE_COUNT.findall(text):
        numbers = re.findall(r"\d+", unit)
        if name.startswith(("core_", "aperf", "mperf")):
            totals[event or name, int(numbers[0])].append(int(value))
        elif name.endswith("_counts") or name == "tsc":
            totals["_".join([event or name, *numbers]), 0].append(int(value))
    tsc = totals.pop(("tsc", 0))
    with path.open("w") as out:
        for sample in range(1, len(tsc)):
            seconds = (tsc[sample] - tsc[0]) / SKYLAKE_TSC_HZ
            for (event, cpu), values in sorted(totals.items()):
                count = (values[sample] - values[sample - 1]) % 2**48
                print(f"{seconds:16.9f};CPU{cpu};{count};;{event}", file=out)


def wide_rows(path, separator):
    """By time and unit, each event's count and any running time and percentage, as integers."""
    rows, values = defaultdict(dict), 0
    for line in path.read_text().splitlines():
        fields = line.split(separator)
        if len(fields) >= 5 and fields[4] and re.fullmatch(r" *[\d.]+", fields[0]):
            values += 1
            row = rows[fields[0].strip().replace(".", ""), fields[1]]
            for number, field in enumerate([fields[2], *fields[5:7]]):
                row[fields[4], number] = "" if "<" in field else field.replace(".", "")
    return rows, values


def parquet_size(bench, rows):
    if not duckdb():
        return None
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    wide, parquet = bench.fresh("wide.csv"), bench.fresh("wide.parquet")
    with wide.open("w") as out:
        writer = csv.writer(out)
        writer.writerow(["time", "unit", *(f"c{i}" for i in range(len(columns)))])
        for (time, unit), row in rows.items():
            cells = [row.get(column, "") for column in columns]
            writer.writerow([int(time), unit, *(cell and int(cell) for cell in cells)])
    output_of(duckdb(), "-c", f"copy (from read_csv('{wide}', sample_size = -1)) to '{parquet}' "
                              "(compression zstd)")
    return parquet.stat().st_size


def measure(bench, name, path, separator):
    """A row of the table, and our share of the size under xz."""
    recording = bench.fresh("imported.pmut")
    output_of(REPORT, "import", path, "-o", recording)
    rows, values = wide_rows(path, separator)
    sizes = [recording.stat().st_size, len(lzma.compress(path.read_bytes(), preset=9)),
             parquet_size(bench, rows)]
    share = sizes[0] / sizes[1]
    return [name, f"{values:,}", *(figure(ratio(size, values)) for size in sizes), figure(share),
            at_most(ratio(sizes[0], sizes[2]), 1, "x Parquet")], share


def generated(bench):
    options = {"cpus": 64, "samples": bench.scaled(1200)}
    values = options["cpus"] * EVENTS * options["samples"]
    return ["Generated, multiplexed, a frame for each sample", f"{values:,}",
            figure(bench.recording(**options).stat().st_size / values)]


def real_counts(bench):
    heading = ["Bytes per value", "Values", "pmutape", "xz -9", "Parquet", "Share of xz", "Target"]
    if not DATA.is_dir():
        return table(heading, [generated(bench)]) + "\n\nSkipped the real counts: see PMUTAPE_DATA."
    rows, shares = zip(*(measure(bench, name, DATA / "perf-stat" / name, separator)
                         for name, separator in PERF_FILES.items()))
    mean = statistics.geometric_mean(shares)
    skylake, _ = measure(bench, SKYLAKE, bench.input("skylake.csv", skylake_as_perf), ";")
    return table(heading, [
        *rows, ["Geometric mean of those", "", "", "", "", figure(mean), at_most(mean, 0.5)],
        skylake, generated(bench)])
