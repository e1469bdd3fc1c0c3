#!/usr/bin/env python3
"""Meshes half a swept wing with tetrahedra, for examples/wing.toml. Needs `pip install gmsh`.

The planform is the ONERA M6's (AGARD AR-138, 1979), and the section a NACA 0010. x runs
downstream, y along the span and z up. The boundaries are `wing`, `symmetry` and `farfield`.
"""

import argparse
import math

import gmsh

ROOT_CHORD = 0.8059
TAPER = 0.562
SPAN = 1.1963
SWEEP = math.radians(30)
THICKNESS = 0.10
FAR_RADIUS = 15.0
SECTION_POINTS = 60

# Edge lengths at a fineness of 1, and how fast they grow with the distance.
EDGE_SIZE, EDGE_GROWTH = 0.004, 0.2
SKIN_SIZE, SKIN_GROWTH = 0.017, 0.17


def half_thickness(x: float) -> float:
    """Of a four-digit section of chord 1, with a closed trailing edge."""
    shape = 0.2969 * math.sqrt(x) - x * (0.1260 + x * (0.3516 - x * (0.2843 - x * 0.1036)))
    return 5 * THICKNESS * shape


def section(y: float) -> int:
    """The closed wire round the wing at this place along the span."""
    occ = gmsh.model.occ
    chord, nose = ROOT_CHORD * (1 - (1 - TAPER) * y / SPAN), y * math.tan(SWEEP)
    leading, trailing = (occ.addPoint(nose + x, y, 0) for x in (0, chord))
    stations = [(1 - math.cos(math.pi * n / SECTION_POINTS)) / 2 for n in range(1, SECTION_POINTS)]
    sides = []
    for sign in (1, -1):
        inner = [
            occ.addPoint(nose + chord * x, y, sign * chord * half_thickness(x)) for x in stations
        ]
        sides.append(occ.addSpline([leading, *inner, trailing]))
        occ.remove([(0, point) for point in inner])
    return int(occ.addWire(sides))


def build_air() -> dict[str, list[int]]:
    """Half a ball without the wing. Gives the surfaces of each boundary."""
    occ = gmsh.model.occ
    # The loft starts behind the mirror plane, so that the cut is clean.
    wing = occ.addThruSections([section(-0.1), section(SPAN)], makeRuled=True)
    ball = occ.addSphere(0.5, 0, 0, FAR_RADIUS, angle3=math.pi)
    air, _ = occ.cut([(3, ball)], wing)
    occ.synchronize()
    boundaries: dict[str, list[int]] = {"wing": [], "symmetry": [], "farfield": []}
    for _, surface in gmsh.model.getBoundary(air, oriented=False):
        farthest = gmsh.model.getBoundingBox(2, surface)[4]
        name = "symmetry" if farthest < 1e-3 else "wing" if farthest < 2 * SPAN else "farfield"
        boundaries[name].append(surface)
    gmsh.model.addPhysicalGroup(3, [tag for _, tag in air], name="air")
    return boundaries


def grade(wing: list[int], fineness: float) -> None:
    """Small cells along the leading and trailing edges and the tip, which grow outwards."""
    field = gmsh.model.mesh.field
    curves = gmsh.model.getBoundary([(2, tag) for tag in wing], combined=False, oriented=False)
    sharp = {tag for _, tag in curves if gmsh.model.getBoundingBox(1, tag)[4] > SPAN / 2}
    to_edges, to_skin, size = field.add("Distance"), field.add("Distance"), field.add("MathEval")
    field.setNumbers(to_edges, "CurvesList", sorted(sharp))
    field.setNumber(to_edges, "Sampling", 1000)
    field.setNumbers(to_skin, "SurfacesList", wing)
    field.setNumber(to_skin, "Sampling", 300)
    near = f"{EDGE_SIZE} + {EDGE_GROWTH} * F{to_edges}"
    far = f"{SKIN_SIZE} + {SKIN_GROWTH} * F{to_skin}"
    field.setString(size, "F", f"min({near}, {far}) / {fineness}")
    field.setAsBackgroundMesh(size)
    gmsh.option.setNumber("Mesh.MeshSizeExtendFromBoundary", 0)
    gmsh.option.setNumber("Mesh.MeshSizeFromPoints", 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="where the mesh goes, as wing.msh or wing.su2")
    parser.add_argument("--fineness", type=float, default=1.0, help="divides every edge's length")
    arguments = parser.parse_args()
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 2)
    boundaries = build_air()
    for name, surfaces in boundaries.items():
        gmsh.model.addPhysicalGroup(2, surfaces, name=name)
    grade(boundaries["wing"], arguments.fineness)
    gmsh.option.setNumber("Mesh.Algorithm3D", 10)  # HXT, the fastest
    gmsh.option.setNumber("Mesh.Binary", 1)
    gmsh.model.mesh.generate(3)
    gmsh.write(arguments.file)
    print(f"{arguments.file}: {int(gmsh.option.getNumber('Mesh.NbNodes'))} nodes")
    gmsh.finalize()


if __name__ == "__main__":
    main()
