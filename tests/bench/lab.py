"""Starts the servers that a benchmark needs, measures them, and stops them again."""

import contextlib
import ctypes
import os
import platform
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from client import Address, BenchError, RedisClient, fields, wait_until

Sample = dict[str, float]

POOLCOUNTER_PORT = 7531  # it has no option for this
REDIS_PROGRAM = os.environ.get("REDIS_SERVER") or "redis-server"
LIMITS = "clients = { max = 11000; max_holds = 1000000; };\n"


@dataclass(frozen=True)
class Process:
    pid: int

    def cpu_seconds(self) -> float:
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)) != 0:
            raise BenchError(f"process {self.pid} has ended")
        return time.clock_gettime(clock.value)

    def resident_bytes(self) -> int:
        rollup = Path(f"/proc/{self.pid}/smaps_rollup").read_text()
        return int(rollup.split("Rss:")[1].split()[0]) * 1024

    def only_child(self) -> "Process":
        return Process(int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text()))


@dataclass(frozen=True)
class Server(Process):
    address: Address


@dataclass(frozen=True)
class Load:
    connections: int
    pipeline: int = 1
    names: int = 0
    hold_ms: int = 0


def claim_port(host: str, port: int) -> int:
    """Fails if another server has the port, so that the load never goes to a stranger."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((host, port))
        except OSError as error:
            raise BenchError(f"port {port} is taken; stop the service that has it") from error
        return int(probe.getsockname()[1])


def accepts(address: Address) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


class Lab(contextlib.ExitStack):
    def __init__(self, build: Path) -> None:
        super().__init__()
        self.build = build
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.started = 0

    def _start(self, command: Sequence[str], is_ready: Callable[[str], bool]) -> tuple[int, str]:
        self.started += 1
        log = self.directory / f"{self.started}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, stdout=output, stderr=output, env={**os.environ, "LC_ALL": "C"}
            )
        self.callback(process.wait)
        self.callback(process.terminate)
        wait_until(lambda: process.poll() is not None or is_ready(log.read_text()), command[0])
        if process.poll() is not None:
            raise BenchError(f"{command[0]} ended:\n{log.read_text()}")
        return process.pid, log.read_text()

    def redis(self, *options: str) -> Server:
        address = ("127.0.0.1", claim_port("127.0.0.1", 0))
        command = [REDIS_PROGRAM, "--bind", address[0], "--port", str(address[1]), "--save", ""]
        command += ["--dir", str(self.directory), *options]
        return Server(self._start(command, lambda log: "Ready to accept" in log)[0], address)

    def cluster_of_one(self) -> Server:
        """One node with every slot, which shows the cost of the buckets and of nothing else."""
        bus_port = claim_port("127.0.0.1", 0)
        node = self.redis("--cluster-enabled", "yes", "--cluster-port", str(bus_port))
        client = self.redis_client(node)
        client.call("CLUSTER ADDSLOTSRANGE 0 16383")
        wait_until(lambda: "cluster_state:ok" in client.call("CLUSTER INFO")[0], "the Cluster")
        return node

    def daemon(self, redis: Server | None, settings: str = "") -> Server:
        """With no `redis`, here or in `settings`, it runs a private one."""
        path = self.directory / f"{self.started}.conf"
        path.write_text(LIMITS + settings)
        command = [str(self.build / "lockbrokerd"), "-c", str(path), "--listen", "127.0.0.1:0"]
        command += ["--data-dir", str(path.with_suffix(".data"))]
        if redis:
            command += ["--redis", "redis://{}:{}".format(*redis.address)]
        listening = re.compile(r"listening on 127\.0\.0\.1:(\d+)\s")
        pid, log = self._start(command, lambda log: bool(listening.search(log)))
        return Server(pid, ("127.0.0.1", int(listening.findall(log)[0])))

    def poolcounter(self) -> Server:
        host = f"127.75.{os.getpid() // 250 % 250}.{os.getpid() % 250 + 1}"
        address = (host, claim_port(host, POOLCOUNTER_PORT))
        pid, _ = self._start(["poolcounterd", "-l", host], lambda _: accepts(address))
        return Server(pid, address)

    def redis_client(self, redis: Server) -> RedisClient:
        return self.enter_context(contextlib.closing(RedisClient(redis.address)))

    def load(
        self,
        peer: str,
        servers: Sequence[Server],
        load: Load,
        seconds: float,
        watched: dict[str, Sequence[Process]] | None = None,
    ) -> Sample:
        """Runs loadgen. Adds to its result the CPU time for each pair of each `watched` group."""
        addresses = ",".join("{}:{}".format(*server.address) for server in servers)
        command = [str(self.build / "loadgen"), peer, "-s", addresses]
        command += [f"--connections={load.connections}", f"--pipeline={load.pipeline}"]
        command += [f"--names={load.names}", f"--hold={load.hold_ms}ms"]
        command += [f"--duration={max(seconds, 0.01):.3f}s"]
        with talking_to(command) as hear:
            groups = watched or {}
            before = {key: cpu_seconds(group) for key, group in groups.items()}
            sample = {key: float(value) for key, value in fields(hear()).items()}
            for key, group in groups.items():
                sample[key] = (cpu_seconds(group) - before[key]) * 1e6 / sample["pairs"]
        return sample


def cpu_seconds(group: Sequence[Process]) -> float:
    return sum(process.cpu_seconds() for process in group)


@contextlib.contextmanager
def talking_to(command: Sequence[str]) -> Iterator[Callable[[], str]]:
    """Once loadgen is ready, gives a function that lets it run and returns its result."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:

        def read() -> str:
            assert process.stdout
            line = process.stdout.readline().decode().strip()
            if not line.startswith(("ready", "pairs=")):
                raise BenchError(line or "loadgen ended without a result")
            return line

        def run() -> str:
            assert process.stdin
            os.write(process.stdin.fileno(), b"\n")
            return read()

        read()
        yield run


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    redis = subprocess.check_output([REDIS_PROGRAM, "--version"], text=True).split(" sha=")[0]
    model = models[0] if models else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {model}; {redis}"


def run_main(main: Callable[[], None]) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
