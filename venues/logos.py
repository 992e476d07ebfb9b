"""The organiser's logo. It is a PNG, which keeps transparency and which every mail program shows."""

import hashlib
from dataclasses import dataclass
from io import BytesIO

from django.core.exceptions import ValidationError
from PIL import Image, ImageStat

from venues.pictures import read_image

# Three times the size that it is shown at. It goes into every ticket PDF, so no larger.
LARGEST = (540, 120)
SHOWN = (180, 40)
# A logo this many times as wide as it is high is taken to spell out the name.
WORDMARK_RATIO = 2.5


@dataclass(frozen=True, eq=False)
class Logo:
    png: bytes
    image: Image.Image
    path: str
    # The size on a page, in CSS pixels.
    width: int
    height: int
    # "light" or "dark" if it would vanish on a background of that kind.
    ink: str

    @property
    def is_wordmark(self) -> bool:
        return self.width >= WORDMARK_RATIO * self.height


def prepare_logo(content: bytes) -> bytes:
    """The PNG to store, without transparent margins; or ValidationError."""
    image = read_image(content).convert("RGBA")
    if not (visible := image.getbbox()):
        raise ValidationError("This picture is wholly transparent.")
    image = image.crop(visible)
    image.thumbnail(LARGEST)
    image.info.clear()
    encoded = BytesIO()
    image.save(encoded, "PNG", optimize=True)
    return encoded.getvalue()


def open_logo(png: bytes) -> Logo:
    image = Image.open(BytesIO(png)).convert("RGBA")
    scale = min(SHOWN[0] / image.width, SHOWN[1] / image.height)
    width, height = (max(1, round(side * scale)) for side in image.size)
    path = f"/logo/{hashlib.sha256(png).hexdigest()[:16]}.png"
    return Logo(png, image, path, width, height, _ink(image))


def _ink(image: Image.Image) -> str:
    opacity = image.getchannel("A")
    if ImageStat.Stat(opacity).extrema[0][0] == 255:
        return ""
    grey = ImageStat.Stat(image.convert("L"), opacity).mean[0]
    return "light" if grey > 190 else "dark" if grey < 110 else ""
