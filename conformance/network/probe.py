"""probe.py VERB ARGUMENT...: what a workload does on the network that no ordinary client shows."""

import errno
import hashlib
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable


def dial(host: str, port: int | str) -> socket.socket:
    return socket.create_connection((host, int(port)))


def outcome(action: Callable[[], object]) -> object:
    try:
        return action()
    except OSError as error:
        return errno.errorcode[error.errno or 0]


def echoes(peer: socket.socket) -> bool:
    peer.sendall(b"ping")
    return peer.recv(4, socket.MSG_WAITALL) == b"ping"


def connects(host: str, port: int | str = 7) -> bool:
    return outcome(lambda: echoes(dial(host, port))) is True


def question(name: str, kind: int) -> bytes:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + struct.pack("!BHH", 0, kind, 1)


def ask(server: str, name: str, *kinds: str) -> None:
    """Prints the answer's code and number of records, over UDP and over TCP."""
    with socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET,
                       socket.SOCK_DGRAM) as udp, dial(server, 53) as tcp:
        udp.connect((server, 53))
        for kind in kinds:
            query = question(name, int(kind))
            udp.send(query)
            tcp.sendall(struct.pack("!H", len(query)) + query)
            (size,) = struct.unpack("!H", tcp.recv(2, socket.MSG_WAITALL))
            answers = udp.recv(512), tcp.recv(size, socket.MSG_WAITALL)
            print(*(f"{answer[3] & 15}/{answer[7]}" for answer in answers))


def datagrams(address: str) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    protocol, echo_request = (58, b"\x80") if ":" in address else (1, b"\x08")
    print(outcome(lambda: socket.socket(family, socket.SOCK_DGRAM).sendto(b"x", (address, 7))))
    ping = socket.socket(family, socket.SOCK_DGRAM, protocol)
    ping.connect((address, 0))
    print(outcome(lambda: ping.send(echo_request + bytes(7)) and ping.recv(64)))


def unanswered(*servers: str) -> None:
    for server in servers:
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.connect((server, 53))
            print(outcome(lambda: udp.send(question("web.test", 1)) and udp.recv(512)))


def own_servers(host: str) -> None:
    """While a relayed connection to port 80 is open, and with no SO_REUSEADDR."""
    with dial(host, 80):
        for port in 53, 80, 443, 8080:
            with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
                tcp.bind(("0.0.0.0", port))
                tcp.listen()
                udp.bind(("0.0.0.0", port))
                dial("127.0.0.1", port).sendall(b"tcp")
                socket.socket(type=socket.SOCK_DGRAM).sendto(b"udp", ("127.0.0.1", port))
                print(port, tcp.accept()[0].recv(3).decode(), udp.recv(3).decode(), connects(host))


def half_close(host: str) -> None:
    data = os.urandom(4 << 20)
    with dial(host, 9) as peer:
        print(peer.recv(6, socket.MSG_WAITALL).decode(), end="")
        peer.sendall(b"\0" + data)
        peer.send(b"!", socket.MSG_OOB)
        peer.shutdown(socket.SHUT_WR)
        print(peer.makefile().read() == hashlib.sha256(b"\0" + data + b"!").hexdigest())


def stall(host: str) -> tuple[socket.socket, int]:
    """Sends to the echo server, reading nothing, until nothing more fits."""
    peer, size = dial(host, 7), 0
    for option in socket.SO_SNDBUF, socket.SO_RCVBUF:
        peer.setsockopt(socket.SOL_SOCKET, option, 65536)
    while select.select([], [peer], [], 0.05)[1]:
        size += peer.send(bytes(65536), socket.MSG_DONTWAIT)
    return peer, size


def stay_stalled(host: str) -> None:
    with stall(host)[0]:
        print("ready", flush=True)
        threading.Event().wait()


