"""Uploaded pictures are decoded, scaled and written anew, so only pixels are ever served."""

import hashlib
import math
from io import BytesIO

from django.core.exceptions import ValidationError
from PIL import ExifTags, Image, ImageOps

from venues.models import Picture

# A phone's photo fits; a file made to exhaust memory does not.
MAX_BYTES = 30 * 1024 * 1024
# A JPEG is shrunk as it is decoded. The others are decoded whole, and WebP's decoder keeps four copies.
MAX_MEGAPIXELS = {"JPEG": 65, "PNG": 50, "GIF": 50, "WEBP": 13}
LONGEST_SIDE = 1400
STRIP_LINES = 64


def read_image(content: bytes) -> Image.Image:
    """The upload's pixels, the right way up and under twice LONGEST_SIDE; or ValidationError."""
    if len(content) > MAX_BYTES:
        raise ValidationError(f"The picture is larger than {MAX_BYTES // 2**20} MB.")
    try:
        with Image.open(BytesIO(content), formats=list(MAX_MEGAPIXELS)) as source:
            # Many cameras write a JPEG with a second picture in it, which Pillow calls MPO.
            _check_size(source.width * source.height, (source.format or "").replace("MPO", "JPEG"))
            factor = _spare(source)
            source.draft("RGB", (math.ceil(source.width / factor), math.ceil(source.height / factor)))
            ImageOps.exif_transpose(image := _shrunk(source), in_place=True)
            return image
    except Image.DecompressionBombError as error:
        raise ValidationError(f"The picture has more than {MAX_MEGAPIXELS['JPEG']} megapixels.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ValidationError("This is not a readable JPEG, PNG, WebP or GIF picture.") from error


def _check_size(pixels: int, kind: str) -> None:
    if pixels > MAX_MEGAPIXELS[kind] * 10**6:
        advice = "Make it smaller" if kind == "JPEG" else "Make it smaller, or save it as JPEG"
        raise ValidationError(f"The picture has more than {MAX_MEGAPIXELS[kind]} megapixels. {advice}.")


def _spare(image: Image.Image) -> int:
    """How many times larger it is than we need."""
    return max(1, max(image.size) // LONGEST_SIDE)


def _shrunk(source: Image.Image) -> Image.Image:
    """Strip by strip, because converting or scaling the whole would copy it."""
    factor, (width, height) = _spare(source), source.size
    mode = "RGBA" if source.has_transparency_data else "RGB"
    image = Image.new(mode, (math.ceil(width / factor), math.ceil(height / factor)))
    for line in range(0, image.height, STRIP_LINES):
        strip = source.crop((0, line * factor, width, min(height, (line + STRIP_LINES) * factor)))
        image.paste(strip.convert(mode).reduce(factor), (0, line))
    image.getexif()[ExifTags.Base.Orientation] = source.getexif().get(ExifTags.Base.Orientation, 1)
    return image


def prepare_picture(content: bytes) -> Picture:
    """An unsaved picture, or ValidationError."""
    image = read_image(content)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    encoded = BytesIO()
    image.save(encoded, "WEBP", quality=80)
    data = encoded.getvalue()
    return Picture(digest=hashlib.sha256(data).hexdigest(), content_type="image/webp", content=data)


def store_picture(content: bytes) -> Picture:
    picture = prepare_picture(content)
    Picture.objects.bulk_create([picture], ignore_conflicts=True)
    return picture
