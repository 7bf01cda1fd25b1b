"""An SVG picture with a title and a plot, which is the same bytes each time. Lengths are in pixels."""

from collections.abc import Sequence
from xml.etree import ElementTree

from parity.model.errors import one_line

BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#d9d9d9", "#222222"
WIDTH, TOP, FOOT = 720, 40, 46  # the plot lies between the top and the foot
Point = tuple[float, float]


class Drawing:
    def __init__(self, plot_height: int, title: str, width: int = WIDTH) -> None:
        self.bottom = TOP + plot_height
        size = {"width": str(width), "height": str(self.bottom + FOOT)}
        self._root = ElementTree.Element(
            "svg",
            {"font-family": "sans-serif", "font-size": "12", **size},
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width} {size['height']}",
        )
        self.add("rect", fill="white", **size)
        self.text((12, 18), title, font_size=14)

    def add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        named = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self._root, tag, named)

    def text(self, at: Point, words: str, anchor: str = "start", **style: str | float) -> None:
        """Centred on the point's height."""
        element = self.add("text", x=at[0], y=at[1], dy="0.35em", text_anchor=anchor, fill=INK, **style)
        element.text = one_line(words)

    def line(self, points: Sequence[Point], colour: str, **style: str | float) -> None:
        listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", points=listed, fill="none", stroke=colour, **style)

    def series(self, points: Sequence[Point], colour: str, dashes: str, radius: float = 2.5) -> None:
        self.line(points, colour, stroke_width=2, stroke_dasharray=dashes)
        for x, y in points:
            self.add("circle", cx=x, cy=y, r=radius, fill=colour)

    def key(self, at: Point, name: str, colour: str, dashes: str) -> None:
        self.line([at, (at[0] + 26, at[1])], colour, stroke_width=2, stroke_dasharray=dashes)
        self.text((at[0] + 32, at[1]), name)

    def axes(self, left: int, right: int, marks: dict[int, float], label: str) -> None:
        """`marks` has the x of each number along the bottom."""
        self.line([(left, TOP), (left, self.bottom), (right, self.bottom)], INK)
        for number, x in marks.items():
            self.line([(x, self.bottom), (x, self.bottom + 4)], INK)
            self.text((x, self.bottom + 14), str(number), "middle")
        self.text(((left + right) / 2, self.bottom + 33), label, "middle")

    def svg(self) -> bytes:
        ElementTree.indent(self._root, "")
        return ElementTree.tostring(self._root, "unicode").encode() + b"\n"
