"""servers.py FOLDER SSH-COMMAND...: all of the tests' far side, in one process.

DNS answers from FOLDER/zone ("name address [seconds]" lines, read at each query; "*.name" covers
subdomains; an address may be TXT:TEXT, SRV:TARGET, or SERVFAIL) and logs to FOLDER/dns.log.
HTTP and HTTPS serve FOLDER/www and log to FOLDER/web.log, and their clients to peers.log.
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
A, TXT, AAAA, SRV = 1, 16, 28, 33
SERVER_FAILURE, NO_SUCH_NAME = 2, 3


def log(file: str, line: str) -> None:
    with open(FOLDER / file, "a") as opened:
        print(line, file=opened)


def counted(text: str) -> bytes:
    return bytes([len(text)]) + text.encode()


def record(value: str) -> tuple[int, bytes]:
    if value.startswith("TXT:"):
        return TXT, counted(value[4:])
    if value.startswith("SRV:"):
        labels = [*value[4:].split("."), ""]
        return SRV, struct.pack("!3H", 0, 0, 80) + b"".join(map(counted, labels))
    if ":" in value:
        return AAAA, socket.inet_pton(socket.AF_INET6, value)
    return A, socket.inet_aton(value)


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
    code = 0 if known else NO_SUCH_NAME
    records = []
    for _, value, *seconds in known:
        if value == "SERVFAIL":
            code = SERVER_FAILURE
        elif record(value)[0] == kind:
            data, life = record(value)[1], int(seconds[0]) if seconds else 0
            records.append(struct.pack("!HHHIH", 0xC00C, kind, 1, life, len(data)) + data)
    header = struct.pack("!5H", 0x8180 | code, 1, len(records), 0, 0)
    return query[:2] + header + query[12:at + 5] + b"".join(records)


class Web(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        log("web.log", f"{self.connection.getsockname()[0]} {self.headers['Host']} {self.path}")
        log("peers.log", self.client_address[0])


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


def source(peer: socket.socket) -> None:
    while True:
        peer.sendall(bytes(1 << 20))


def dns_over_tcp(peer: socket.socket) -> None:
    while size := peer.recv(2, socket.MSG_WAITALL):
        answer = dns_answer(peer.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL))
        peer.sendall(struct.pack("!H", len(answer)) + answer)


def dns_over_udp(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        answer = dns_answer(query)
        truncated = query[:2] + b"\x83\x80" + query[4:]
        server.sendto(answer if len(answer) <= 512 else truncated, client)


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
    handlers = {7: echo, 9: digest, 11: sink, 19: source, 22: ssh, 53: dns_over_tcp, 80: web,
                443: secure_web, 8080: web}
    for port, handler in handlers.items():
        listener = socket.create_server(
            ("::", port), family=socket.AF_INET6, dualstack_ipv6=True, backlog=1024)
        threading.Thread(target=accept, args=(listener, handler)).start()
    for family, _, _, _, address in (socket.getaddrinfo(host, 53, type=socket.SOCK_DGRAM)[0]
                                     for host in ("203.0.113.53", "fe80::53%far")):
        server = socket.socket(family, socket.SOCK_DGRAM)
        server.bind(address)
        threading.Thread(target=dns_over_udp, args=(server,)).start()
    print("ready", flush=True)
    threading.Event().wait()


main()
