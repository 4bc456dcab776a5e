"""Bar charts in SVG, a panel for each scenario."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from report import figure

WIDTH = 720
LABEL_WIDTH = 210
BAR_WIDTH = 420
ROW = 22
OURS = "#1f6feb"
THEIRS = "#9aa4af"


@dataclass(frozen=True)
class Panel:
    title: str
    bars: dict[str, float]


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(content)}</text>'


def draw_bar(y: int, label: str, value: float, longest: float, colour: str) -> list[str]:
    length = BAR_WIDTH * value / longest
    return [
        text(LABEL_WIDTH - 8, y, label, 'text-anchor="end"'),
        f'<rect x="{LABEL_WIDTH}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>',
        text(LABEL_WIDTH + length + 6, y, figure(value)),
    ]


def draw(panels: Sequence[Panel], ours: Collection[str], caption: str) -> str:
    shapes = []
    y = 6
    for panel in panels:
        y += ROW
        shapes.append(text(12, y, panel.title, 'font-weight="bold"'))
        for label, value in panel.bars.items():
            y += ROW
            colour = OURS if label in ours else THEIRS
            shapes += draw_bar(y, label, value, max(panel.bars.values()), colour)
        y += ROW // 2
    shapes.append(text(12, y + ROW, caption, 'font-size="11" fill="#57606a"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + ROW + 12}"'
            ' font-family="sans-serif" font-size="13" fill="#1f2328">',
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
