from io import BytesIO

import pytest
from django.core.exceptions import ValidationError
from PIL import ExifTags, Image

from tests.memory import megabytes_and_answers
from venues.logos import open_logo, prepare_logo
from venues.pictures import prepare_picture


def saved(image, kind, **options):
    image.save(out := BytesIO(), kind, **options)
    return out.getvalue()


def turned():
    """Says that the camera's left is the top."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "A phone"
    return exif


@pytest.mark.parametrize("function", ["venues.pictures.prepare_picture", "venues.logos.prepare_logo"])
def test_a_photo_of_48_megapixels_is_taken_in_little_memory(tmp_path, function):
    Image.new("RGB", (8000, 6000), "teal").save(tmp_path / "photo.jpg", exif=turned())
    ((megabytes, answer),) = megabytes_and_answers(function, tmp_path / "photo.jpg")
    assert answer == "accepted"
    assert megabytes < 80


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_picture_is_stood_upright_scaled_and_stripped_of_what_the_camera_wrote(kind):
    photo = Image.new("RGB", (3000, 1500), "blue")
    photo.paste("red", (0, 0, 1500, 1500))
    content = prepare_picture(saved(photo, kind, exif=turned())).content
    picture = Image.open(BytesIO(content))
    assert (picture.size, dict(picture.getexif())) == ((700, 1400), {})
    assert [picture.getpixel((350, y))[0] > 200 for y in (5, 690, 710, 1395)] == [True, True, False, False]


def test_a_large_logo_keeps_its_transparency_and_loses_its_margins():
    image = Image.new("P", (4200, 3001))
    image.putpalette([0, 0, 0, 200, 0, 0])
    image.paste(1, (600, 900, 3300, 1500))
    image.paste(0, (1500, 1050, 2400, 1350))
    logo = open_logo(prepare_logo(saved(image, "PNG", transparency=0))).image
    assert logo.size == (540, 120)
    assert (logo.getpixel((10, 10)), logo.getpixel((270, 60))[3]) == ((200, 0, 0, 255), 0)


@pytest.mark.parametrize(("side", "message"), [(8000, "more than 50 megapixels"), (14000, "megapixels")])
def test_too_many_pixels_are_refused_with_the_limit(side, message):
    with pytest.raises(ValidationError, match=message):
        prepare_picture(saved(Image.new("1", (side, side)), "PNG", compress_level=1))
