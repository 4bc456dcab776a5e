"""How soon a waiter wakes, and what a long queue costs."""

import itertools
import random
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from client import BenchError, Client, fields, wait_until
from lab import Sample, Server, cpu_seconds

WAKE_EVENTS = ("release", "drop", "expiry")
QUEUE_STEPS = 200

serial = itertools.count()


def wake_ms(event: str, holder_at: Server, waiter_at: Server) -> float:
    """From the holder's act, or the end of the time it was sure of, to the waiter's OK."""
    name = f"wake/{next(serial)}"
    with closing(Client(holder_at.address)) as holder, closing(Client(waiter_at.address)) as waiter:
        holder.ask("PING")
        start = time.perf_counter()
        grant = holder.ask(f"LOCK {name} {'100ms' if event == 'expiry' else '1m'}")
        start += int(fields(grant)["ttl_ms"]) / 1000
        waiter.send(f"LOCK {name} WAIT 30s")
        time.sleep(random.uniform(0.01, 0.03))  # until all is idle, out of step with any timer
        if event == "release":
            start = time.perf_counter()
            holder.send(f"UNLOCK {name}")
        elif event == "drop":
            start = time.perf_counter()
            holder.close()
        waiter.expect()
        return (time.perf_counter() - start) * 1000


class Queue:
    """One holder and its waiters, as the owners of one connection."""

    def __init__(self, daemon: Server, length: int) -> None:
        self.client = Client(daemon.address)
        self.name = f"queue/{next(serial)}."
        self.owners = [next(serial)]
        self.client.ask(f"LOCK {self.name} 1h OWNER {self.owners[0]}")
        while len(self.owners) <= length:
            self.join(min(QUEUE_STEPS, length + 1 - len(self.owners)))

    def waiters_in_redis(self) -> int:
        self.client.send(f"LIST {self.name}")
        waiters = int(fields(self.client.expect("ITEM"))["waiters"])
        self.client.expect()
        return waiters

    def settle(self) -> None:
        """No reply tells when a join or a leave has reached Redis, so this asks until all have."""
        wait_until(lambda: self.waiters_in_redis() == len(self.owners) - 1, "the queue", pause=0)

    def join(self, count: int = QUEUE_STEPS) -> None:
        new = list(itertools.islice(serial, count))
        self.client.send(*(f"@{n} LOCK {self.name} 1h WAIT FOREVER OWNER {n}" for n in new))
        self.owners += new
        self.settle()

    def leave(self) -> None:
        middle = slice(len(self.owners) // 2, len(self.owners) // 2 + QUEUE_STEPS)
        self.client.send(*(f"CANCEL {owner}" for owner in self.owners[middle]))
        del self.owners[middle]
        for _ in range(2 * QUEUE_STEPS):
            self.client.expect("")
        self.settle()

    def hand_over(self) -> None:
        for _ in range(QUEUE_STEPS):
            self.client.send(f"UNLOCK {self.name} OWNER {self.owners.pop(0)}")
            replies = sorted(self.client.expect("") for _ in range(2))
            if not replies[0].startswith(f"@{self.owners[0]} OK"):
                raise BenchError(f"the next waiter was not granted: {replies}")

    def measure(self, servers: Sequence[Server]) -> Sample:
        """Leaves the queue as long as it was."""
        steps: dict[str, Callable[[], None]] = {
            "join": self.join,
            "leave": self.leave,
            "hand-over": self.hand_over,
        }
        sample = {}
        for label, step in steps.items():
            cpu = cpu_seconds(servers)
            start = time.perf_counter()
            step()
            sample[f"{label}, µs"] = (time.perf_counter() - start) * 1e6 / QUEUE_STEPS
            cpu = cpu_seconds(servers) - cpu
            sample[f"{label}, CPU µs in daemon and Redis"] = cpu * 1e6 / QUEUE_STEPS
        self.join()
        return sample
