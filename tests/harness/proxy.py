"""A TCP proxy on loopback, in front of a test's own server, that fails as a network does."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress


class Proxy:
    """Relays to `port` for the length of a `with` block. A round trip takes `delay` seconds."""

    def __init__(self, port, delay=0):
        self._delay = delay
        self._server = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.connections = 0  # In all.
        self.most_at_once = 0
        self.packets = 0  # In all, either way.
        self.faults = 0
        self._open = set()
        self._plan = None
        self._last_packet = None
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=self._accept)]

    def __enter__(self):
        self._threads[0].start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()
        self._listener.close()

    def fail(self, how, *, at, times=1):
        """Connections fail when the bytes `at` pass, in either direction.

        A "cut" closes both ends. After a "stall" the client hears no more, and after a "partition"
        the server does not either, so its session lives on.
        """
        self._plan, self.faults = (how, at, times), 0

    def fail_in_packet(self, how, number, share):
        """As `fail`, once that share of the packet with this number has passed."""
        self._last_packet = (how, number, share)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    self.connections += 1
                    self._open = {client, *filter(_is_connected, self._open)}
                    self.most_at_once = max(self.most_at_once, len(self._open))
                self._threads.append(threading.Thread(target=self._relay, args=[client]))
                self._threads[-1].start()

    def _relay(self, client):
        with client, suppress(OSError), socket.create_connection(self._server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            fault = self._pump(client, server)
            if fault == "stall":
                server.close()
            if fault in ("stall", "partition"):
                self._closing.wait()

    def _pump(self, client, server):
        """Returns the fault that ended it, if one did."""
        tails = {client: b"", server: b""}
        on_its_way = deque()  # When it arrives, where, and what. Nothing is the end.
        senders = [client, server]
        while not self._closing.is_set():
            while on_its_way and on_its_way[0][0] <= time.monotonic():
                _, receiver, data = on_its_way.popleft()
                if not data:
                    return None
                receiver.sendall(data)
            pause = max(0, on_its_way[0][0] - time.monotonic()) if on_its_way else 0.05
            for sender in select.select(senders, [], [], pause)[0]:
                receiver = server if sender is client else client
                if data := sender.recv(65536):
                    fault, share = self._fault_in(tails[sender] + data)
                    if fault:
                        receiver.sendall(data[: int(len(data) * share)])
                        return fault
                else:
                    senders.remove(sender)
                tails[sender] = data[-64:]
                on_its_way.append((time.monotonic() + self._delay / 2, receiver, data))
        return None

    def _fault_in(self, data):
        """The fault, if any, and the share of the packet that passes."""
        with self._lock:
            self.packets += 1
            how, at, times = self._plan or (None, b"", 0)
            if self.faults < times and at in data:
                self.faults += 1
                return how, 0
            how, number, share = self._last_packet or (None, 0, 1)
            if self.packets == number:
                self.faults += 1
                return how, share
        return None, 1


def _is_connected(client):
    """Asks the kernel, which knows of a close before the relaying thread has come to it."""
    established = 1
    try:
        return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == established
    except OSError:
        return False