def hold(host: str, first: str = "ping") -> None:
    """Keeps a connection to the echo server until it ends, and tests it at SIGUSR1."""
    with dial(host, 7) as peer:
        data = first.encode().decode("unicode_escape").encode()
        peer.sendall(data)
        assert peer.recv(len(data), socket.MSG_WAITALL) == data
        signal.signal(signal.SIGUSR1, lambda *_: print(echoes(peer) and "still echoes", flush=True))
        print("ready", flush=True)
        print(outcome(lambda: peer.recv(1)), flush=True)


def slow_peers(host: str) -> None:
    """More stalled flows than the gateway has pipes. Others go on, and no byte is lost."""
    stalled = [stall(host) for _ in range(10)]
    data = b"\0" + os.urandom(2 << 20)
    with dial(host, 7) as peer:
        threading.Thread(target=peer.sendall, args=(data,)).start()
        print(peer.makefile("rb").read(len(data)) == data)
    print(all(peer.makefile("rb").read(size) == bytes(size) for peer, size in stalled))


def crowd(host: str, count: str) -> None:
    held = []
    for _ in range(int(count)):
        held.append(dial(host, 7))
        assert echoes(held[-1])
    print(connects(host))
    held[0].shutdown(socket.SHUT_WR)
    assert held[0].recv(1) == b""
    print(connects(host))


def many_names(domain: str, count: str) -> None:
    first = socket.gethostbyname(f"first.{domain}")
    addresses = {socket.gethostbyname(f"n{number}.{domain}") for number in range(int(count))}
    print(len(addresses), first in addresses, connects(first), connects(f"first.{domain}"))


def flood(domain: str, seconds: str) -> None:
    """Asks for new names as fast as it can, and prints how many."""
    end, count = time.monotonic() + float(seconds), 0
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        while time.monotonic() < end:
            count += 1
            udp.sendto(question(f"n{count}.{domain}", 1), ("127.0.0.1", 53))
    print(count)


def stalled_downloads(host: str, count: str) -> None:
    """Reads fast, so that the kernel would enlarge its buffers, and then stops."""
    peers = []
    for _ in range(int(count)):
        peers.append(dial(host, 19))
        peers[-1].makefile("rb").read(8 << 20)
    print("ready", flush=True)
    threading.Event().wait()


def own_name() -> None:
    with socket.create_server((socket.gethostname(), 0)) as server:
        dial(socket.gethostname(), server.getsockname()[1]).sendall(b"reached")
        print(server.getsockname()[0], server.accept()[0].recv(7).decode())


def burst(host: str, count: str) -> None:
    print(sum(echoes(peer) for peer in [dial(host, 7) for _ in range(int(count))]))


def send_and_exit(host: str, count: str, size: str) -> None:
    for _ in range(int(count)):
        dial(host, 11).sendall(bytes(int(size)))


def strangers(first: str, count: str) -> None:
    """Looks up that many different names."""
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.connect(("127.0.0.1", 53))
        for number in range(int(first), int(first) + int(count)):
            udp.send(question(f"n{number}.other.test", 1))
            udp.recv(512)


def send(host: str, *pieces: str) -> None:
    """Each piece but the last must come back from the echo server before the next one goes."""
    with dial(host, 7) as peer:
        for piece in pieces:
            data = piece.encode().decode("unicode_escape").encode("latin-1")
            peer.sendall(data)
            print(outcome(lambda: peer.recv(len(data), socket.MSG_WAITALL) == data))


def serve(*places: str) -> None:
    """Tells each client of these ADDRESS:PORT places the address that it came from."""
    listeners = []
    for address, _, port in (place.rpartition(":") for place in places):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listeners.append(socket.create_server((address, int(port)), family=family))
    print("ready", flush=True)
    while True:
        peer, (source, *_) = select.select(listeners, [], [])[0][0].accept()
        with peer:
            peer.recv(4096)
            peer.sendall(f"HTTP/1.0 200 OK\r\n\r\nfrom {source}\n".encode())


globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
