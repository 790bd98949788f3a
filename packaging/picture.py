#!/usr/bin/env python3
"""Draws docs/picture.svg from the release build, which it runs in tmux on this repository."""

import html
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLS, ROWS, CELL_WIDTH, CELL_HEIGHT, MARGIN = 88, 20, 8.4, 18, 14
BACKGROUND, FOREGROUND = "#1d1f24", "#d8dce2"
COLORS = ["#3b4048", "#ef6b73", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", FOREGROUND]
STEPS = [
    ("\x1bt/tab name docs\r\x1b1/shell\rgit grep -c --color unsafe proto/src\r", "Done"),
    ("/sh ls --color -C docs nowhere\r", "Exit"),
    ("/sh python3 -u -m http.server -b 127.0.0.1 -d docs 0\r", "Serving"),
    ("git status --short", "--short"),
]


def capture(home: str) -> str:
    path = f"{ROOT}/target/release:{os.environ['PATH']}"
    environment = {"HOME": home, "TMUX_TMPDIR": home, "PATH": path, "LANG": "C.UTF-8", "SHELL": "/bin/sh"}
    folder = Path(home, "kward")

    def run(*words: str) -> str:
        return subprocess.run(words, env=environment, cwd=home, check=True, capture_output=True, text=True).stdout

    run("git", "clone", str(ROOT), str(folder))
    run("tmux", "new", "-d", "-x", str(COLS), "-y", str(ROWS), "-c", str(folder), "kward")
    try:
        for keys, shown in [("", "detach"), *STEPS]:
            run("tmux", "send-keys", "-l", keys)
            deadline = time.monotonic() + 10
            while shown not in run("tmux", "capture-pane", "-p"):
                assert time.monotonic() < deadline, f"never saw {shown}"
                time.sleep(0.1)
        return run("tmux", "capture-pane", "-p", "-e")
    finally:
        run("tmux", "kill-server")
        run("kward", "daemon", "stop", "--force")


def draw(screen: str) -> str:
    shapes: list[str] = []
    color, is_bold, is_dim, is_inverse = FOREGROUND, False, False, False
    for row, line in enumerate(screen.splitlines()):
        col = 0
        for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", re.sub(r"\x1b\].*?\x1b\\", "", line)):
            for code in map(int, re.findall(r"\d+", codes.replace("38;5;", "3"))):
                is_bold = code == 1 or (is_bold and code not in (0, 22))
                is_dim = code == 2 or (is_dim and code not in (0, 22))
                is_inverse = code == 7 or (is_inverse and code not in (0, 27))
                color = FOREGROUND if code in (0, 39) else COLORS[code - 30] if 30 <= code <= 37 else color
            x, y, width = MARGIN + col * CELL_WIDTH, MARGIN + row * CELL_HEIGHT, len(text) * CELL_WIDTH
            col += len(text)
            if is_inverse and text:
                shapes.append(f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{CELL_HEIGHT}" fill="{color}"/>')
            if text.strip():
                style = ' font-weight="bold"' * is_bold + ' opacity=".55"' * is_dim
                place = f'x="{x:.1f}" y="{y + 14}" textLength="{width:.1f}"'
                shapes.append(f'<text {place} fill="{BACKGROUND if is_inverse else color}"{style}>{html.escape(text)}</text>')
    size = f'width="{COLS * CELL_WIDTH + 2 * MARGIN:.0f}" height="{ROWS * CELL_HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono, Menlo, monospace" font-size="14" xml:space="preserve" style="white-space:pre"'
    frame = f'<rect {size} rx="8" fill="{BACKGROUND}"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', frame, *shapes, "</svg>\n"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (ROOT / "docs/picture.svg").write_text(draw(capture(temporary)))
