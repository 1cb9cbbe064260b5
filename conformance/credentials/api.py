"""api.py FOLDER: an API that wants the key in FOLDER/value, over HTTPS on 443 and 8443 and HTTP
on 80. It shows FOLDER/NAME.pem to a client that asks for NAME, and logs each request's head to
FOLDER/api.log. Each path's first word names a method of Api."""

import base64
import gzip
import hashlib
import http.server
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import urllib.parse
from pathlib import Path

FOLDER = Path(sys.argv[1])
RELEASE = threading.Semaphore(0)


class Api(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, format, *args):
        pass

    def parse_request(self):
        if super().parse_request():
            with open(FOLDER / "api.log", "a") as log:
                print(self.connection.getsockname()[1], self.requestline,
                      json.dumps(self.headers.items()), file=log)
            word, _, self.rest = self.path[1:].split("?")[0].partition("/")
            getattr(self, f"serve_{word}")()
        return False

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {**headers, "Content_Length": len(body)}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def begin_chunks(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def pieces(self):
        if self.headers["Transfer-Encoding"]:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size)
                self.rfile.readline()
            while self.rfile.readline().strip():
                pass
        left = int(self.headers["Content-Length"] or 0)
        while left and (piece := self.rfile.read1(min(left, 1 << 16))):
            left -= len(piece)
            yield piece

    def is_authorized(self):
        scheme, _, given = self.headers.get("Authorization", "").partition(" ")
        keys = base64.b64decode(given).decode().split(":") if scheme == "Basic" else [given]
        if (FOLDER / "value").read_text().strip() in [*keys, self.headers["X-Api-Key"]]:
            return True
        b"".join(self.pieces())
        self.answer(b"denied\n", 401, WWW_Authenticate='Basic realm="api"')
        return False

    def serve_auth(self):
        if self.is_authorized():
            self.answer(b"authorized\n")

    def serve_files(self):
        if self.is_authorized():
            self.do_GET()

    def serve_git(self):
        if not self.is_authorized():
            return
        variables = {"GIT_PROJECT_ROOT": str(FOLDER), "GIT_HTTP_EXPORT_ALL": "1",
                     "REMOTE_USER": "tests", "PATH_INFO": f"/{self.rest}",
                     "REQUEST_METHOD": self.command, "QUERY_STRING": self.path.partition("?")[2],
                     "CONTENT_TYPE": self.headers.get("Content-Type", "")}
        printed = subprocess.run(["git", "http-backend"], input=b"".join(self.pieces()), check=True,
                                 env={**os.environ, **variables}, stdout=subprocess.PIPE).stdout
        head, _, body = printed.partition(b"\r\n\r\n")
        self.answer(body, **dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def serve_redirect(self):
        self.answer(b"", 307, Location=urllib.parse.unquote(self.rest))

    def serve_echo(self):
        """Repeats the Authorization header, in the way that the rest of the path names."""
        text = self.headers["Authorization"]
        data = f"<{text}>\n".encode()
        if self.rest == "plain":
            self.answer(data, X_Echo=text)
        elif self.rest == "spellings":
            spelled = [urllib.parse.quote(text, safe=""), json.dumps(text).replace("/", "\\/")]
            spelled += [base64.b64encode(b"x" * count + data).decode() for count in range(3)]
            self.answer("\n".join([*spelled, ""]).encode())
        elif self.rest == "gzip" and "gzip" in self.headers.get("Accept-Encoding", ""):
            self.answer(gzip.compress(data), Content_Encoding="gzip")
        elif self.rest in ("bytes", "halves"):
            self.begin_chunks()
            step = 1 if self.rest == "bytes" else len(data) // 2
            for at in range(0, len(data), step):
                self.chunk(data[at:at + step])
            self.wfile.write(f"0\r\nX-Echo: {text}\r\n\r\n".encode())
        elif self.rest == "close":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + data)
            self.connection.unwrap()
        else:
            self.answer(data)

    def serve_stream(self):
        """Each piece waits until the client has seen the last and asked for /release."""
        self.begin_chunks()
        for piece in b"data: one\n\n", b"two", b"three s":
            self.chunk(piece)
            RELEASE.acquire()
        self.chunk(b"")

    def serve_release(self):
        RELEASE.release()
        self.answer(b"")

    def serve_digest(self):
        if self.is_authorized():
            digest = hashlib.sha256()
            for piece in self.pieces():
                digest.update(piece)
            self.answer(digest.hexdigest().encode() + b"\n")

    def serve_mirror(self):
        """Answers while the request still comes."""
        if self.is_authorized():
            self.begin_chunks()
            for piece in self.pieces():
                self.chunk(piece)
            self.chunk(b"")

    def serve_keep(self):
        body = b"".join(self.pieces())
        (FOLDER / "kept").write_text(f"kept {len(body)}")

    def serve_verbatim(self):
        self.wfile.write(urllib.parse.unquote_to_bytes(self.rest))
        self.close_connection = True

    def frame(self, kind, data):
        size = bytes([len(data)]) if len(data) < 126 else b"\x7f" + len(data).to_bytes(8, "big")
        self.wfile.write(bytes([0x80 | kind]) + size + data)

    def serve_socket(self):
        if not self.is_authorized():
            return
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                         b"Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
                         % base64.b64encode(hashlib.sha1(key.encode()).digest()))
        self.frame(1, self.headers["Authorization"].encode())
        while head := self.rfile.read(2):
            size = head[1] & 127
            if size >= 126:
                size = int.from_bytes(self.rfile.read(2 if size == 126 else 8), "big")
            mask = int.from_bytes((self.rfile.read(4) * (size // 4 + 1))[:size], "big")
            data = int.from_bytes(self.rfile.read(size), "big") ^ mask
            self.frame(head[0] & 15, data.to_bytes(size, "big"))
        self.close_connection = True


def context_for(name):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(FOLDER / f"{name}.pem", FOLDER / "api.key")
    return context


def choose_certificate(peer, name, _):
    if (FOLDER / f"{name}.pem").exists():
        peer.context = context_for(name)


def attend(peer, context):
    try:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with context.wrap_socket(peer, server_side=True) if context else peer as opened:
            Api(opened, opened.getpeername(), None, directory=str(FOLDER))
    except (OSError, ValueError) as error:
        print(error, flush=True)


def accept(listener, context):
    while True:
        threading.Thread(target=attend, args=(listener.accept()[0], context)).start()


def main():
    secure = context_for("api.test")
    secure.sni_callback = choose_certificate
    for port, context in (443, secure), (8443, secure), (80, None):
        listener = socket.create_server(("", port), backlog=1024)
        threading.Thread(target=accept, args=(listener, context)).start()
    print("ready", flush=True)
    threading.Event().wait()


main()
