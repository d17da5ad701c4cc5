"""Runs benchmarks at their usual size and at ten times that, and judges how the cost of each job grows.

Usage: growth.py FOLDER [NAME]...   FOLDER holds the built benchmarks. ETWLENS_BINARY names the program.
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

NAMES = [
    "import",
    "query",
    "cpu",
    "analysis",
    "large_dump",
    "recording",
    "forward",
    "ipt",
    "ipt_search",
    "leaks",
    "page",
]
SCALE = 10
MOST_GROWTH = 12  # of the time, for ten times the work
SLACK_MS = 10
NOTABLE_MS = 100
# A short job takes further turns, until the larger size has run for long enough.
MOST_TURNS = 6
ENOUGH_MS = 3000
# Caches that the usual size leaves part empty may fill.
MOST_MEMORY_GROWTH = 1.25
SLACK_MB = 32

COST = re.compile(r"cost: (.+); (\d+) (.+); ([\d.]+) CPU ms; ([\d.]+) MB, (streams|holds)")
WEB = Path(__file__).resolve().parents[2] / "web"


@dataclass
class Cost:
    work: int
    unit: str
    ms: float
    mb: float
    streams: bool


@dataclass
class Job:
    name: str
    usual: Cost
    larger: Cost

    def growth(self, slack_ms=0):
        """Of the time, as if the work had grown exactly tenfold."""
        return SCALE * ((self.larger.ms - slack_ms) / self.larger.work) / (self.usual.ms / self.usual.work)

    def misses(self):
        memory_grew = self.larger.mb > MOST_MEMORY_GROWTH * self.usual.mb + SLACK_MB
        return ["time"] * (self.growth(SLACK_MS) > MOST_GROWTH) + ["memory"] * (self.usual.streams and memory_grew)


class Benchmark:
    """One size, in a process of its own, which waits whenever it is ready to run a job."""

    def __init__(self, folder, name, scale):
        self.scale, self.runs, self.ready_job = scale, {}, None
        program = [f"{folder}/{name}_bench", "--scale", str(scale), "--in-turns"]
        if name == "page":
            program = ["npm", "--prefix", WEB, "run", "--silent", "benchmark", "--", "--scale", str(scale)]
        self.process = subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._read_until_it_waits()

    def tell(self, word, times=1):
        for _ in range(times):
            if self.ready_job:
                print(word, file=self.process.stdin, flush=True)
                self._read_until_it_waits()

    def spent_ms(self):
        return sum(run.ms for run in self.runs.get(self.ready_job, []))

    def costs(self):
        """By job: the mean of its runs, since the best of many short ones would escape noise that a long one cannot."""
        return {job: replace(runs[0], ms=mean(run.ms for run in runs)) for job, runs in self.runs.items()}

    def _read_until_it_waits(self):
        self.ready_job = None
        for line in self.process.stdout:
            if line.startswith("turn: "):
                self.ready_job = line.removeprefix("turn: ").strip()
                return
            if match := COST.fullmatch(line.strip()):
                job, work, unit, ms, mb, memory = match.groups()
                self.runs.setdefault(job, []).append(Cost(int(work), unit, float(ms), float(mb), memory == "streams"))
            else:
                print(f"{self.scale:>2}x  {line}", end="", flush=True)


def run_in_turns(folder, name):
    """The usual size runs before and after each run of the larger, so that the machine's changes of speed hit both."""
    print(f"\n== {name}", flush=True)
    began = time.monotonic()
    usual, larger = Benchmark(folder, name, 1), Benchmark(folder, name, SCALE)
    while usual.ready_job or larger.ready_job:
        for _ in range(MOST_TURNS):
            usual.tell("run", SCALE // 2)
            larger.tell("run")
            usual.tell("run", SCALE // 2)
            if larger.spent_ms() >= ENOUGH_MS:
                break
        usual.tell("next")
        larger.tell("next")
    print(f"({time.monotonic() - began:.0f} s)")
    return usual, larger


def duration(ms):
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def verdict_line(job):
    times = f"{duration(job.usual.ms)} to {duration(job.larger.ms)}"
    memory = f"{job.usual.mb:.0f} to {job.larger.mb:.0f} MB{'' if job.usual.streams else ', holds'}"
    verdict = f"MISSED: {', '.join(job.misses())}" if job.misses() else "ok"
    return f"{job.name:<48}{times:<22}{job.growth():>5.1f} times  {memory:<24}{verdict}"


def table_row(name, jobs):
    largest = max(jobs, key=lambda job: job.usual.work).usual
    steepest = max([job for job in jobs if job.larger.ms >= NOTABLE_MS] or jobs, key=Job.growth)
    streaming = [job for job in jobs if job.usual.streams]
    fullest = max(streaming, key=lambda job: job.larger.mb, default=None)
    cells = [
        f"`{name}`",
        f"{largest.work:,} {largest.unit}",
        f"{duration(sum(job.usual.ms for job in jobs))}; {duration(sum(job.larger.ms for job in jobs))}",
        f"{steepest.growth():.1f}, {steepest.name}",
        f"{fullest.usual.mb:.0f}; {fullest.larger.mb:.0f}" if fullest else "",
    ]
    return f"| {' | '.join(cells)} |"


def main(folder, *names):
    failed = []
    measured = {}
    for name in names or NAMES:
        sizes = run_in_turns(folder, name)
        failed += [f"{name} at {size.scale} times its size" for size in sizes if size.process.wait() != 0]
        usual, larger = (size.costs() for size in sizes)
        if usual and usual.keys() == larger.keys():
            measured[name] = [Job(job, usual[job], larger[job]) for job in usual]
        elif usual or larger:
            failed.append(f"{name}, whose jobs differ between the sizes")

    for name, jobs in measured.items():
        print(f"\n== Growth of {name}", *map(verdict_line, jobs), sep="\n")
        failed += [f"the growth of {job.name} in {name}" for job in jobs if job.misses()]
    print("\n| Benchmark | Usual work | CPU of its jobs: usual; larger | Steepest growth | MB of a job that streams |")
    print("|---|---|---|---|---|", *(table_row(name, jobs) for name, jobs in measured.items()), sep="\n")
    return f"\nMissed: {'; '.join(failed)}" if failed else 0


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(NAMES):
        sys.exit(f"{__doc__}The names are: {' '.join(NAMES)}")
    sys.exit(main(*sys.argv[1:]))
