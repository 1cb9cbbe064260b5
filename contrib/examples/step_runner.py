"""Runs one step inside the sandbox, between loading and saving the conversation's variables.

Each step is a process of its own, so the deadline and the record are the step's, and one that is
killed leaves the variables as they were. Only the sandbox ever unpickles what is saved here.
"""

import ast
import importlib
import io
import pickle
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Optional

SAVED = Path(__file__).with_name("variables.pickle")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Session:
    variables: dict[str, Any]
    # Pickle keeps only the name of a function or class, so its source is kept and run again.
    sources: dict[str, str] = field(default_factory=dict)

    def load(self) -> None:
        saved = pickle.Unpickler(io.BytesIO(SAVED.read_bytes()))
        imported, modules, self.sources = saved.load()
        for name in imported:
            importlib.import_module(name)
        self.variables.update({name: sys.modules[module] for name, module in modules.items()})
        # A definition may need a value, such as its decorator, and a value may need its class.
        self.variables.update(saved.load())
        waiting = [name for name in self.sources if not self._define(name)]
        self.variables.update(saved.load())
        for name in waiting:
            if not self._define(name):
                _report_lost(name)

    def _define(self, name: str) -> bool:
        try:
            exec(self.sources[name], self.variables)
        except NameError:
            return False
        return True

    def execute(self, script: Path) -> None:
        statements = ast.parse(script.read_bytes(), str(script)).body
        for statement in statements:
            if statement is statements[-1] and isinstance(statement, ast.Expr):
                code = compile(ast.Interactive([statement]), script, "single")
            else:
                code = compile(ast.Module([statement], []), script, "exec")
            exec(code, self.variables)
            if isinstance(statement, DEFINITIONS):
                self.sources[statement.name] = ast.unparse(statement)

    def save(self) -> None:
        modules, sources, plain, dependent = {}, {}, {}, {}
        for name, value in self.variables.items():
            if name.startswith("__"):
                continue
            if isinstance(value, ModuleType):
                modules[name] = value.__name__
            elif name in self.sources and getattr(value, "__name__", None) == name:
                sources[name] = self.sources[name]
            elif (pickled := _pickled(value)) is None:
                if not getattr(value, "closed", False):
                    _report_lost(name)
            elif b"__main__" in pickled:
                dependent[name] = value
            else:
                plain[name] = value
        # `import os.path` binds only `os`.
        packages = tuple(module + "." for module in modules.values())
        imported = [*modules.values(), *(name for name in sys.modules if name.startswith(packages))]
        draft = SAVED.with_suffix(".draft")
        with draft.open("wb") as file:
            # One pickler for all, so that two names of one object stay so.
            pickler = pickle.Pickler(file)
            for part in (imported, modules, sources), plain, dependent:
                pickler.dump(part)
        draft.replace(SAVED)


def _pickled(value: object) -> Optional[bytes]:
    try:
        pickled = pickle.dumps(value)
        pickle.loads(pickled)
    except Exception:
        return None
    return pickled


def _report_lost(name: str) -> None:
    print(f"note: {name} cannot be kept between steps", file=sys.stderr)


def main(script: Path) -> int:
    sys.path[0] = ""
    sys.modules["__main__"] = module = ModuleType("__main__")
    session = Session(vars(module))
    try:
        if SAVED.exists():
            session.load()
    except Exception as error:
        print(f"note: some earlier variables are lost: {error!r}", file=sys.stderr)
    try:
        session.execute(script)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename == __file__:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    finally:
        session.save()
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
