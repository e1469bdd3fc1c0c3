"""Writes the Ahmed body as a binary STL file in millimetres: `ahmed_surface.py 25 cases/ahmed_25.stl`.

The dimensions are those of Ahmed, Ramm and Faltin, SAE 840300 (1984). The nose is at x = 0, the
floor at z = 0, and the stilts are left out.
"""

import argparse
import math
import struct
from itertools import pairwise
from pathlib import Path

LENGTH, WIDTH, HEIGHT, CLEARANCE = 1044.0, 389.0, 288.0, 50.0
NOSE_RADIUS, SLANT_LENGTH = 100.0, 222.0
NOSE_SEGMENTS = 32

Point = tuple[float, float, float]
Triangle = tuple[Point, Point, Point]


def section(x: float, inset: float, drop: float) -> list[Point]:
    """The corners of a cross-section, which is `inset` on all sides and lower by `drop`."""
    side, bottom, top = WIDTH / 2 - inset, CLEARANCE + inset, CLEARANCE + HEIGHT - inset - drop
    return [(x, -side, bottom), (x, side, bottom), (x, side, top), (x, -side, top)]


def triangles(slant_degrees: float) -> list[Triangle]:
    """The closed surface, with its triangles facing outwards."""
    slant = math.radians(slant_degrees)
    angles = [math.pi / 2 * nth / NOSE_SEGMENTS for nth in range(NOSE_SEGMENTS + 1)]
    sections = [
        section(NOSE_RADIUS * (1 - math.cos(angle)), NOSE_RADIUS * (1 - math.sin(angle)), 0)
        for angle in angles
    ]
    sections.append(section(LENGTH - SLANT_LENGTH * math.cos(slant), 0, 0))
    sections.append(section(LENGTH, 0, SLANT_LENGTH * math.sin(slant)))
    quads = [sections[0][::-1], sections[-1]]
    for front, back in pairwise(sections):
        quads += [[front[nth - 1], front[nth], back[nth], back[nth - 1]] for nth in range(4)]
    return [triangle for a, b, c, d in quads for triangle in ((a, b, c), (a, c, d))]


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes the Ahmed body in millimetres.")
    parser.add_argument("slant", type=float, help="the angle of the rear slant, in degrees")
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    surface = triangles(arguments.slant)
    header = f"Ahmed body with a slant of {arguments.slant:g} degrees".ljust(80).encode()
    records = [struct.pack("<12x9f2x", *a, *b, *c) for a, b, c in surface]
    arguments.file.write_bytes(header + struct.pack("<I", len(surface)) + b"".join(records))


if __name__ == "__main__":
    main()
