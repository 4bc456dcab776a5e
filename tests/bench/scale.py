"""`make bench-scale`: the daemon at its limits, each on fresh servers at two sizes."""

import argparse
import contextlib
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from client import Client, wait_until
from lab import Lab, Load, Sample, run_main
from report import Report, progress

# A bystander with a pause in each pair, so that quiet moments do not crowd out the slow ones.
BYSTANDER = Load(1, hold_ms=1)
HOLDS_PER_CLIENT = 10_000
CHURN_SECONDS = 600
CHURN_LOADS = (Load(256, names=10**9), Load(16, pipeline=32), Load(64, pipeline=4, names=8))
KIB = 1024


class Scene:
    """A Redis, a daemon, and a client of each."""

    def __init__(self, lab: Lab, options: argparse.Namespace) -> None:
        self.lab = lab
        self.lease: float = options.lease
        self.quiet_seconds: float = max(5 * options.size, 0.5)
        self.redis = lab.redis()
        self.daemon = lab.daemon(self.redis, f'locks = {{ default_ttl = "{self.lease:g}s"; }};')
        self.store = lab.redis_client(self.redis)
        self.observer = self.connect()
        self.observer.ask_all(["LOCK warm-up", "UNLOCK warm-up"])

    def connect(self) -> Client:
        return self.lab.enter_context(contextlib.closing(Client(self.daemon.address)))

    def take_holds(self, count: int, each: int) -> list[Client]:
        clients = []
        for first in range(0, count, each):
            clients.append(self.connect())
            numbers = range(first, min(first + each, count))
            clients[-1].ask_all([f"LOCK orders/{number:07}" for number in numbers])
        return clients

    def redis_bytes(self) -> int:
        return int(self.store.info("used_memory"))

    def bystander(self, seconds: float) -> Sample:
        return self.lab.load("lockbroker", [self.daemon], BYSTANDER, seconds)

    @contextlib.contextmanager
    def costs(self, sample: Sample) -> Iterator[None]:
        """Adds what the servers spend meanwhile to `sample`."""
        for command in ("slowlog-log-slower-than 200", "slowlog-max-len 200000"):
            self.store.call(f"CONFIG SET {command}")
        self.store.call("SLOWLOG RESET")
        daemon, redis = self.daemon.cpu_seconds(), self.redis.cpu_seconds()
        start = time.monotonic()
        yield
        sample["time, s"] = time.monotonic() - start
        sample["daemon CPU, s"] = self.daemon.cpu_seconds() - daemon
        sample["Redis CPU, s"] = self.redis.cpu_seconds() - redis
        sample["longest Redis call, ms (0: under 0.2)"] = self.store.slowest_call_us() / 1000


def against_idle(idle: Sample, loaded: Sample) -> Sample:
    return {
        "bystander's p99 when idle, µs": idle["p99_us"],
        "bystander's p99, µs": loaded["p99_us"],
        "bystander's p99, times idle": loaded["p99_us"] / idle["p99_us"],
        "bystander's longest LOCK, µs": loaded["max_us"],
        "bystander's rate, times idle": loaded["pairs_per_s"] / idle["pairs_per_s"],
    }


def hold_many(scene: Scene, count: int) -> Sample:
    idle = scene.bystander(scene.quiet_seconds)
    daemon_before, redis_before = scene.daemon.resident_bytes(), scene.redis_bytes()
    start = time.monotonic()
    scene.take_holds(count, HOLDS_PER_CLIENT)
    sample = {"time to take them, s": time.monotonic() - start}
    with scene.costs(sample):
        loaded = scene.bystander(3 * scene.lease)
    scene.store.call("SLOWLOG RESET")  # or it would count as the holds' memory
    return sample | {
        "holds lost, by the daemon's count": count - scene.observer.stat("holds"),
        "holds lost, by Redis's keys": count - scene.store.lock_keys(),
        "renewals of each": scene.observer.stat("renewals") / count,
        "daemon bytes for each": (scene.daemon.resident_bytes() - daemon_before) / count,
        "Redis bytes for each": (scene.redis_bytes() - redis_before) / count,
        **against_idle(idle, loaded),
    }


def stay_idle(scene: Scene, count: int) -> Sample:
    before = scene.daemon.resident_bytes()
    for _ in range(count):
        scene.connect().ask_all(["LOCK once", "UNLOCK once"])
    cpu = scene.daemon.cpu_seconds()
    time.sleep(2 * scene.quiet_seconds)
    cpu = scene.daemon.cpu_seconds() - cpu
    return {
        "still connected": scene.observer.stat("connections") - 1,
        "daemon bytes for each": (scene.daemon.resident_bytes() - before) / count,
        "daemon CPU, % of a core": 100 * cpu / (2 * scene.quiet_seconds),
    }


def drop(scene: Scene, clients: list[Client]) -> Sample:
    sample: Sample = {"keys before": scene.store.lock_keys()}
    with scene.costs(sample):
        for client in clients:
            client.close()
        wait_until(lambda: scene.store.lock_keys() == 0, "the release of every hold")
    return sample | {"releases": scene.observer.stat("releases") - 1}


