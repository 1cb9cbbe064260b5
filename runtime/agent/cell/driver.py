"""The Python driver: `python3 - SOCKET MARKER`. base/cell_protocol.h has its frames.

It leaves two processes. The relay listens, reads the interpreter's descriptors 1 and 2, and
interrupts it. The interpreter runs the cells. Imports are few and late, since each costs start-up.
"""

from __future__ import annotations

import _ast
import _signal
import _socket
import _thread
import builtins
import mmap
import os
import select
import sys
import time

TYPE_CHECKING = False  # importing `typing` would double the start-up
if TYPE_CHECKING:
    from typing import Any, Callable

FRAME_LIMIT = 16 << 20
BACKLOG_LIMIT = 64 << 10  # of what is written between cells
VARIABLE_LIMIT = 200
PATIENCE = 3  # seconds; the runtime's own is shorter, so this is for when it has gone
TOP_LEVEL_AWAIT = 0x2000
COROUTINE = 0x80
FORMS = {
    "html": "text/html",
    "markdown": "text/markdown",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
    "pdf": "application/pdf",
    "latex": "text/latex",
    "json": "application/json",
    "javascript": "application/javascript",
}
BINARY = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


def frame(kind: bytes, data: bytes | str = b"") -> bytes:
    if isinstance(data, str):
        data = data.encode(errors="backslashreplace")
    data = data[:FRAME_LIMIT]
    return kind + len(data).to_bytes(4, "little") + data


def frame_end(data: bytearray) -> int:
    """Where the first frame ends, or 0 if it is not whole."""
    end = 5 + int.from_bytes(data[1:5], "little")
    return end if end <= len(data) else 0


def read_frame(socket: _socket.socket) -> bytearray | None:
    data = bytearray()
    while not frame_end(data):
        try:
            more = socket.recv(1 << 16)
        except OSError:
            return None
        if not more:
            return None
        data += more
    return data


class Relay:
    def __init__(self, listener: Any, control: _socket.socket,
                 streams: dict[int, bytes], interpreter: int, restarted: bool) -> None:
        self.listener, self.control, self.streams = listener, control, streams
        self.interpreter = interpreter
        self.greeting = frame(b"L") if restarted else b""
        self.backlog = dict.fromkeys(streams.values(), b"")
        self.received = bytearray()
        self.space = mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE)
        self.client: _socket.socket | None = None
        self.begun = self.hung_up = False
        self.kill_at = 0.0
        self.poll = select.poll()
        for fd in (listener.fileno(), control.fileno(), *streams):
            self.poll.register(fd, select.POLLIN)

    def send(self, data: bytes) -> None:
        if self.client and data:
            try:
                self.client.sendall(data)
            except OSError:
                pass

    def drain(self) -> bytes:
        """One read takes all that a pipe holds."""
        frames = b""
        for fd, kind in list(self.streams.items()):
            try:
                data = self.space[: os.readv(fd, [self.space])]
            except BlockingIOError:
                continue
            if not data:
                self.poll.unregister(fd)
                del self.streams[fd]
            elif self.client:
                frames += frame(kind, data)
            else:
                self.backlog[kind] = (self.backlog[kind] + data)[-BACKLOG_LIMIT:]
        return frames

    def accept(self) -> None:
        client = _socket.socket(fileno=self.listener._accept()[0])
        request = read_frame(client)
        if not request or select.select([client], [], [], 0)[0]:  # it gave up while it waited
            client.close()
            return
        self.control.sendall(request)
        self.client, self.begun, self.hung_up, self.kill_at = client, False, False, 0
        self.poll.unregister(self.listener)
        self.poll.register(client, select.POLLIN)
        self.send(self.greeting + b"".join(frame(*old) for old in self.backlog.items() if old[1]))
        self.greeting, self.backlog = b"", dict.fromkeys(self.backlog, b"")

    def finish(self, client: _socket.socket) -> None:
        if not self.hung_up:
            self.poll.unregister(client)
        client.close()
        self.client, self.kill_at = None, 0
        self.poll.register(self.listener, select.POLLIN)

    def forward(self) -> None:
        try:
            data = self.control.recv(1 << 16)
        except OSError:
            data = b""
        if not data:
            self.end()
        self.received += data
        frames = b""
        while frame_end(self.received):
            end = frame_end(self.received)
            whole = bytes(self.received[:end])
            del self.received[:end]
            kind = whole[:1]
            self.begun |= kind == b"B"
            # What the cell wrote comes before each object, and before its end.
            frames += self.drain() + whole if kind in b"VDZ" else whole
            if kind == b"Z" and self.client:
                self.send(frames)
                self.finish(self.client)
        self.send(frames)

    def end(self) -> None:
        # An interpreter that has closed its socket and lives on is of no more use.
        os.kill(self.interpreter, _signal.SIGKILL)
        status = os.waitpid(self.interpreter, 0)[1]
        self.send(self.drain() + frame(b"Q", bytes([status >> 8 & 255, status & 127])))
        os.killpg(0, _signal.SIGKILL)

    def run(self) -> None:
        while True:
            ready = dict(self.poll.poll(100 if self.kill_at else None))
            if self.client and self.client.fileno() in ready:
                self.hung_up = True
                self.poll.unregister(self.client)
            if not ready.keys().isdisjoint(self.streams):
                self.send(self.drain())
            if self.control.fileno() in ready:
                self.forward()
            if self.listener.fileno() in ready:
                self.accept()
            if self.client and self.hung_up and self.begun and not self.kill_at:
                os.killpg(0, _signal.SIGINT)
                self.kill_at = time.monotonic() + PATIENCE
            if self.kill_at and time.monotonic() > self.kill_at:
                self.end()


