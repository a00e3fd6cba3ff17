"""Reading a QR code off a terminal: its output is drawn as a picture, which zbarimg decodes."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import groupby

# Greys from 0 to 255: the default text colour and the default background.
THEMES = {"light": (0, 255), "dark": (220, 16)}

_INKED_HALVES = {"▀": (True, False), "▄": (False, True), "█": (True, True)}
_BASIC_GREYS = (0, 61, 120, 182, 27, 85, 144, 229, 127, 76, 150, 226, 110, 105, 179, 255)  # Of xterm's colours.
_TOKEN = re.compile(r"\x1b\[([0-9;?]*)([@-~])|(.)", re.DOTALL)
_PIXELS_PER_MODULE = 4
_FEWEST_ROWS = 11  # The smallest QR code has 21 modules, two to a row.


@dataclass
class _Pen:
    """A colour of None is the theme's."""

    text: int | None = None
    background: int | None = None
    reversed: bool = False

    def apply(self, parameters: str):
        codes = (int(code or 0) for code in parameters.split(";"))
        for code in codes:
            if code == 0:
                self.text, self.background, self.reversed = None, None, False
            elif code in (7, 27):
                self.reversed = code == 7
            elif code // 10 in (3, 9):
                self.text = _grey(code, codes)
            elif code // 10 in (4, 10):
                self.background = _grey(code, codes)

    def halves(self, character: str, theme: tuple[int, int]) -> tuple[int, ...]:
        ink = theme[0] if self.text is None else self.text
        paper = theme[1] if self.background is None else self.background
        if self.reversed:
            ink, paper = paper, ink
        return tuple(ink if inked else paper for inked in _INKED_HALVES.get(character, (False, False)))


def _grey(code: int, following) -> int | None:
    if code % 10 == 9:
        return None
    if code % 10 < 8:
        return _BASIC_GREYS[code % 10 + (8 if code >= 90 else 0)]
    if next(following, 0) == 2:
        return _luma(*(next(following, 0) for _ in "rgb"))
    index = next(following, 0)
    if index < 16:
        return _BASIC_GREYS[index]
    if index >= 232:
        return 8 + 10 * (index - 232)
    return _luma(*((0, 95, 135, 175, 215, 255)[(index - 16) // place % 6] for place in (36, 6, 1)))


def _luma(red: int, green: int, blue: int) -> int:
    return round(0.299 * red + 0.587 * green + 0.114 * blue)


def _last_drawing(output: str, theme: tuple[int, int]) -> list[list[tuple]]:
    """The last run of rows that show more than the bare background, if it is tall enough to be a QR code."""
    rows, pen = [[]], _Pen()
    for parameters, command, character in _TOKEN.findall(output):
        if command == "m":
            pen.apply(parameters)
        elif character == "\n":
            rows.append([])
        elif character >= " ":
            rows[-1].append((pen.halves(character, theme), character in _INKED_HALVES or pen != _Pen(pen.text)))
    runs = [list(run) for drawn, run in groupby(rows, lambda row: any(painted for _, painted in row)) if drawn]
    tall = [run for run in runs if len(run) >= _FEWEST_ROWS]
    return [[halves for halves, _ in row] for row in tall[-1]] if tall else []


def _picture(rows: list[list[tuple]], background: int) -> bytes:
    blank, border = (background, background), 4
    width = max(map(len, rows)) + 2 * border
    lines = []
    for row in [[]] * border + rows + [[]] * border:
        cells = ([blank] * border + row + [blank] * width)[:width]
        for half in (0, 1):
            lines += [bytes(cell[half] for cell in cells for _ in range(_PIXELS_PER_MODULE))] * _PIXELS_PER_MODULE
    return b"P5 %d %d 255\n" % (len(lines[0]), len(lines)) + b"".join(lines)


def read_qr_code(output: str, theme: str) -> str | None:
    """The text of the last QR code in a terminal's output, as it looks under one of THEMES."""
    rows = _last_drawing(output, THEMES[theme])
    if not rows:
        return None
    with tempfile.NamedTemporaryFile(suffix=".pgm") as file:
        file.write(_picture(rows, THEMES[theme][1]))
        file.flush()
        command = ["zbarimg", "--nodbus", "--quiet", "--raw", "-Sdisable", "-Sqrcode.enable", file.name]
        result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode not in (0, 4):  # 4: no code found.
        raise RuntimeError(f"zbarimg failed: {result.stderr}")
    return result.stdout.strip() or None
