"""Runs one step inside the sandbox, in an interpreter that lives on from step to step.

The exec, which has the step's deadline and record, hands its streams to that interpreter and waits.
Before each step the interpreter forks a standby. If the exec or the interpreter is killed, the
standby ends the step's processes and takes over, with the variables as they were.
"""

import ast
import faulthandler
import os
import random
import select
import signal
import socket
import stat
import sys
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Optional, Sequence

ADDRESS = Path(__file__).with_name("interpreter.socket")
HAS_VARIABLES = Path(__file__).with_name("has-variables")
STREAMS = (0, 1, 2)
# Closed in every child, so that the standby reads an end of file when the interpreter dies.
INTERPRETER_ONLY: list[socket.socket] = []


def execute(script: Path, variables: dict[str, Any]) -> int:
    """Returns the exit code. A final expression is printed, as at the prompt."""
    try:
        body = ast.parse(script.read_bytes(), str(script)).body
        final = [body.pop()] if body and isinstance(body[-1], ast.Expr) else []
        exec(compile(ast.Module(body, []), script, "exec"), variables)
        exec(compile(ast.Interactive(final), script, "single"), variables)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) % 256
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename in (__file__, ast.__file__):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


def use_streams(streams: Sequence[int]) -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(Exception):
            stream.flush()
    for own, given in zip(STREAMS, streams):
        os.dup2(given, own)
        os.close(given)


def discard_streams() -> None:
    use_streams([os.open(os.devnull, os.O_RDWR) for _ in STREAMS])


def drop_connections(*kept: socket.socket) -> None:
    """While the standby held a pipe or socket, a step that closed it would cause no end of file."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {own.fileno() for own in kept}:
        with suppress(OSError):
            if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                os.dup2(null, descriptor, inheritable=os.get_inheritable(descriptor))
    os.close(null)


def stand_by(client: socket.socket, link: socket.socket, interpreter: int, group: int) -> None:
    """Exits when the step is over. Returns if it was killed, to be the interpreter from now on."""
    os.setpgid(0, 0)
    link.sendall(b"ready")
    watched = select.poll()
    watched.register(link, select.POLLIN)
    watched.register(client, select.POLLIN)
    if link.fileno() not in dict(watched.poll()):
        os.kill(interpreter, signal.SIGKILL)
    elif link.recv(16):
        os._exit(0)
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    while link.recv(16):  # until the interpreter has gone
        pass


def fork_standby(listener: socket.socket, client: socket.socket) -> Optional[socket.socket]:
    """Returns a link to the standby, or None in a standby that has taken over."""
    link, its_end = socket.socketpair()
    link.setblocking(True)
    its_end.setblocking(True)
    INTERPRETER_ONLY[:] = [link]
    interpreter = os.getpid()
    generator = random.getstate()  # Python seeds a child's afresh
    # By way of a child, so that the step cannot wait for the standby by mistake. That child's pid
    # also names the step's process group.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of fork() beside threads
        child = os.fork()
        group = child or os.getpid()
        if not child and os.fork():
            os._exit(0)
    if not child:
        drop_connections(listener, client, its_end)
        stand_by(client, its_end, interpreter, group)
        random.setstate(generator)
    its_end.close()
    if not child:
        return None
    link.recv(16)
    os.setpgid(group, group)
    os.setpgid(0, group)
    with suppress(ChildProcessError):
        os.waitpid(group, 0)
    return link


def serve_step(listener: socket.socket, client: socket.socket, variables: dict[str, Any]) -> None:
    script, streams, _, _ = socket.recv_fds(client, 4096, len(STREAMS))
    use_streams(streams)
    link = fork_standby(listener, client) if script else None
    own_pid = os.getpid()
    exit_code = execute(Path(os.fsdecode(script)), variables) if link else 0
    discard_streams()
    if not link:
        return
    if os.getpid() != own_pid:  # the step's code has forked
        os._exit(exit_code)
    # The step counts only once the standby has gone.
    with link, suppress(OSError):
        link.sendall(b"done")
        link.recv(16)
    with suppress(OSError):
        client.sendall(bytes([exit_code]))


def close_in_child() -> None:
    for link in INTERPRETER_ONLY:
        link.close()


def interpret(listener: socket.socket) -> None:
    discard_streams()
    faulthandler.enable()
    os.register_at_fork(after_in_child=close_in_child)
    sys.path[0] = ""
    sys.modules["__main__"] = module = ModuleType("__main__")
    while True:
        with listener.accept()[0] as client:
            client.setblocking(True)  # a step may have set a default timeout
            serve_step(listener, client, vars(module))
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)  # a child of the step's may hold it too


def start_interpreter() -> None:
    if HAS_VARIABLES.exists():
        print("note: the interpreter was killed, and its variables are lost", file=sys.stderr)
        HAS_VARIABLES.unlink()
    ADDRESS.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(ADDRESS))
        listener.listen()
        if os.fork() == 0:
            os.setsid()
            # A session's leader could not change its process group.
            if os.fork():
                os._exit(0)
            interpret(listener)
    os.wait()


def main(script: str) -> int:
    with socket.socket(socket.AF_UNIX) as interpreter:
        if interpreter.connect_ex(str(ADDRESS)) != 0:
            start_interpreter()
            interpreter.connect(str(ADDRESS))
        socket.send_fds(interpreter, [os.fsencode(script)], STREAMS)
        exit_code = interpreter.recv(1)
    if not exit_code:
        print("note: the interpreter died in this step, which is undone", file=sys.stderr)
        signal.raise_signal(signal.SIGKILL)
    HAS_VARIABLES.touch()
    return exit_code[0]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