class PyplotFinder:
    """Makes `pyplot.show` the cell's, if the code ever imports pyplot."""

    def __init__(self, show: Callable[[], None]) -> None:
        self.show = show

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> Any:
        if fullname != "matplotlib.pyplot":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(fullname, path)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                module.show = lambda *_, **__: self.show()

            spec.loader.exec_module = execute_and_patch
        return spec


def shell(command: str) -> None:
    sys.stdout.flush()
    if os.system(command) & 127 == _signal.SIGINT:  # which `system` keeps from its caller
        raise KeyboardInterrupt


def magic(line: str) -> None:
    name, _, rest = line.partition(" ")
    if name == "pip":
        import importlib
        import shlex
        import site

        shell(f"{shlex.quote(sys.executable)} -m pip {rest}")
        if site.ENABLE_USER_SITE and os.path.isdir(site.getusersitepackages()):
            site.addsitedir(site.getusersitepackages())
        importlib.invalidate_caches()
    elif name == "cd":
        os.chdir(os.path.expanduser(rest.strip() or "~"))
    elif name != "matplotlib":
        raise SyntaxError(f"%{name} is not supported: cells have !command, %pip and %cd")


def parse(code: str, name: str) -> Any:
    """Only a line that Python refuses is taken for !command or %magic, so strings stay whole."""
    while True:
        try:
            return compile(code, name, "exec", _ast.PyCF_ONLY_AST | TOP_LEVEL_AWAIT, True)
        except SyntaxError as error:
            lines, at = code.split("\n"), (error.lineno or 0) - 1
            line = lines[at].lstrip() if 0 <= at < len(lines) else ""
            # As in IPython, since a cell is often a string in another program's indented source.
            if isinstance(error, IndentationError):
                from textwrap import dedent

                if dedent(code) != code:
                    code = dedent(code)
                    continue
            if not line.startswith(("!", "%")):
                raise
            function = "__shell__" if line[0] == "!" else "__magic__"
            lines[at] = f"{lines[at][: -len(line)]}{function}({line[1:].rstrip()!r})"
            code = "\n".join(lines)


def forms_of(value: object) -> dict[str, object]:
    forms: dict[str, object] = {}
    if isinstance(value, type):
        return forms
    for name, mime_type in (*FORMS.items(), ("mimebundle", None)):
        # On the class, since some objects claim to have every attribute.
        if not hasattr(type(value), f"_repr_{name}_"):
            continue
        try:
            method = getattr(value, f"_repr_{name}_")
            data = method() if mime_type else method(include=None, exclude=None)
            data = data[0] if isinstance(data, tuple) else data
            forms.update({mime_type: data} if mime_type else data or {})
        except NotImplementedError:
            pass
        except Exception as error:
            print(f"_repr_{name}_ failed: {error!r}", file=sys.stderr)
    return forms


def form_frame(mime_type: str, data: object) -> bytes:
    if mime_type in BINARY and isinstance(data, str):
        import binascii

        data = binascii.a2b_base64(data)
    elif not isinstance(data, (str, bytes)):
        import json

        data = json.dumps(data, default=str)
    if isinstance(data, str):
        data = data.encode(errors="backslashreplace")
    whole = f"{mime_type}\n".encode() + data
    if len(whole) > FRAME_LIMIT:
        print(f"an output of type {mime_type} was dropped: it is over 16MiB", file=sys.stderr)
        return b""
    return frame(b"P" if mime_type in BINARY else b"T", whole)


