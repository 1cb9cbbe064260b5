"""The results as Markdown and as a chart."""

import statistics
from dataclasses import dataclass
from html import escape

from measures import Samples

SCALES = {"ms": 1000.0}


@dataclass(frozen=True)
class Result:
    title: str
    unit: str
    samples: Samples
    baseline: str = ""

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name]) * SCALES.get(self.unit, 1.0)

    def ratio(self, name: str) -> float:
        return self.median(name) / self.median(self.baseline)

    def p99(self, name: str) -> float:
        ordered = sorted(self.samples[name])
        return ordered[round(0.99 * (len(ordered) - 1))] * SCALES.get(self.unit, 1.0)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def table(result: Result) -> str:
    lines = [f"| {result.title} | Median ({result.unit}) | p99 | Ratio | Samples |",
             "|---|--:|--:|--:|--:|"]
    for name, samples in result.samples.items():
        median = result.median(name)
        ratio = f"{result.ratio(name):.2f}" if result.baseline else ""
        p99 = figure(result.p99(name)) if result.unit == "ms" else ""
        lines.append(f"| {name} | {figure(median)} | {p99} | {ratio} | {len(samples)} |")
    return "\n".join(lines) + "\n"


def label(markdown: str) -> str:
    return escape(markdown.replace("`", ""))


def chart(results: list[Result]) -> str:
    """A group of bars for each result, all on one scale."""
    left, width, row = 170, 440, 22
    longest = max(result.median(name) for result in results for name in result.samples)
    shapes, y = [], 0
    for result in results:
        y += row + 8
        title = label(result.title)
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{title}</text>')
        for name in result.samples:
            y += row
            length = width * result.median(name) / longest
            colour = "#1f6feb" if name.startswith("agentsbx") else "#afb8c1"
            shapes += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{label(name)}</text>',
                f'<rect x="{left}" y="{y - 13}" width="{length:.0f}" height="16" fill="{colour}"/>',
                f'<text x="{left + length + 6:.0f}" y="{y}">'
                f"{figure(result.median(name))} {result.unit}</text>"]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 80}" height="{y + 16}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
