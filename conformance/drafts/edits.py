"""edits.py edit SEED COUNT | list | list-files, in the current folder.

`edit` makes random edits. Which ones depends only on the seed and the tree, and not on the user's
rights. `list` prints the tree, and `list-files` as much of it as a git patch can carry.
"""

import errno
import hashlib
import os
import random
import shutil
import stat
import sys
from contextlib import contextmanager
from typing import Callable, Iterator

# Few, so that one name is often used again for another type.
NAMES = ["a", "a.b", "a-b", "b", "two words", "é", "line\nbreak", "-dash", '"\\\t', "\udcff"]
FILE_MODES = [0o644, 0o755, 0o600, 0o444, 0o500, 0o666]
FOLDER_MODES = [0o755, 0o700, 0o555, 0o777]


def mode_of(path: str) -> int:
    return os.lstat(path).st_mode


def walk(folder: str = ".") -> Iterator[str]:
    for name in sorted(os.listdir(folder)):
        yield (path := f"{folder}/{name}")
        if stat.S_ISDIR(mode_of(path)):
            yield from walk(path)


@contextmanager
def writable(path: str) -> Iterator[None]:
    mode = stat.S_IMODE(mode_of(path))
    if not mode & stat.S_IWUSR:
        os.chmod(path, mode | stat.S_IWUSR)
    yield
    if not mode & stat.S_IWUSR:
        os.chmod(path, mode)


def remove(path: str) -> None:
    if not stat.S_ISDIR(mode_of(path)):
        return os.unlink(path)
    os.chmod(path, 0o700)
    for name in os.listdir(path):
        remove(f"{path}/{name}")
    os.rmdir(path)


def move(source: str, target: str) -> None:
    mode = mode_of(source)
    if not stat.S_ISDIR(mode):
        return os.rename(source, target)
    os.chmod(source, 0o700)
    try:
        os.rename(source, target)
    except OSError as error:
        # As mv does, since an overlay cannot rename a folder of its lower layer.
        if error.errno != errno.EXDEV:
            raise
        shutil.copytree(source, target, symlinks=True)
        remove(source)
    os.chmod(target, stat.S_IMODE(mode))


def loops(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


class Editor(random.Random):
    def content(self) -> bytes:
        lines = b"".join(self.choices([b"one\n", b"two\r\n", b"\n", b"-- x\n", b"\xc3\xa9"], k=20))
        return self.choice([b"", b"same\n", b"diff\n", lines, lines, self.randbytes(70000)])

    def pick(self, is_kind: Callable[[int], bool]) -> str:
        return self.choice([path for path in walk() if is_kind(mode_of(path))] or [""])

    def place(self) -> str:
        return f"{self.choice(['.', *[self.pick(stat.S_ISDIR) or '.'] * 2])}/{self.choice(NAMES)}"

    def create(self) -> None:
        """In place of whatever has the name."""
        path, kind = self.place(), self.choice(["file", "file", "folder", "folder", "link"])
        with writable(os.path.dirname(path)):
            if os.path.lexists(path):
                remove(path)
            if kind == "folder":
                os.mkdir(path)
            elif kind == "link":
                os.symlink("/".join(self.choices(NAMES, k=self.randint(1, 2))), path)
            else:
                with open(path, "wb") as file:
                    file.write(self.content())

    def write(self) -> None:
        if path := self.pick(stat.S_ISREG):
            before = os.stat(path)
            with writable(path), open(path, self.choice(["wb", "ab", "r+b"])) as file:
                file.write(self.content())
            if self.random() < 0.3:
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def touch(self) -> None:
        if path := self.pick(stat.S_ISREG):
            os.utime(path)

    def chmod(self) -> None:
        if path := self.pick(lambda mode: not stat.S_ISLNK(mode)):
            os.chmod(path, self.choice(FOLDER_MODES if os.path.isdir(path) else FILE_MODES))

    def delete(self) -> None:
        if path := self.pick(bool):
            with writable(os.path.dirname(path)):
                remove(path)

    def rename(self) -> None:
        source, target = self.pick(bool), self.place()
        if not source or os.path.commonpath([source, target]) in (source[2:], target[2:]):
            return
        with writable(os.path.dirname(source)), writable(os.path.dirname(target)):
            if os.path.lexists(target) and any(stat.S_ISDIR(mode_of(p)) for p in (source, target)):
                remove(target)
            move(source, target)

    def edit(self, count: int) -> None:
        edits = [self.create, self.write, self.touch, self.chmod, self.delete, self.rename]
        for edit in self.choices(edits, weights=[8, 3, 1, 3, 1, 3], k=count):
            edit()
        # `git apply` cannot put a folder in place of a link that loops, even by a patch of its own.
        for path in [path for path in walk() if loops(path)]:
            with writable(os.path.dirname(path)):
                os.unlink(path)


def describe(path: str, for_git: bool) -> None:
    mode = mode_of(path)
    if stat.S_ISLNK(mode):
        print(ascii(path), "->", ascii(os.readlink(path)))
    elif stat.S_ISREG(mode):
        with open(path, "rb") as file:
            digest = hashlib.sha256(file.read()).hexdigest()[:12]
        print(ascii(path), oct(mode & stat.S_IXUSR if for_git else mode), digest)
    elif not for_git:
        print(ascii(path), oct(mode))


if __name__ == "__main__":
    os.umask(0o022)
    if sys.argv[1] == "edit":
        Editor(sys.argv[2]).edit(int(sys.argv[3]))
    else:
        for entry in walk():
            describe(entry, sys.argv[1] == "list-files")
