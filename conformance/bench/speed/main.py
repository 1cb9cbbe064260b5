"""agentsbx beside other runtimes and sandboxes. `make bench` runs this in a test bed."""

import argparse
import ctypes
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import bed
import engine
import measures
import rivals
import targets
from bed import Config, Runtime
from report import Result, chart, table

PR_SET_CHILD_SUBREAPER = 36
OUTPUT = bed.BUILD / "bench"


@dataclass
class Bench:
    quick: bool
    records: Path
    ours: list[Runtime]  # the last is this build, with the default policy
    peers: list[Runtime]
    rivals: Path | None
    config: Config

    def scaled(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    def compare(self, sample: Callable[[Runtime], float], blocks: int, size: int,
                extra: dict[str, measures.Sampler] | None = None) -> measures.Samples:
        samplers = {each.name: partial(sample, each) for each in self.ours + self.peers}
        return measures.alternate({**samplers, **(extra or {})}, self.scaled(blocks, 1),
                                  self.scaled(size, 2))

    def in_empty_folder(self, commands: dict[str, list[str]], blocks: int,
                        size: int) -> measures.Samples:
        samplers: dict[str, measures.Sampler] = {
            name: partial(measures.timed, argv) for name, argv in commands.items()}
        with tempfile.TemporaryDirectory(dir=self.records.parent) as folder, chdir(folder):
            return measures.alternate(samplers, self.scaled(blocks, 1), self.scaled(size, 2))

    def bundle(self, *load_arguments: str) -> str:
        return bed.make_bundle(self.config, *load_arguments)


def docker(bench: Bench) -> Iterator[Result]:
    samples = bench.compare(lambda each: measures.timed(engine.run_command(each.name)), 4, 5)
    yield Result("`docker run --rm`", "ms", samples, "crun")


def run(bench: Bench) -> Iterator[Result]:
    sample = partial(measures.run, bundle=bench.bundle("true"))
    extra = {"bubblewrap": measures.bubblewrap} if Path("/usr/bin/bwrap").exists() else {}
    yield Result("`run` of `true`", "ms", bench.compare(sample, 10, 20, {**extra}), "crun")


def lifecycle(bench: Bench) -> Iterator[Result]:
    sample = partial(measures.lifecycle, bundle=bench.bundle("true"))
    yield Result("`create`, `start`, `delete`", "ms", bench.compare(sample, 5, 20), "crun")


def execute(bench: Bench) -> Iterator[Result]:
    starter = measures.idle_run(bench.bundle("idle"))
    with ExitStack() as stack:
        names = {each: stack.enter_context(measures.sandboxes(each, starter, 1))[0]
                 for each in bench.ours + bench.peers}
        samples = bench.compare(lambda each: measures.execute(each, names[each]), 10, 20)
    yield Result("`exec` of `true`", "ms", samples, "crun")


def attempt(bench: Bench) -> Iterator[Result]:
    commands = {"bubblewrap": rivals.bubblewrap_with_view_of(bench.ours[-1])}
    for each in bench.ours[1::2]:
        commands[each.name] = each.command("try", "--", "true")
        commands[f"{each.name} with `allow`"] = each.command("--set", "allow=example.test",
                                                             "try", "--", "true")
    commands["agentsbx, `disk=1g`"] = bench.ours[-1].command("--set", "disk=1g",
                                                             "try", "--", "true")
    yield Result("`try -- true`", "ms", bench.in_empty_folder(commands, 10, 20), "bubblewrap")


def agents(bench: Bench) -> Iterator[Result]:
    if not bench.rivals:
        raise SystemExit("this measure needs --rivals: use `make bench`")
    commands = {"agentsbx": bench.ours[-1].command("try", "--workspace", ".", "--", "true"),
                **rivals.of_agents(bench.rivals)}
    yield Result("`true` in a workspace", "ms", bench.in_empty_folder(commands, 5, 10), "agentsbx")


def first(bench: Bench) -> Iterator[Result]:
    sample = partial(measures.first_run, bundle=bench.bundle("true"))
    yield Result("First `run`, nothing cached", "ms", bench.compare(sample, 5, 10), "crun")


def output(bench: Bench) -> Iterator[Result]:
    size = bench.scaled(1024, 8)
    bundle = bench.bundle("emit", str(size))

    def through(*flags: str) -> float:
        runtime = bed.agentsbx("", bench.records, "--set", "output=none", *flags)
        return measures.rate(runtime.command("run", "--bundle", bundle, bed.new_id()), size)

    samplers: dict[str, measures.Sampler] = {
        "direct pipe": partial(measures.rate, [bed.LOAD, "emit", str(size)], size),
        "`output=none`": through,
        "and `redact=secrets,tokens`": partial(through, "--set", "redact=secrets,tokens")}
    yield Result(f"{size:,} MiB of output", "MiB/s",
                 measures.alternate(samplers, bench.scaled(9, 1), 1), "direct pipe")


def syscalls(bench: Bench) -> Iterator[Result]:
    bundle = bench.bundle("syscalls", str(bench.scaled(100_000, 1000)))
    samplers: dict[str, measures.Sampler] = {
        each.name: partial(measures.self_timed, each, bundle) for each in bench.ours + bench.peers}
    yield Result("System calls", "ms", measures.alternate(samplers, bench.scaled(21, 1), 1), "crun")


def growth(bench: Bench) -> Iterator[Result]:
    def sampler(times: int) -> measures.Sampler:
        allow = ",".join(f"host{number}.test" for number in range(10 * times))
        runtime = bed.agentsbx("", bench.records, "--set", f"allow={allow}")
        return partial(measures.run, runtime,
                       bed.make_bundle(bed.enlarged(bench.config, times), "true"))

    samplers = {"usual": sampler(1), "ten times": sampler(10)}
    yield Result("`run` by the size of its config", "ms",
                 measures.alternate(samplers, bench.scaled(5, 1), bench.scaled(10, 2)), "usual")


def idle(bench: Bench) -> Iterator[Result]:
    count = bench.scaled(100, 2)
    with measures.sandboxes(bench.ours[-1], measures.idle_run(bench.bundle("idle")), count):
        yield Result("An idle sandbox", "a minute",
                     {"wake-ups": [measures.wakeups_a_minute(bench.scaled(60, 1))]})
        yield Result("Supervisor and keeper, idle", "KiB",
                     {"private memory": [measures.private_kibibytes(count)]})


def crowds(bench: Bench, starter: list[str]) -> Iterator[str]:
    """Yields once among 100 live sandboxes, and once among 1,000."""
    few, many = bench.scaled(100, 2), bench.scaled(1000, 4)
    with measures.sandboxes(bench.ours[-1], starter, few):
        yield "few"
        with measures.sandboxes(bench.ours[-1], starter, many - few):
            yield "many"


def crowd(bench: Bench) -> Iterator[Result]:
    ours, crun = bench.ours[-1], bench.peers[0]
    starter, brief = measures.idle_run(bench.bundle("idle")), bench.bundle("true")
    starts: measures.Samples = {}
    runs: dict[Runtime, measures.Samples] = {ours: {}, crun: {}}
    for label in crowds(bench, starter):
        starts[label] = measures.starts(ours, starter, bench.scaled(40, 2))
        for runtime, samples in runs.items():
            samples |= measures.alternate({label: partial(measures.run, runtime, brief)}, 1,
                                          bench.scaled(100, 2))
    yield Result("`run --detach` among other sandboxes", "ms", starts, "few")
    for runtime, samples in runs.items():
        yield Result(f"Whole runs in a row among them, {runtime.name}", "ms", samples, "few")


def crowd_try(bench: Bench) -> Iterator[Result]:
    with ExitStack() as stack:
        if not bench.quick:
            stack.enter_context(measures.no_new_loop_devices())
        starts = {label: measures.starts(bench.ours[-1], measures.IDLE_TRY, bench.scaled(40, 2))
                  for label in crowds(bench, measures.IDLE_TRY)}
    yield Result("`try --detach` among others of its kind", "ms", starts, "few")


MEASURES = {"run": run, "lifecycle": lifecycle, "execute": execute, "try": attempt,
            "agents": agents, "first": first, "output": output, "syscalls": syscalls,
            "growth": growth, "idle": idle, "crowd": crowd, "crowd-try": crowd_try,
            "docker": docker}
CHARTED = ("run", "lifecycle", "execute", "try")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="the folder with crun and runc, if not on the PATH")
    parser.add_argument("--rivals", type=Path, help="the folder that install-rivals prints")
    parser.add_argument("--before", type=lambda path: Path(path).absolute(), metavar="PATH",
                        help="another agentsbx binary, to measure beside this one")
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    parser.add_argument("--same-config", action="store_true",
                        help="use the config of the last run, for a machine without Docker")
    parser.add_argument("--no-targets", action="store_true", help="for an emulated machine")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    return parser.parse_args()