class Interpreter:
    def __init__(self, control: _socket.socket) -> None:
        self.control = control
        self.lock = _thread.RLock()  # type: ignore[attr-defined]
        self.interruptible = self.interrupted = self.seeded = False
        self.sandbox = b""
        self.count = 0
        self.loop: Any = None
        self.main_thread = _thread.get_ident()
        self.driver = sys.modules["__main__"]  # older Pythons clear a module that nothing holds
        sys.modules["__main__"] = module = type(sys)("__main__")
        self.variables = vars(module)
        sys.argv[:] = [""]
        sys.meta_path.insert(0, PyplotFinder(lambda: self.show_figures(close=True)))
        os.environ.setdefault("MPLBACKEND", "Agg")
        os.register_at_fork(after_in_child=control.close)
        vars(builtins).update(display=self.display, __shell__=shell, __magic__=magic)

    def on_interrupt(self, *_: object) -> None:
        self.interrupted = not self.interruptible
        if self.interruptible:
            raise KeyboardInterrupt

    def send(self, frames: bytes) -> None:
        """An interrupt waits, since it would tear a frame."""
        guarded = self.interruptible and _thread.get_ident() == self.main_thread
        for stream in sys.stdout, sys.stderr:
            try:
                stream.flush()
            except Exception:
                pass
        with self.lock:
            if guarded:
                self.interruptible = False
            if self.control.fileno() >= 0:
                self.control.sendall(frames)
        if guarded:
            self.allow_interrupt()

    def allow_interrupt(self) -> None:
        self.interruptible = True
        if self.interrupted:
            self.on_interrupt()

    def show(self, kind: bytes, value: object) -> None:
        forms = forms_of(value)
        figures = sys.modules.get("matplotlib.figure")
        if figures and isinstance(value, figures.Figure):
            import io

            picture = io.BytesIO()
            value.savefig(picture, format="png", bbox_inches="tight")
            value.stale, value._cell_shown = False, True
            forms = {"image/png": picture.getvalue()}
        text = forms.pop("text/plain", None)
        self.send(frame(kind, text if isinstance(text, str) else repr(value))
                  + b"".join(form_frame(*form) for form in forms.items() if form[1] is not None)
                  + frame(b"S"))

    def display(self, *values: object, **_: object) -> None:
        for value in values:
            self.show(b"D", value)

    def show_figures(self, close: bool = False) -> None:
        """Those that are new or changed. They stay open for later cells, unless `close`."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        for manager in helpers.Gcf.get_all_fig_managers() if helpers else ():
            figure = manager.canvas.figure
            if close or figure.stale or not hasattr(figure, "_cell_shown"):
                try:
                    self.show(b"D", figure)
                finally:  # a figure that cannot be drawn fails one cell, and not each later one
                    figure.stale, figure._cell_shown = False, True
        if helpers and close:
            helpers.Gcf.destroy_all()

    def reseed(self, sandbox: bytes, code: str) -> None:
        """Forks of one snapshot would otherwise all draw the same numbers."""
        if self.sandbox and sandbox != self.sandbox:
            if "ssl" in sys.modules:
                sys.modules["ssl"].RAND_add(os.urandom(32), 32)
            for name in () if self.seeded else ("random", "numpy.random", "torch"):
                if name in sys.modules:
                    sys.modules[name].seed()
        self.sandbox = sandbox
        if "seed" in code or "state(" in code:
            import re

            self.seeded |= bool(re.search(r"(seed\w*|set_?state)\(\s*[^)\s]", code))

    def evaluate(self, tree: Any, name: str, mode: str) -> object:
        code = compile(tree, name, mode, TOP_LEVEL_AWAIT, True)
        value = eval(code, self.variables)
        if not code.co_flags & COROUTINE:
            return value
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()

    def execute(self, code: str, name: str) -> None:
        tree = parse(code, name)
        last: Any = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
        if tree.body:
            self.evaluate(tree, name, "exec")
        value = self.evaluate(_ast.Expression(last.value), name, "eval") if last else None
        if value is not None and not code.rstrip().endswith(";"):
            vars(builtins)["_"] = value
            self.show(b"V", value)
        self.show_figures()

    def describe_error(self, error: BaseException) -> bytes:
        import traceback

        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [call for call in report.stack if call.filename != "<stdin>"]
        try:
            message = str(error)
        except Exception:
            message = ""
        return (frame(b"N", type(error).__name__) + frame(b"M", message)
                + frame(b"K", "".join(report.format())))

    def describe_variables(self) -> bytes:
        names = [name for name in list(self.variables) if str(name)[:1] != "_"][-VARIABLE_LIMIT:]
        return frame(b"W", "".join(f"{name}\t{type(self.variables.get(name)).__name__}\n"
                                   for name in names))

    def run_cell(self, code: str) -> bytes:
        self.count += 1
        name, report, exit_code = f"<cell {self.count}>", b"", 0
        source = (len(code), None, code.splitlines(True), name)
        # Later tracebacks need the source only of cells that define code.
        if "def " in code or "class " in code or "lambda" in code:
            import linecache

            linecache.cache[name] = source
        try:
            try:
                self.allow_interrupt()
                self.execute(code, name)
            finally:
                self.interruptible = False
        except BaseException as error:
            import linecache

            self.interruptible = False
            kept = name in linecache.cache
            linecache.cache[name] = source
            report, exit_code = self.describe_error(error), 1
            if not kept:
                del linecache.cache[name]
            if isinstance(error, SystemExit) and isinstance(error.code, (int, type(None))):
                exit_code = (error.code or 0) & 255
        if self.control.fileno() < 0:  # the code has forked, and this is the child
            self.send(b"")
            os._exit(exit_code)
        return report + self.describe_variables() + frame(b"Z", bytes([exit_code]))

    def run(self) -> None:
        while True:
            request = read_frame(self.control)
            if not request:
                return
            sandbox, *variables, code = bytes(request[5:]).split(b"\0")
            given = dict(os.fsdecode(variable).split("=", 1) for variable in variables)
            before = {name: os.environ.get(name) for name in given}
            os.environ.update(given)
            source = code.decode("utf-8").lstrip("\ufeff")
            self.reseed(sandbox, source)
            _signal.signal(_signal.SIGINT, self.on_interrupt)
            self.interrupted = False
            self.control.sendall(frame(b"B"))
            ending = self.run_cell(source)
            for name, value in before.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})
            self.send(ending)


def listen(path: str) -> _socket.socket | None:
    """None if another driver does already."""
    listener = _socket.socket(_socket.AF_UNIX)
    if os.path.lexists(path):
        probe = _socket.socket(_socket.AF_UNIX)
        if probe.connect_ex(path) == 0:
            return None
        probe.close()
        os.unlink(path)
    usual = os.umask(0o177)
    try:
        listener.bind(path)
    except OSError as error:
        if os.path.lexists(path):
            return None
        sys.exit(f"cannot make {path}: {error.strerror}")
    os.umask(usual)
    listener.listen(128)
    return listener


def serve(path: str, marker: str, ready: int) -> None:
    os.setsid()
    restarted = os.path.lexists(path) or os.path.lexists(marker)
    listener = listen(path)
    if not listener:
        os.write(ready, b"1")
        return
    if os.access(os.path.dirname(marker), os.W_OK) and not os.path.lexists(marker):
        os.close(os.open(marker, os.O_CREAT, 0o600))
    _signal.signal(_signal.SIGINT, lambda *_: None)
    control, its_end = _socket.socketpair()
    out, err = os.pipe(), os.pipe()
    interpreter = os.fork()
    null = os.open(os.devnull, os.O_RDWR)
    for fd, file in enumerate((null, null, null) if interpreter else (null, out[1], err[1])):
        os.dup2(file, fd)
    if interpreter:
        os.write(ready, b"1")
    for fd in (null, ready, out[1], err[1]):
        os.close(fd)
    if interpreter:
        its_end.close()
        os.set_blocking(out[0], False)
        os.set_blocking(err[0], False)
        Relay(listener, control, {out[0]: b"O", err[0]: b"E"}, interpreter, restarted).run()
    for fd in (listener.detach(), control.detach(), out[0], err[0]):
        os.close(fd)
    import faulthandler

    faulthandler.enable()
    sys.stdin = sys.__stdin__ = open(0, closefd=False)
    sys.stdout = sys.__stdout__ = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)
    sys.stderr = sys.__stderr__ = open(2, "w", 1, "utf-8", "backslashreplace", closefd=False)
    Interpreter(its_end).run()


def main() -> None:
    ready, its_end = os.pipe()
    if os.fork():
        os.close(its_end)
        os._exit(0 if os.read(ready, 1) else 1)
    os.close(ready)
    serve(sys.argv[1], sys.argv[2], its_end)


main()
