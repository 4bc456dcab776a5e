"""`make bench`: lockbroker and its peers under one load generator, in interleaved rounds."""

import argparse
import statistics
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import chart
import waiting
from lab import Lab, Load, Process, Sample, Server, describe_machine, run_main
from report import Report, figure, medians, progress

WARM_UP_SECONDS = 0.2
WAKES_PER_ROUND = 8
QUEUE_LENGTHS = (1_000, 10_000)

LABELS = {
    "lockbroker": "lockbroker",
    "two-daemons": "lockbroker, two daemons",
    "private": "lockbroker, private Redis",
    "cluster": "lockbroker, Cluster of one",
    "baseline": "baseline: a script in Redis",
    "setnx": "SET NX PX",
    "poolcounter": "poolcounter",
}


@dataclass(frozen=True)
class Scenario:
    title: str
    load: Load
    without: tuple[str, ...] = ("two-daemons",)


SCENARIOS = {
    "many": Scenario("512 connections, own names", Load(512)),
    "pipelined": Scenario(
        "16 connections, 32 pipelined", Load(16, pipeline=32), ("two-daemons", "poolcounter")
    ),
    "hot": Scenario("64 connections on one name", Load(64, names=1), ()),
    "lone": Scenario("One connection", Load(1)),
}


@dataclass(frozen=True)
class Target:
    peer: str
    servers: Sequence[Server]
    watched: dict[str, Sequence[Process]]


def start_target(lab: Lab, name: str, redis: Server) -> Target:
    if name in ("baseline", "setnx"):
        return Target(name, [redis], {"redis_us": [redis]})
    if name == "poolcounter":
        server = lab.poolcounter()
        return Target(name, [server], {"daemon_us": [server]})
    if name == "private":
        server = lab.daemon(None)
        return Target(
            "lockbroker", [server], {"redis_us": [server.only_child()], "daemon_us": [server]}
        )
    if name == "cluster":
        node = lab.cluster_of_one()
        server = lab.daemon(None, 'redis = {{ cluster = [ "{}:{}" ]; }};'.format(*node.address))
        return Target("lockbroker", [server], {"redis_us": [node], "daemon_us": [server]})
    daemons = [lab.daemon(redis) for _ in range(2 if name == "two-daemons" else 1)]
    return Target("lockbroker", daemons, {"redis_us": [redis], "daemon_us": daemons})


def run_rounds(
    lab: Lab, scenario: Scenario, targets: dict[str, Target], options: argparse.Namespace
) -> dict[str, list[Sample]]:
    def run(name: str, seconds: float) -> Sample:
        target = targets[name]
        return lab.load(target.peer, target.servers, scenario.load, seconds, target.watched)

    names = [name for name in targets if name not in scenario.without]
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for name in names:
        run(name, WARM_UP_SECONDS)
    for number in range(options.rounds):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            progress(f"{scenario.title}: round {number + 1} of {options.rounds}, {name}")
            samples[name].append(run(name, options.seconds))
    return samples


def tabulate(report: Report, scenario: Scenario, samples: dict[str, list[Sample]]) -> None:
    baseline = medians(samples["baseline"]) if "baseline" in samples else {}
    rows = []
    for name, rounds in samples.items():
        median = medians(rounds)
        rates = [sample["pairs_per_s"] for sample in rounds]
        row = [LABELS[name]]
        for key in ("pairs_per_s", "p50_us", "redis_us"):
            comparable = key in median and baseline.get(key)
            ratio = f" ({median[key] / baseline[key]:.2f}x)" if comparable else ""
            row.append(figure(median.get(key)) + ratio)
        row += [figure(median.get(key)) for key in ("daemon_us", "p99_us", "fairness")]
        rows.append([*row, f"{figure(min(rates))} to {figure(max(rates))}"])
    headings = ["", "pairs/s", "LOCK p50, µs", "Redis CPU/pair, µs", "daemon CPU/pair, µs"]
    report.table(scenario.title, [*headings, "LOCK p99, µs", "fairness", "range of pairs/s"], rows)


