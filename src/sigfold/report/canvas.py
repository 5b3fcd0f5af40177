"""The look of every figure. Margins are worked out from the labels: a layout engine would draw
each figure twice."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# For colour-blind readers: Okabe and Ito's, then some of Tol's. Markers and dashes differ too.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
_COLOURS += ["#332288", "#999933", "#882255", "#DDCC77", "#44AA99"]
_MARKERS, _DASHES = "o^sDvPX*", ("-", "--", "-.", ":")
GREY = "#8a8f98"

WIDTH, ROW = 4.6, 0.17  # Inches, as are all lengths here.
MOST_NAMES = 50  # Along an axis.
_LETTER, _LONGEST, _MOST_KEYS = 0.078, 22, 12

STYLE: Any = {
    "font.size": 8.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,  # A gene may be called $x$.
    "svg.fonttype": "none",
    "svg.hashsalt": "sigfold",
    "pdf.fonttype": 42,  # TrueType: the text stays editable, and some journals refuse Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are made and drawn in here, so that a user's own settings cannot touch them."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # The SVG keeps such letters as text, for the browser's fonts to show.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class StyledFigure(Figure):
    """It keeps its look when a user saves it, and a notebook shows it without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=110)
        return image.getvalue()


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def marker(k: int) -> str:
    return _MARKERS[k % len(_MARKERS)]


def dashes(k: int) -> str:
    return _DASHES[k % len(_DASHES)]


def short(name: object, most: int = _LONGEST) -> str:
    """Both ends are kept, since ids often differ only at one. XML forbids control characters."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"


def breadth(names: Iterable[object], most: int = _LONGEST) -> float:
    """Of the widest name. Capitals are broader than the rest."""
    texts = [short(name, most) for name in names]
    return _LETTER * max((len(t) + 0.15 * sum(map(str.isupper, t)) for t in texts), default=0)


class Canvas:
    """One plotting area, under a legend for `keys`, and with `rows` named down its left."""

    def __init__(
        self,
        x: str = "",
        y: str = "",
        *,
        keys: Sequence[str] = (),
        rows: Sequence[object] = (),
        height: float = 2.3,
        left: float = 0.72,
        right: float = 0.22,
        below: float = 0.5,
        above: float = 0.0,
    ) -> None:
        self._keys = [short(key, 44) for key in keys[:_MOST_KEYS]] if len(keys) > 1 else []
        self._columns = max(1, int((WIDTH - 0.1) // (breadth(self._keys, 44) * 0.9 + 0.45)))
        above += 0.12 + 0.19 * -(-len(self._keys) // self._columns)
        if len(rows):
            left = 0.2 + breadth(rows) + 0.2 * bool(y)
        self.left, self.below, self.height, self.width = left, below, height, WIDTH - left - right
        self.figure = StyledFigure((WIDTH, below + height + above))
        self.axes = self.inset(left, below, self.width, height)
        for axis in (self.axes.xaxis, self.axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        # At fixed places, which spares measuring every tick label.
        if x:
            self.write(
                WIDTH / 2 if len(rows) else left + self.width / 2, below - 0.38, short(x, 60)
            )
        if y:
            self.write(0.12, below + height / 2, short(y, 38), rotation=90)
        if len(rows):
            self.axes.set_yticks(range(len(rows)), [short(name) for name in rows])
            self.axes.set_ylim(len(rows) - 0.5, -0.5)
            self.axes.tick_params(axis="y", length=0)

    def inset(self, left: float, bottom: float, width: float, height: float) -> Axes:
        tall = self.figure.get_figheight()
        axes = self.figure.add_axes((left / WIDTH, bottom / tall, width / WIDTH, height / tall))
        axes.set_title("", y=1)  # A title that places itself measures the whole plot.
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_label_coords(0, 0)
        return axes

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"ha": "center", "va": "center"} | style
        self.figure.text(x / WIDTH, y / self.figure.get_figheight(), text, **style)

    def finish(self, handles: Sequence[Any] = ()) -> Figure:
        if self._keys:
            self.figure.legend(
                handles[: len(self._keys)],
                self._keys,
                loc="upper center",
                ncols=self._columns,
                borderaxespad=0,
                columnspacing=1,
                handlelength=1.8,
                handletextpad=0.4,
                labelspacing=0.4,
            )
        return self.figure