def flood(scene: Scene, depth: int) -> Sample:
    """One client keeps writing bursts of `depth` requests, and reads its replies on the side."""
    idle = scene.bystander(scene.quiet_seconds)
    before = scene.daemon.resident_bytes()
    flooder = scene.connect()
    pairs = range(max(depth // 2, 1))
    burst = "".join(f"{verb} flood/{n}\n" for verb in ("LOCK", "UNLOCK") for n in pairs).encode()
    flooding = True

    def write() -> None:
        while flooding:
            flooder.socket.sendall(burst)
        flooder.socket.shutdown(socket.SHUT_WR)

    def count_replies() -> int:
        return sum(data.count(b"\n") for data in iter(lambda: flooder.socket.recv(1 << 20), b""))

    with ThreadPoolExecutor() as pool:
        start = time.monotonic()
        writer, replies = pool.submit(write), pool.submit(count_replies)
        try:
            loaded = scene.bystander(2 * scene.quiet_seconds)
            growth = scene.daemon.resident_bytes() - before
        finally:
            flooding = False
        writer.result()
        rate = replies.result() / (time.monotonic() - start)
    sample = {"flooder's requests a second": rate, "daemon's growth, KiB": growth / KIB}
    return sample | against_idle(idle, loaded)


def end_untidily(scene: Scene, turn: int) -> None:
    """Holds and waits that end in every way but UNLOCK, on names never used before."""
    with contextlib.closing(Client(scene.daemon.address)) as client:
        for kind, terms in enumerate(("", "20ms", "20ms KEEP", "SHARED", "LIMIT 2 MINHOLD 20ms")):
            client.ask_all([f"LOCK churn/{turn}/{kind}/{n} {terms}" for n in range(200)])
        waits = ("10ms", "FOREVER") * 100
        client.send(
            *(f"@{n} LOCK churn/{turn}/0/{n} WAIT {wait} OWNER w" for n, wait in enumerate(waits))
        )
        for _ in range(waits.count("10ms")):
            client.expect("@")


def churn(scene: Scene, seconds: float) -> dict[str, Sample]:
    start = time.monotonic()
    turn = 0
    columns = {}
    for part in (0.1, 0.25, 0.5, 0.75, 1):
        while (elapsed := time.monotonic() - start) < part * seconds:
            progress(f"Churn: {elapsed:.0f} of {seconds:.0f} s")
            for load in CHURN_LOADS:
                scene.lab.load("lockbroker", [scene.daemon], load, seconds / CHURN_SECONDS)
            end_untidily(scene, turn := turn + 1)
        wait_until(lambda: scene.store.lock_keys() == 0, "every lease and wait to end")
        columns[f"after {part * seconds:g} s"] = {
            "grants": float(scene.observer.stat("grants")),
            "daemon, KiB": scene.daemon.resident_bytes() / KIB,
            "Redis, KiB": scene.redis_bytes() / KIB,
        }
    return columns


@dataclass(frozen=True)
class Trial:
    title: str
    count: int
    run: Callable[[Scene, int], Sample]


TRIALS = {
    "holds": Trial("Watchdog holds, for three leases", 1_000_000, hold_many),
    "idle": Trial("Idle connections", 10_000, stay_idle),
    "drop-one": Trial(
        "One client drops with this many holds",
        100_000,
        lambda scene, count: drop(scene, scene.take_holds(count, each=count)),
    ),
    "drop-many": Trial(
        "Clients drop together, with a hold each",
        10_000,
        lambda scene, count: drop(scene, scene.take_holds(count, each=1)),
    ),
    "flood": Trial("One client floods, in bursts of this many requests", 100_000, flood),
}


def run_trial(trial: Trial, options: argparse.Namespace) -> dict[str, Sample]:
    columns = {}
    for part in (0.1, 1):
        count = max(round(trial.count * options.size * part), 1)
        progress(f"{trial.title}: {count:,}")
        with Lab(options.build) as lab:
            columns[f"{count:,}"] = trial.run(Scene(lab, options), count)
    return columns


def main() -> None:
    parts = [*TRIALS, "churn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--size", type=float, default=1)
    parser.add_argument("--lease", type=float, default=30)
    options = parser.parse_args()

    report = Report(options.build, "scale", f"Leases of {options.lease:g} s; one run each.")
    for name, trial in TRIALS.items():
        if name in options.only:
            columns = report.samples[name] = run_trial(trial, options)
            report.side_by_side(trial.title, columns)
    if "churn" in options.only:
        with Lab(options.build) as lab:
            columns = churn(Scene(lab, options), CHURN_SECONDS * options.size)
        report.samples["churn"] = columns
        report.side_by_side("Memory under churn", columns)
    print(f"Saved as {report.path}.*")


if __name__ == "__main__":
    run_main(main)
