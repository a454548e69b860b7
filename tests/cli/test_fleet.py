"""Many recordings: side by side, exported, and asked the questions of docs/sql.md."""

import csv
import io
import json
import sqlite3
from contextlib import closing

from support.fleet import START, awkward, documented_sql, host
from support.harness import TestCase, report
from support.tape import SECOND, Tape

QUESTIONS = dict(documented_sql("sql.md"))


def rows_of(*arguments, **options):
    return json.loads(report(*arguments, "--format=json", **options).stdout)


def small_fleet(folder):
    return [host(folder / "db1", "db", 1), host(folder / "db2", "db", 2, cycles=3 * 10**9),
            host(folder / "db3", "db", 2, seconds=20, late=50), host(folder / "web1", "web", 3),
            host(folder / "vm", None, None, cpu_model="Model B")]


def eventful(path):
    """CPU 0 is busy for 20 s, and slows when its sibling joins it for the last five."""
    tape = Tape(cpus=2, threads=2)
    tape.notice("no-energy", "energy", "there is no meter", "load a driver")
    cpus = [(tape.group(["instructions", "cycles"], cpu=cpu), tape.group(["proc/idle/"], cpu=cpu))
            for cpu in range(2)]
    dram = tape.group(["uncore_imc_0/cas_count_read/", "uncore_imc_0/cas_count_write/"], "channel",
                      cpu=0, id=0, scale=64, unit="Bytes")
    branches = tape.group(["branches"], cpu=0)
    threads = [tape.group(["task-clock"], "thread", id=number, name=name)
               for number, name in enumerate(["worker-1", "worker-2", "gc"])]
    for second in range(1, 21):
        for cpu, (counters, idle) in enumerate(cpus):
            busy = cpu == 0 or second > 15
            counters.count(busy * (1e9 if second > 15 else 2e9), busy * 1e9)
            idle.count(0 if busy else 1e6)
        dram.count(second * 1e9 / 64, 0)
        branches.count(1e8, running=0.25)
        for thread in threads:
            thread.count(2.5e8)
        tape.sample()
    return tape.write(path)


