"""What the measures must reach, and what they aim for."""

from dataclasses import dataclass

from report import Result


@dataclass(frozen=True)
class Target:
    title: str
    must: float
    aim: float
    measure: str
    name: str  # of the samples, whose figure is their ratio if the result has a baseline

    def figure(self, results: dict[str, list[Result]]) -> float | None:
        for result in results.get(self.measure, []):
            if self.name in result.samples:
                return result.ratio(self.name) if result.baseline else result.median(self.name)
        return None

    def is_met_by(self, figure: float) -> bool:
        return figure >= self.must if self.aim > self.must else figure <= self.must


TARGETS = [
    Target("`try -- true`, against bubblewrap", 1.6, 1.2, "try", "agentsbx"),
    Target("The same with `allow`", 2.0, 1.3, "try", "agentsbx with `allow`"),
    Target("`run`, default policy, against crun", 0.44, 0.33, "run", "agentsbx"),
    Target("`run`, level `off`", 0.36, 0.28, "run", "agentsbx-off"),
    Target("`exec`, default policy", 0.45, 0.33, "execute", "agentsbx"),
    Target("Output with `redact=secrets,tokens`, against a direct pipe", 0.5, 0.8, "output",
           "and `redact=secrets,tokens`"),
    Target("A start among 1,000 sandboxes against 100, for `try`", 1.4, 1.1, "crowd-try", "many"),
    Target("Private memory of an idle sandbox, KiB", 400, 256, "idle", "private memory"),
    Target("Wake-ups of an idle sandbox, a minute", 1, 0, "idle", "wake-ups"),
]


def judge(results: dict[str, list[Result]]) -> tuple[str, bool]:
    """A table of the targets that were measured, and whether all of those were met."""
    lines = ["| Measure | Figure | Must | Aim | |", "|---|--:|--:|--:|---|"]
    all_met = True
    for target in TARGETS:
        figure = target.figure(results)
        if figure is None:
            continue
        met = target.is_met_by(figure)
        all_met &= met
        lines.append(f"| {target.title} | {figure:.3g} | {target.must:g} | {target.aim:g} "
                     f"| {'' if met else 'MISSED'} |")
    return "\n".join(lines) + "\n", all_met
