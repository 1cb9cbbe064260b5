"""client.py VERB ARGUMENT...: what curl cannot do. Runs inside a sandbox, against api.py."""

import codecs
import hashlib
import http.client
import os
import random
import re
import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

CONTEXT = ssl.create_default_context()
BEARER = {"Authorization": f"Bearer {os.environ['API_KEY']}"}
HEAD = f"Host: api.test\r\nAuthorization: {BEARER['Authorization']}\r\n"


def dial(host="api.test"):
    return CONTEXT.wrap_socket(socket.create_connection((host, 443)), server_hostname=host)


def connection():
    return http.client.HTTPSConnection("api.test", context=CONTEXT)


def raw(*requests):
    """Each on a connection of its own, with | for CRLF and @ for the usual headers. Prints the
    statuses that come before the connection closes."""
    for request in requests:
        with dial() as peer:
            text = codecs.decode(request, "unicode_escape").replace("|", "\r\n").replace("@", HEAD)
            peer.sendall(text.encode("latin-1"))
            print(*re.findall(r"HTTP/1.1 (\d+) ", peer.makefile(encoding="latin-1").read()))


def stream():
    events = connection()
    events.request("GET", "/stream", headers=BEARER)
    response = events.getresponse()
    while piece := response.read1():
        print(repr(piece.decode()))
        other = connection()
        other.request("GET", "/release")
        other.getresponse()


def mirror_once(seed, size):
    """Sends and receives at once, so that neither side can wait for the other's end."""
    data = random.Random(seed).randbytes(size)
    with dial() as peer:
        peer.sendall(f"POST /mirror HTTP/1.1\r\n{HEAD}Content-Length: {size}\r\n\r\n".encode())
        response = http.client.HTTPResponse(peer)
        response.begin()
        digest, received = hashlib.sha256(), 0
        for sent in range(0, size, 1 << 16):
            peer.sendall(data[sent:sent + (1 << 16)])
            while received < sent:
                piece = response.read1()
                digest.update(piece)
                received += len(piece)
        digest.update(response.read())
    return digest.digest() == hashlib.sha256(data).digest()


def mirror(count, size):
    with ThreadPoolExecutor(int(count)) as pool:
        print(sum(pool.map(mirror_once, range(int(count)), [int(size)] * int(count))), "intact")


def websocket():
    import websocket as library

    peer = library.create_connection("wss://api.test/socket", sslopt={"context": CONTEXT}, header={
        **BEARER, "Sec-WebSocket-Extensions": "permessage-deflate"})
    print(peer.recv())
    for message in "hello", "ends like the key: sk-test", os.environ["API_KEY"], "x" * 300000:
        peer.send(message)
        print(peer.recv() == message)


def hold():
    """Says how an open connection ends."""
    peer = connection()
    peer.request("GET", "/auth", headers=BEARER)
    print(peer.getresponse().read().decode(), end="", flush=True)
    try:
        peer.sock.recv(1)
    except OSError:
        pass
    print("ended", flush=True)
    threading.Event().wait()


def write_and_exit(size):
    peer = dial()
    peer.sendall(f"POST /keep HTTP/1.1\r\n{HEAD}Content-Length: {size}\r\n\r\n".encode())
    peer.sendall(bytes(int(size)))
    os._exit(0)


def issuer(host):
    # As Python does by default from 3.13 on.
    if host == "api.test":
        CONTEXT.verify_flags |= ssl.VERIFY_X509_STRICT
    with dial(host) as peer:
        print(peer.getpeercert()["issuer"][0][0][1].rstrip(" 0123456789abcdef"))


globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