class Questions(TestCase):
    def test_every_documented_question(self):
        one, fleet = [eventful(self.tmp / "run")], small_fleet(self.tmp)
        answers = {
            "When was memory busiest?": (one, [(20, 20), (19, 19), (18, 18)]),
            "How bursty is each socket's memory traffic?": (one, [(0, 10.5e9, 19.05e9, 20e9)]),
            "Which CPUs were saturated, and for how long?": (one, [(0, 20), (1, 5)]),
            "What does a busy sibling cost?": (one, [(1, 2), (2, 1)]),
            "When did IPC fall by a fifth from one interval to the next?": (one, [(16, 2, 1)]),
            "Which thread pools used the CPU?": (one, [("worker", 2, 10), ("gc", 1, 5)]),
            "Which events were multiplexed?": (one, [("branches", 0.25)]),
            "What was not measured, and why?":
                (one, [("energy", "there is no meter", "load a driver")]),
            "Which host is slower than its peers?": (fleet, [("db1", "db", 1, 2)]),
            "What is the IPC of each role?": (fleet, [("db", 110 / 60), ("web", 3)]),
            "How much energy did the fleet use in each minute?":
                (fleet, [("2023-11-14 22:14", 5, 5000), ("2023-11-14 22:15", 1, 1000)]),
            "Which hosts could not measure IPC?": (fleet, [("vm", "no-pmu")]),
        }
        self.assertEqual(list(answers), list(QUESTIONS))
        for question, (files, expected) in answers.items():
            with self.subTest(question):
                rows = rows_of("sql", *files, QUESTIONS[question])
                self.assertEqual(len(rows), len(expected), rows)
                for row, wanted in zip(rows, expected):
                    for value, want in zip(row.values(), wanted):
                        check = self.assertEqual if isinstance(want, str) else self.assertClose
                        check(value, want)

    def test_the_slow_host_among_200(self):
        """It is faster than all of another role, and than its role on another CPU."""
        files = []
        for number in range(200):
            role, model = ["db", "web"][number % 2], "AB"[number // 100]
            ipc = {"db": 1, "web": 2}[role] * {"A": 1, "B": 1.4}[model]
            ipc *= 0.85 if number == 137 else 1
            files.append(host(self.tmp / f"host{number}", role, ipc, late=number, noise=0.05,
                              cpu_model=model))
        report("db", *files, "-o", self.tmp / "fleet.db")
        with closing(sqlite3.connect(self.tmp / "fleet.db")) as db:
            self.assertEqual(db.execute("select count(*) from system_metrics").fetchone(), (2000,))
            found = db.execute(QUESTIONS["Which host is slower than its peers?"]).fetchall()
        self.assertEqual([row[0] for row in found], ["host137"])


class SideBySide(TestCase):
    def setUp(self):
        super().setUp()
        self.files = small_fleet(self.tmp)

    def test_by_recording(self):
        rows = rows_of("fleet", *self.files)
        self.assertEqual([(row["recording"], row["ipc"], row["cycles_per_s"]) for row in rows],
                         [("db1", 1, 2e9), ("db2", 2, 6e9), ("db3", 2, 2e9), ("web1", 3, 2e9),
                          ("vm", None, None)])
        text = report("fleet", *self.files, "-m", "ipc,package_watts").stdout
        self.assertRegex(text, r"\nvm +Model B +- +100 W\n")
        self.assertRegex(text, r"\nmedian +2\.00 +100 W\n")

    def test_by_label_and_by_fact(self):
        rows = rows_of("fleet", *self.files, "--label=role", "-m", "ipc")
        self.assertEqual([list(row.values())[2:] for row in rows],
                         [["db", 3, 1, 2, 2, "db1", "db2"], ["web", 1, 3, 3, 3, "web1", "web1"],
                          [None, 0, None, None, None, None, None]])
        text = report("fleet", *self.files, "--fact=cpu_model", "-m", "ipc").stdout
        self.assertRegex(text, r"\nipc +Model A +4 +1\.00 +2\.00 +3\.00 +db1 +web1\n")
        self.assertIn("'role'?", report("fleet", *self.files, "--label=rol", status=2).stderr)

    def test_a_utc_window_is_the_same_time_in_each(self):
        rows = rows_of("fleet", *self.files[1:3], "--from=2023-11-14T22:15:00Z")
        self.assertEqual([(row["duration_s"], row["ipc"]) for row in rows], [(0, None), (10, 2)])


class Exports(TestCase):
    def test_long_csv_has_each_measured_value_once(self):
        files = [awkward(self.tmp / "a"), host(self.tmp / "b", "web", 2, late=3)]
        options = ["show", *files, "--every=2s", "--coverage"]
        expected = {(row["recording"], row["time_ns"], row["scope"], row["id"], row["name"] or "",
                     key[:-9], row[key[:-9]], value)
                    for row in rows_of(*options) for key, value in row.items()
                    if key.endswith("_coverage") and row[key[:-9]] is not None}
        rows = list(csv.DictReader(io.StringIO(report(*options, "--format=long-csv").stdout)))
        self.assertEqual(sorted((r["recording"], int(r["time_ns"]), r["scope"], int(r["id"]),
                                 r["name"], r["metric"], float(r["value"]), float(r["coverage"]))
                                for r in rows), sorted(expected))
        self.assertEqual(json.loads(rows[0]["labels"]),
                         {"role": "db", "scope": 'a"b\\c', "x.y": "1,2", "x-y": "é\n"})

    def test_openmetrics_has_each_series_whole_and_on_utc(self):
        files = [host(self.tmp / "a", "db", 1, seconds=4), host(self.tmp / "b", "db", 2, 4, late=1)]
        lines = report(*files, "--every=2s", "--by=system", "-m", "ipc",
                       "--format=openmetrics").stdout.splitlines()
        point = 'pmutape_ipc{{recording="{}",scope="system",id="0",role="db"}} {} {}.000'
        self.assertEqual(lines[-8], "# TYPE pmutape_ipc gauge")
        self.assertEqual(lines[-6:], [point.format(name, ipc, START // SECOND + at)
                                      for name, ipc, ends in (("a", 1, (2, 4)), ("b", 2, (2, 4, 5)))
                                      for at in ends] + ["# EOF"])

    def test_openmetrics_refuses_what_prometheus_would_lose(self):
        dated, tape = host(self.tmp / "a", "db", 1), Tape(utc_ns=0)
        tape.group(["task-clock"], cpu=0)
        tape.sample()
        undated = tape.write(self.tmp / "b")
        for files, words in (([dated, dated], "two values"), ([undated], "its date")):
            done = report(*files, "--every=1s", "--format=openmetrics", status=1)
            self.assertIn(words, done.stderr)
            self.assertNotIn("# EOF", done.stdout)
