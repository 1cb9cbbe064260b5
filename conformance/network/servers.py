"""servers.py FOLDER SSH-COMMAND...: all of the tests' far side, in one process.

DNS answers from FOLDER/zone ("name address [seconds]" lines, read at each query; "*.name" covers
subdomains) and logs to FOLDER/dns.log. HTTP and HTTPS serve FOLDER/www and log to FOLDER/web.log.
"""

import hashlib
import http.server
import os
import socket
import ssl
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path

FOLDER = Path(sys.argv[1])
FAMILIES = {1: socket.AF_INET, 28: socket.AF_INET6}
NO_SUCH_NAME = 3


def log(file: str, line: str) -> None:
    with open(FOLDER / file, "a") as opened:
        print(line, file=opened)


def dns_answer(query: bytes) -> bytes:
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1:at + 1 + query[at]].decode("latin-1"))
        at += 1 + query[at]
    name = ".".join(labels).lower()
    (kind,) = struct.unpack_from("!H", query, at + 1)
    log("dns.log", name)
    zone = [line.split() for line in (FOLDER / "zone").read_text().splitlines()]
    known = [entry for entry in zone if fnmatch(name, entry[0])]
    records = []
    for _, address, *seconds in known:
        if FAMILIES.get(kind) == (socket.AF_INET6 if ":" in address else socket.AF_INET):
            data = socket.inet_pton(FAMILIES[kind], address)
            life = int(seconds[0]) if seconds else 0
            records.append(struct.pack("!HHHIH", 0xC00C, kind, 1, life, len(data)) + data)
    header = struct.pack("!5H", 0x8180 | (0 if known else NO_SUCH_NAME), 1, len(records), 0, 0)
    return query[:2] + header + query[12:at + 5] + b"".join(records)


class Web(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        log("web.log", f"{self.connection.getsockname()[0]} {self.headers['Host']} {self.path}")


def web(peer: socket.socket) -> None:
    Web(peer, peer.getpeername(), None, directory=str(FOLDER / "www"))  # type: ignore[arg-type]


def secure_web(peer: socket.socket) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / "certificate.pem", FOLDER / "key.pem")
    with context.wrap_socket(peer, server_side=True) as wrapped:
        web(wrapped)


def ssh(peer: socket.socket) -> None:
    subprocess.run(sys.argv[2:], stdin=peer.fileno(), stdout=peer.fileno(), check=False)


def echo(peer: socket.socket) -> None:
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_OOBINLINE, 1)
    while data := peer.recv(65536):
        peer.sendall(data)


def digest(peer: socket.socket) -> None:
    """Speaks first, and again only after the client's half-close."""
    peer.sendall(b"hello\n")
    peer.sendall(hashlib.sha256(peer.makefile("rb").read()).hexdigest().encode())


def sink(peer: socket.socket) -> None:
    log("web.log", f"took {len(peer.makefile('rb').read())}")


def attend(handler: Callable[[socket.socket], None], peer: socket.socket) -> None:
    with peer:
        try:
            handler(peer)
        except OSError as error:
            print(handler.__name__, error, flush=True)


def accept(listener: socket.socket, handler: Callable[[socket.socket], None]) -> None:
    while True:
        threading.Thread(target=attend, args=(handler, listener.accept()[0])).start()


def main() -> None:
    os.chdir(FOLDER)
    handlers = {7: echo, 9: digest, 11: sink, 22: ssh, 80: web, 443: secure_web, 8080: web}
    for port, handler in handlers.items():
        listener = socket.create_server(
            ("::", port), family=socket.AF_INET6, dualstack_ipv6=True, backlog=1024)
        threading.Thread(target=accept, args=(listener, handler)).start()
    dns = socket.socket(type=socket.SOCK_DGRAM)
    dns.bind(("203.0.113.53", 53))
    print("ready", flush=True)
    while True:
        query, client = dns.recvfrom(512)
        dns.sendto(dns_answer(query), client)


main()
