"""A lockbroker client on the standard library. Try it: python3 lockbroker.py NAME"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

REPLY_SECONDS = 10  # how long a daemon may take, beyond any WAIT


class Busy(Exception):
    """Someone else holds the lock."""


class Failed(Exception):
    """The daemon answered ERR; the text starts with the code, such as NOT_HELD."""


class Connection:
    """Use it from one thread at a time."""

    def __init__(self) -> None:
        host, _, port = os.environ.get("LOCKBROKER_SERVER", "127.0.0.1:7654").rpartition(":")
        self._socket = socket.create_connection((host.strip("[]"), int(port)), REPLY_SECONDS)
        self._replies = self._socket.makefile(encoding="utf-8")

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def request(self, *words: str, wait_seconds: int = 0) -> dict[str, str]:
        """Sends a request that has a one-line reply, and returns the fields of its OK."""
        for word in words:
            if not word or any(char <= " " or char == "\x7f" for char in word):
                raise ValueError(f"{word!r} is empty or has a space or control character")
        wait = ("WAIT", f"{wait_seconds}s") if wait_seconds else ()
        try:
            self._socket.settimeout(wait_seconds + REPLY_SECONDS)
            self._socket.sendall(" ".join(words + wait).encode() + b"\n")
            reply = self._replies.readline()
            if not reply.endswith("\n"):
                raise ConnectionError("the daemon closed the connection")
        except BaseException:
            self.close()  # or a late reply would be taken for the answer to the next request
            raise

        status, _, rest = reply[:-1].partition(" ")
        if status == "BUSY":
            raise Busy(words[1])
        if status != "OK":
            raise Failed(rest)
        return dict(field.split("=", 1) for field in rest.split(" ") if field)

    @contextmanager
    def lock(self, name: str, *options: str, wait_seconds: int = 0) -> Iterator[int]:
        """Holds the lock for a `with` block and gives its fence. Raises if it was lost."""
        hold = self.request("LOCK", name, *options, wait_seconds=wait_seconds)
        try:
            yield int(hold["fence"])
        finally:
            self.request("UNLOCK", name, hold["token"])


def main(name: str) -> None:
    connection = Connection()
    # Should the connection break unnoticed, the lock stays ours until its lease ends.
    connection.request("HELLO", "LINGER", "30s")
    with connection.lock(name, "30s", wait_seconds=60) as fence:
        print(f"holding {name} with fence {fence}")  # the work, which must take under 30 s
    connection.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: lockbroker.py NAME")
    main(sys.argv[1])
