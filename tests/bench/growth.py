"""Runs benchmarks at their usual size and at ten times that, and judges how the cost of each job grows.

Usage: growth.py FOLDER [NAME]...   FOLDER holds the built benchmarks. ETWLENS_BINARY names the program.
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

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


def run(folder, name, scale):
    """Returns whether the benchmark met its own targets, and its costs by job."""
    program = (
        ["npm", "--prefix", WEB, "run", "--silent", "benchmark", "--"] if name == "page" else [f"{folder}/{name}_bench"]
    )
    print(f"\n== {name}, at {scale} times its usual size", flush=True)
    began = time.monotonic()
    costs = {}
    with subprocess.Popen([*program, "--scale", str(scale)], stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout:
            print(line, end="", flush=True)
            if match := COST.fullmatch(line.strip()):
                job, work, unit, ms, mb, memory = match.groups()
                costs[job] = Cost(int(work), unit, float(ms), float(mb), memory == "streams")
    print(f"({time.monotonic() - began:.0f} s)")
    return child.returncode == 0, costs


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
        (usual_met, usual), (larger_met, larger) = run(folder, name, 1), run(folder, name, SCALE)
        failed += [name] * (not usual_met) + [f"{name} at {SCALE} times"] * (not larger_met)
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