def make_panel(scenario: Scenario, samples: dict[str, list[Sample]]) -> chart.Panel:
    key, unit = "pairs_per_s", "lock and unlock pairs a second (more is better)"
    if scenario.load.connections == 1:
        key, unit = "p50_us", "median time of a LOCK in µs (less is better)"
    bars = {LABELS[name]: medians(rounds)[key] for name, rounds in samples.items()}
    return chart.Panel(f"{scenario.title}: {unit}", bars)


def compare_peers(report: Report, options: argparse.Namespace) -> None:
    panels = []
    with Lab(options.build) as lab:
        redis = lab.redis()
        targets = {name: start_target(lab, name, redis) for name in options.targets}
        for name, scenario in SCENARIOS.items():
            if name in options.only and set(targets) - set(scenario.without):
                samples = report.samples[name] = run_rounds(lab, scenario, targets, options)
                tabulate(report, scenario, samples)
                panels.append(make_panel(scenario, samples))
    ours = [label for label in LABELS.values() if label.startswith("lockbroker")]
    caption = f"Medians of {options.rounds} rounds. {describe_machine()}"
    report.path.with_suffix(".svg").write_text(chart.draw(panels, ours, caption))


def time_wakes(report: Report, options: argparse.Namespace) -> None:
    with Lab(options.build) as lab:
        redis = lab.redis()
        places = {"same daemon": lab.daemon(redis), "other daemon": lab.daemon(redis)}
        samples: dict[str, list[float]] = {}
        for number in range(options.rounds * WAKES_PER_ROUND):
            progress(f"Wake-ups: {number + 1} of {options.rounds * WAKES_PER_ROUND}")
            for event in waiting.WAKE_EVENTS:
                for place, daemon in places.items():
                    taken = waiting.wake_ms(event, places["same daemon"], daemon)
                    samples.setdefault(f"{event}, {place}", []).append(taken)
    report.samples["wake"] = samples
    rows = [[key, figure(statistics.median(ms)), figure(max(ms))] for key, ms in samples.items()]
    report.table("Time until an idle waiter is granted", ["after", "median, ms", "most, ms"], rows)


def time_queues(report: Report, options: argparse.Namespace) -> None:
    progress("Long queues")
    with Lab(options.build) as lab:
        scenes = {}
        for length in QUEUE_LENGTHS:
            redis = lab.redis()
            daemon = lab.daemon(redis, f"locks = {{ max_waiters = {2 * length}; }};")
            queue = waiting.Queue(daemon, length)
            lab.enter_context(closing(queue.client))
            scenes[f"{length:,} waiters"] = (queue, [redis, daemon])
        samples: dict[str, list[Sample]] = {label: [] for label in scenes}
        for _ in range(options.rounds):
            for label, (queue, servers) in scenes.items():
                samples[label].append(queue.measure(servers))
    report.samples["queue"] = samples
    columns = {label: medians(rounds) for label, rounds in samples.items()}
    report.side_by_side("Cost of one step in a long queue", columns)


def main() -> None:
    parts = [*SCENARIOS, "wake", "queue"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--targets", nargs="+", choices=LABELS, default=list(LABELS))
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", default=5)
    parser.add_argument("--seconds", type=float, default=1.8)
    options = parser.parse_args()

    method = f"Medians of {options.rounds} interleaved rounds of {options.seconds:g} s;"
    report = Report(options.build, "compare", f"{method} ratios are to the baseline.")
    if set(options.only) & set(SCENARIOS):
        compare_peers(report, options)
    if "wake" in options.only:
        time_wakes(report, options)
    if "queue" in options.only:
        time_queues(report, options)
    print(f"Saved as {report.path}.*")


if __name__ == "__main__":
    run_main(main)
