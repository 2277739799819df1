"""Samples as a Markdown table and an SVG chart."""

from statistics import median

PEERS = ["Pydantic AI", "LangGraph", "OpenAI Agents SDK", "Agno"]
# figure: its label, its unit, and our target as a ratio to the best peer
MEASURES = {
    "cold": ("Process start to first answer", "s", 0.25),
    "loop10": ("Per model call, 10-step run", "ms", 0.42),
    "loop200": ("Per model call, 200-step run", "ms", 0.13),
    "stream": ("Per streamed chunk", "µs", 0.30),
    "concurrent": ("500 concurrent runs", "s", 0.36),
    "memory": ("Peak memory in those runs", "MB", 0.60),
    "node": ("Per trivial async graph node", "µs", 0.10),
    "stored": ("Per step stored in SQLite", "ms", 0.20),
}
TARGETS_WITH_AIOHTTP = {"loop10": 0.25, "loop200": 0.10, "stream": 0.15, "concurrent": 0.22}


def number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def spread(values):
    if min(values) == max(values):
        return number(values[0])
    return f"{number(median(values))} ({number(min(values))}–{number(max(values))})"


def comparisons(samples):
    for figure, (label, unit, target) in MEASURES.items():
        found = samples.get(figure, {})
        if peers := [name for name in PEERS if name in found]:
            best = min(peers, key=lambda name, found=found: median(found[name]))
            ratios = {name: median(values) / median(found[best]) for name, values in found.items()}
            ours = "Koog" if "Koog" in found else "Koog with SQLite"
            yield figure, label, unit, target, found, ours, best, ratios


def verdict(ratio, target):
    if ratio is None or target is None:
        return ""
    return f"{target:.2f}" + ("" if ratio <= target else ", missed")


def table(samples):
    rows = ["| Measure | Koog | Best peer | Ratio | Target | Floor | With aiohttp | Target |"]
    rows.append("|---" * 8 + "|")
    for figure, label, unit, target, found, ours, best, ratios in comparisons(samples):
        cells = [f"{label}, {unit}", spread(found[ours]), f"{spread(found[best])}, {best}"]
        cells += [f"**{ratios[ours]:.2f}**", verdict(ratios[ours], target)]
        cells += [f"{ratios[n]:.2f}" if n in ratios else "" for n in ("Floor", "Koog with aiohttp")]
        cells.append(verdict(ratios.get("Koog with aiohttp"), TARGETS_WITH_AIOHTTP.get(figure)))
        rows.append(f"| {' | '.join(cells)} |")
    rows.append("")
    for figure, found in samples.items():
        rows.append(f"- {figure}: " + "; ".join(f"{name} {spread(v)}" for name, v in found.items()))
    return "\n".join(rows)


def chart(samples):
    rows = list(comparisons(samples))
    height = 64 + 32 * len(rows)
    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" role="img" '
        'font-family="sans-serif" font-size="14" fill="#1c2430">',
        "<title>Koog's cost as a share of the best peer's</title>",
        f'<rect width="720" height="{height}" rx="8" fill="#fff"/>',
        '<text x="250" y="30" font-weight="bold">Koog as a share of the best peer (grey)</text>',
    ]
    for at, (_, label, _, _, _, ours, best, ratios) in enumerate(rows):
        y, width = 48 + 32 * at, 450 * min(ratios[ours], 1)
        shapes += [
            f'<text x="240" y="{y + 16}" text-anchor="end">{label}</text>',
            f'<rect x="250" y="{y}" width="450" height="22" fill="#e3e7ed"/>',
            f'<rect x="250" y="{y}" width="{width:.0f}" height="22" fill="#3558d4"/>',
            f'<text x="{256 + width:.0f}" y="{y + 16}">{ratios[ours]:.2f}</text>',
            f'<text x="694" y="{y + 16}" text-anchor="end" fill="#566070">{best}</text>',
        ]
    return "\n".join([*shapes, "</svg>\n"])
