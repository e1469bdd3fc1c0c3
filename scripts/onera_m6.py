#!/usr/bin/env python3
"""Meshes the ONERA M6 wing for examples/onera_m6.toml, and draws a run's pressure beside the experiment's.

The wing is that of NASA's Turbulence Modeling Resource: a root chord of 1, a sharp trailing edge,
and a tip that is the last section turned about its chord. x runs downstream, y along the span and
z up. The boundaries are `wing`, `symmetry` and `farfield`. Needs `pip install numpy matplotlib`.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Numbers = NDArray[np.int64]

DATA = Path(__file__).parent.parent / "examples" / "onera_m6"
SPAN = 1.47601798
TIP_CHORD = 455.914416 / 810.491484
SWEEP = np.radians(29.999)
FAR_RADIUS = 100.0
# In root chords. It gives a y+ of about 1 at a Reynolds number of 14.6 million.
FIRST_HEIGHT = 2e-6
# At a fineness of 1: round the section, away from it, along the span, and round half of the tip.
CELLS = (192, 72, 60, 12)


def table(name: str) -> Floats:
    lines = [line for line in (DATA / name).read_text().splitlines() if line[0] != "#"]
    return np.loadtxt(lines[1:], delimiter=",")


def upper_side() -> Complexes:
    """From the trailing edge to the nose, with the blunt edge drawn out to a point."""
    x, z = table("section.csv").T
    end = x[-1] + z[-1] * (x[-1] - x[-2]) / (z[-2] - z[-1])
    points: Complexes = (np.append(x, end) + 1j * np.append(z, 0))[::-1] / end
    return points


def half_plane(round_cells: int, rings: int) -> Complexes:
    """The upper half of an O-mesh, by ray and ring, from the Kármán-Trefftz map."""
    side = upper_side()
    power = 2 - 2 * np.angle(1 - np.conj(side[1])) / np.pi
    nose = 0.25 * side[-2].imag ** 2 / side[-2].real
    root = ((side - 1) / (side - nose))[1:] ** (1 / power)
    image = np.append(1, (1 + root) / (1 - root))
    centre = 0.5 * (1 + image[-1].real)
    angles = np.linspace(0, np.pi, round_cells // 2 + 1)
    known = np.abs(np.angle(image - centre))
    # The image is nearly a circle, so its radius is smooth enough for straight lines between points.
    feet = np.interp(angles, known, np.abs(image - centre)) * np.exp(1j * angles)

    reach, core = np.log(2 * power * FAR_RADIUS), 8 * FIRST_HEIGHT
    depths = np.append(0, np.geomspace(1e-3 * core, reach, 4000))
    shares = 0.7 * np.log1p(depths / core) / np.log1p(reach / core)
    shares += 0.3 * np.log1p(depths) / np.log1p(reach)
    grown = centre + np.outer(feet, np.exp(np.interp(np.linspace(0, 1, rings + 1), shares, depths)))
    ratio = ((grown - 1) / (grown + 1)) ** power
    return np.asarray((1 - nose * ratio) / (1 - ratio))


def sheets(plane: Complexes, span_cells: int, tip_cells: int) -> Floats:
    """The half plane at each station, from the root along the top, round the tip, and back below."""
    places = SPAN * np.sin(0.47 * np.pi * np.linspace(0, 1, span_cells + 1)) / np.sin(0.47 * np.pi)
    turns = np.linspace(0, np.pi, 2 * tip_cells + 1)[1:-1]
    y = np.concatenate([places, np.full(turns.size, SPAN), places[::-1]])[:, None, None]
    turn = np.concatenate([0 * places, turns, np.pi + 0 * places])[:, None, None]
    chord = 1 - (1 - TIP_CHORD) * y / SPAN
    height = chord * plane.imag
    x = y * np.tan(SWEEP) + chord * plane.real
    return np.stack([x, y + height * np.sin(turn), height * np.cos(turn)], axis=-1)


def numbered(points: Floats, span_cells: int) -> tuple[Floats, Numbers]:
    """The distinct points, and the number of each. Both sides share the rays in the chord's plane."""
    stations = np.arange(len(points))
    mirrored = np.minimum(np.minimum(stations, stations[::-1]), span_cells)
    numbers = np.arange(points[..., 0].size).reshape(points.shape[:3])
    numbers[:, [0, -1]] = numbers[mirrored][:, [0, -1]]
    kept, numbers = np.unique(numbers, return_inverse=True)
    return points.reshape(-1, 3)[kept], numbers.reshape(points.shape[:3])