def describe_machine(runtimes: list[Runtime]) -> str:
    models = [line.split(":")[1].strip() for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]
    versions = [subprocess.check_output([each.program, "--version"], text=True).splitlines()[0]
                for each in runtimes]
    layout = "v2" if (bed.CGROUPS / "cgroup.controllers").exists() else "v1"
    return (f"{len(models)} x {' '.join(models[:1])}, Linux {platform.release()}, "
            f"cgroup {layout}; {', '.join(versions)}\n")


def find_peer(name: str, folder: str | None) -> Runtime:
    program = shutil.which(name, path=folder)
    if not program:
        raise SystemExit(f"{name} is missing: run contrib/setup packages bench")
    return Runtime(name, str(Path(program).absolute()))


def at_both_levels(name: str, program: str, records: Path) -> list[Runtime]:
    flags = ("--records", str(records))
    return [Runtime(f"{name}-off", program, (*flags, "--profile", "off"), name),
            Runtime(name, program, flags, name)]


def measure(arguments: argparse.Namespace, disk: Path) -> dict[str, list[Result]]:
    records = disk / "records"
    ours = at_both_levels("agentsbx", bed.AGENTSBX, records)
    if arguments.before:
        ours[:0] = at_both_levels("before", str(arguments.before), disk / "records-before")
    peers = [find_peer(name, arguments.peers) for name in ("crun", "runc")]
    bench = Bench(arguments.quick, records, ours, peers, arguments.rivals, {})
    results: dict[str, list[Result]] = {}

    def take(name: str) -> None:
        results[name] = list(MEASURES[name](bench))
        print(*map(table, results[name]), sep="\n", flush=True)

    print(describe_machine(ours[1::2] + peers))
    if not arguments.same_config:
        with engine.dockerd(ours + peers, disk / "docker"):
            (OUTPUT / "config.json").write_text(json.dumps(engine.capture_config()))
            if "docker" in arguments.only:
                take("docker")
    bench.config = json.loads((OUTPUT / "config.json").read_text())
    for name in arguments.only:
        if name != "docker":
            take(name)
    return results


def main() -> None:
    arguments = parse_arguments()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    OUTPUT.mkdir(exist_ok=True)
    bed.show_v1_alone()
    # State is on tmpfs and records on disk, as they are in use.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as disk:
        results = measure(arguments, Path(disk))
    charted = [result for name in CHARTED for result in results.get(name, [])]
    if charted:
        (OUTPUT / "latency.svg").write_text(chart(charted))
    if not arguments.no_targets:
        verdict, all_met = targets.judge(results)
        print(verdict)
        sys.exit(0 if all_met or arguments.quick else 1)


if __name__ == "__main__":
    main()
