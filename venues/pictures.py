"""Uploaded pictures are decoded, scaled and written anew, so only pixels are ever served."""

import hashlib
from io import BytesIO

from django.core.exceptions import ValidationError
from PIL import Image, ImageOps

from venues.models import Picture

# A phone's photo fits; a file made to exhaust memory does not.
MAX_BYTES = 20 * 1024 * 1024
MAX_PIXELS = 60_000_000
LONGEST_SIDE = 1400


def read_image(content: bytes) -> Image.Image:
    """The upload's pixels, the right way up; or ValidationError."""
    if len(content) > MAX_BYTES:
        raise ValidationError(f"The picture is larger than {MAX_BYTES // 2**20} MB.")
    try:
        with Image.open(BytesIO(content), formats=["JPEG", "PNG", "WEBP", "GIF"]) as source:
            if source.width * source.height > MAX_PIXELS:
                raise ValidationError(f"The picture has more than {MAX_PIXELS // 10**6} megapixels.")
            return ImageOps.exif_transpose(source).convert("RGBA" if source.has_transparency_data else "RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValidationError("This is not a readable JPEG, PNG, WebP or GIF picture.") from error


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
