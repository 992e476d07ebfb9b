"""Abstract pictures for the sample productions, drawn so that the project ships nobody's photographs."""

import math
import random
from collections.abc import Callable
from io import BytesIO

from PIL import Image, ImageOps
from PIL.ImageDraw import ImageDraw

# Drawn at twice the final size, because Pillow does not smooth edges.
WIDTH, HEIGHT = 2400, 1600

Painter = Callable[[], Image.Image]


def poster(painter: Painter) -> bytes:
    out = BytesIO()
    painter().reduce(2).save(out, "JPEG", quality=95, subsampling=0)
    return out.getvalue()


def _canvas(top: str, bottom: str) -> tuple[Image.Image, ImageDraw]:
    image = ImageOps.colorize(Image.linear_gradient("L").resize((1, HEIGHT)), top, bottom)
    image = image.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST)
    return image, ImageDraw(image, "RGBA")


def storm() -> Image.Image:
    image, draw = _canvas("#0a1633", "#3f7f96")
    for radius in range(760, 280, -120):
        draw.circle((1620, 560), radius, fill="#ffe9b812")
    draw.circle((1620, 560), 270, fill="#fbe7b5")
    for depth, colour in enumerate(("#8cc7c4", "#52a3ad", "#2c7d96", "#1a5878", "#113a5c", "#0a2140")):
        crest = []
        for x in range(0, WIDTH + 1, 8):
            phase = x / (150 + 28 * depth) + 2.1 * depth
            swell = math.sin(phase + 0.55 * math.sin(phase))
            crest.append((x, 800 + 135 * depth + (45 + 11 * depth) * swell + 0.07 * (x - WIDTH / 2)))
        draw.polygon([*crest, (WIDTH, HEIGHT), (0, HEIGHT)], fill=colour)
    return image


def forest() -> Image.Image:
    image, draw = _canvas("#35175c", "#f08a7c")
    chance = random.Random(4)
    for radius in range(800, 320, -120):
        draw.circle((1200, 760), radius, fill="#ffe2b81a")
    draw.circle((1200, 760), 330, fill="#ffe9c4")
    for depth, colour in enumerate(("#b4548a", "#7d3579", "#4a1f5e", "#21103a")):
        for column in range(-50, WIDTH + 200, 130 + 50 * depth):
            x, foot = column + chance.uniform(-40, 40), 1330 + 100 * depth
            height = chance.uniform(0.75, 1.1) * (230 + abs(x - 1200) * (0.62 + 0.1 * depth))
            spread = 40 + height / 7
            draw.polygon([(x - spread, foot), (x, foot - height), (x + spread, foot)], fill=colour)
        draw.rectangle((0, min(1320 + 100 * depth, HEIGHT), WIDTH, HEIGHT), fill=colour)
    for _ in range(46):
        firefly = chance.uniform(0, WIDTH), chance.uniform(750, 1550)
        draw.circle(firefly, 20, fill="#ffe08a28")
        draw.circle(firefly, chance.uniform(4, 8), fill="#ffe9a8")
    return image


def tiles() -> Image.Image:
    image, draw = _canvas("#f3e7d0", "#f3e7d0")
    chance, side = random.Random(11), 400
    colours = ["#f3e7d0", "#d8432e", "#eeab2f", "#17304d", "#2b7a78"]
    for left in range(0, WIDTH, side):
        for top in range(0, HEIGHT, side):
            ground, figure, dot = chance.sample(colours, 3)
            draw.rectangle((left, top, left + side, top + side), fill=ground)
            turn = chance.randrange(4)
            x, y = left + side * (turn in (1, 2)), top + side * (turn in (2, 3))
            for radius, colour in ((side, figure), (side / 2, dot))[: chance.choice((1, 1, 2))]:
                draw.pieslice(
                    (x - radius, y - radius, x + radius, y + radius), 90 * turn, 90 * turn + 90, colour
                )
    return image


def ribbons() -> Image.Image:
    image, draw = _canvas("#2a0713", "#7a1428")
    draw.circle((760, 640), 400, fill="#e2452f")
    for strand in range(44):
        share = strand / 43
        path = [
            (
                x,
                900
                - 0.1 * x
                + 330 * math.sin(x / 430 + 2.3 * share)
                + 420 * (share - 0.3) * math.cos(x / 900),
            )
            for x in range(-20, WIDTH + 21, 10)
        ]
        draw.line(path, fill=(255, round(170 + 65 * share), round(90 + 120 * share), 210), width=6)
    return image


def pulse() -> Image.Image:
    image, draw = _canvas("#090720", "#2a0d4a")
    chance = random.Random(2)
    for radius in range(1400, 100, -130):
        draw.circle((1200, 800), radius, fill="#b23cff0b")
    for bar in range(41):
        share, x = bar / 40, 200 + 50 * bar
        reach = 25 + 590 * math.sin(math.pi * share) ** 1.5 * chance.uniform(0.35, 1)
        colour = (round(255 - 200 * share), round(70 + 160 * share), round(150 + 105 * share))
        draw.rounded_rectangle((x - 14, 800 - reach, x + 14, 800 + reach), 14, fill=colour)
    return image


def spotlights() -> Image.Image:
    image, draw = _canvas("#04141a", "#0b4a4f")
    for lamp, colour in enumerate(("#ffb347", "#ff6b6b", "#fff1c9", "#ff6b6b", "#ffb347")):
        x, foot = 240 + 480 * lamp, 1800 - 300 * lamp
        for spread in range(80, 481, 100):
            draw.polygon([(x, 140), (foot - spread, HEIGHT), (foot + spread, HEIGHT)], fill=f"{colour}1c")
        draw.circle((x, 140), 44, fill=colour)
    chance = random.Random(7)
    for x in range(0, WIDTH + 1, 110):
        top = chance.uniform(1330, 1430)
        draw.circle((x, top), 46, fill="#03100f")
        draw.rounded_rectangle((x - 80, top + 50, x + 80, HEIGHT + 80), 60, fill="#03100f")
    return image
