"""Seating plans for the benchmark, as CSV files."""

import math


def write_hall(folder, seats, per_row=50):
    rows = (f"Stalls,{1 + number // per_row},{1 + number % per_row}" for number in range(seats))
    return _write(folder / f"hall-{seats}.csv", "section,row,seat", rows)


def write_stadium(folder, blocks=40, tiers=2, rows=30, per_row=25):
    """An oval of blocks, 60,000 seats by default."""

    def seats():
        for tier in range(tiers):
            for block in range(blocks):
                for row in range(rows):
                    radius = 6000 + 1500 * tier + 40 * row
                    for seat in range(per_row):
                        angle = 2 * math.pi * (block + 0.06 + 0.88 * seat / (per_row - 1)) / blocks
                        x, y = 1.15 * radius * math.cos(angle), radius * math.sin(angle)
                        name = f"Block {100 * tier + block + 101},{row + 1},{seat + 1}"
                        yield f"{name},Tier {tier + 1},{x:.0f},{y:.0f}"

    return _write(folder / "stadium.csv", "section,row,seat,zone,x,y", seats())


def _write(path, header, rows):
    path.write_text("\n".join([header, *rows]))
    return path
