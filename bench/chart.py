"""A dot chart on a logarithmic scale, as SVG."""

import math
from html import escape

COLOURS = ("#0b62d6", "#d9730d", "#2e8b57")
LEFT, WIDTH, TOP, PITCH = 170, 520, 64, 20


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return (
        f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'
    )


def dots(title: str, rows: dict[str, dict[str, float]]) -> str:
    """Each row maps the names of series to positive values."""
    powers = [math.log2(value) for row in rows.values() for value in row.values()]
    low, high = math.floor(min(*powers, 0)), math.ceil(max(*powers, 1))
    names = dict.fromkeys(name for row in rows.values() for name in row)
    colours = dict(zip(names, COLOURS, strict=False))
    bottom = TOP + PITCH * len(rows) - PITCH // 2

    def place(value: float) -> int:
        return round(LEFT + WIDTH * (math.log2(value) - low) / (high - low))

    parts = ['<rect width="100%" height="100%" fill="#fff"/>', _text(10, 20, title)]
    for k, (name, colour) in enumerate(colours.items()):
        parts.append(_text(LEFT + 120 * k, 42, f"● {name}", colour=colour))
    for tick in (2.0**power for power in range(low, high + 1)):
        stroke = "#555" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{place(tick)} {TOP - PITCH // 2}V{bottom}" stroke="{stroke}"/>')
        parts.append(_text(place(tick), bottom + 16, f"{tick:g}", "middle"))
    for k, (label, row) in enumerate(rows.items()):
        y, spots = TOP + PITCH * k, {name: place(value) for name, value in row.items()}
        parts.append(_text(LEFT - 12, y + 4, label, "end"))
        parts.append(f'<path d="M{min(spots.values())} {y}H{max(spots.values())}" stroke="#aaa"/>')
        parts += (
            f'<circle cx="{x}" cy="{y}" r="5" fill="{colours[n]}"/>' for n, x in spots.items()
        )
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 26}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, *parts, "</svg>\n"])