def quads(numbers: Numbers) -> Numbers:
    """Of the first two axes, with the corners last."""
    corners = [numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]]
    return np.stack(corners, axis=-1)


def by_shape(cells: Numbers, codes: tuple[int, int]) -> list[Numbers]:
    """Rows of SU2's, from layers of quads. Those on the tip's axis have lost a corner in each layer."""
    rows = [np.insert(cells[(cells[:, 0] != cells[:, 1]) & (cells[:, 2] != cells[:, 3])], 0, codes[0], 1)]
    for lost in (1, 3):
        short = cells[cells[:, lost] == cells[:, lost - 1]]
        rows.append(np.insert(np.delete(short, slice(lost, None, 4), 1), 0, codes[1], 1))
    return rows


def write_mesh(path: Path, fineness: float) -> None:
    round_cells, rings, span_cells, tip_cells = (2 * round(fineness * count / 2) for count in CELLS)
    points, numbers = numbered(sheets(half_plane(round_cells, rings), span_cells, tip_cells), span_cells)
    layers = quads(numbers)
    cells = np.concatenate([layers[:, :, :-1], layers[:, :, 1:]], axis=-1).reshape(-1, 8)
    boundaries = {
        "wing": by_shape(layers[:, :, 0].reshape(-1, 4), (9, 5)),
        "farfield": by_shape(layers[:, :, -1].reshape(-1, 4), (9, 5)),
        "symmetry": [np.insert(quads(numbers[end]).reshape(-1, 4), 0, 9, 1) for end in (0, -1)],
    }
    with path.open("w") as file:
        file.write(f"NDIME= 3\nNELEM= {len(cells)}\n")
        for rows in by_shape(cells, (12, 13)):
            np.savetxt(file, rows, "%d")
        file.write(f"NPOIN= {len(points)}\n")
        np.savetxt(file, points, "%.17g")
        file.write(f"NMARK= {len(boundaries)}\n")
        for name, shapes in boundaries.items():
            file.write(f"MARKER_TAG= {name}\nMARKER_ELEMS= {sum(map(len, shapes))}\n")
            for rows in shapes:
                np.savetxt(file, rows, "%d")
    print(f"{path}: {len(points)} points")


def draw(folder: Path) -> None:
    import matplotlib.pyplot as plt
    from matplotlib.tri import LinearTriInterpolator, Triangulation

    x, y, z, cp = np.loadtxt(folder / "surface.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3, 4)).T
    along = (x - y * np.tan(SWEEP)) / (1 - (1 - TIP_CHORD) * y / SPAN)
    measured = table("pressure.csv")
    figure, panels = plt.subplots(2, 4, figsize=(13, 6), sharex=True, sharey=True, layout="constrained")
    chord = 0.5 - 0.5 * np.cos(np.linspace(0.01, 0.99, 300) * np.pi)
    for sign, label in ((1, "haloflux"), (-1, None)):
        own = (sign * z > -1e-9) & (y < SPAN + 1e-9)
        mesh = Triangulation(np.round(np.sqrt(np.abs(along[own])), 7), np.round(y[own] / SPAN, 7))
        pressure = LinearTriInterpolator(mesh, cp[own])
        for panel, station in zip(panels.flat, np.unique(measured[:, 0])):
            panel.plot(chord, pressure(np.sqrt(chord), np.full(chord.size, station)), "C0", label=label)
    for panel, station in zip(panels.flat, np.unique(measured[:, 0])):
        rows = measured[measured[:, 0] == station]
        panel.plot(rows[:, 1], rows[:, 3], "ko", markersize=3, label="Schmitt and Charpin (1979)")
        panel.set_title(f"{station:.0%} of the span")
    panels[0, 0].invert_yaxis()
    panels[1, 3].axis("off")
    panels[1, 3].legend(*panels[0, 0].get_legend_handles_labels(), loc="center")
    figure.supxlabel("x over the chord")
    figure.supylabel("cp")
    figure.savefig(folder / "stations.png", dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="an .su2 file to write, or the folder of a run to draw")
    parser.add_argument("--fineness", type=float, default=1.0, help="1 gives a million points")
    arguments = parser.parse_args()
    if arguments.path.is_dir():
        draw(arguments.path)
    else:
        write_mesh(arguments.path, arguments.fineness)


if __name__ == "__main__":
    main()
