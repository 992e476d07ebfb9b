"""Finds Noto Sans CJK, which is too large to ship. The set-up imports this before anything is installed."""

from os.path import expanduser
from pathlib import Path

_FOLDERS = (
    "/usr/share/fonts",
    "/usr/local/share/fonts",
    "~/.local/share/fonts",
    "/Library/Fonts",
    "~/Library/Fonts",
)
# A collection whose first font is the Japanese one, or that font alone. Each has Chinese and Korean too.
_FILES = ("NotoSansCJK-Regular.ttc", "NotoSansCJKjp-Regular.otf")


def find_cjk_font() -> Path | None:
    folders = [Path(expanduser(folder)) for folder in _FOLDERS]  # noqa: PTH111  (a user may have no home)
    return next((path for folder in folders for name in _FILES for path in folder.rglob(name)), None)
