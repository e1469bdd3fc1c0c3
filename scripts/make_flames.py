#!/usr/bin/env python3
"""Writes premixed flames for the dns solver's `flamelets.flames`.

Computes them with Cantera (`pip install cantera`), one file for each equivalence ratio:

    scripts/make_flames.py compute --fuel "H2:1, CO:1" --name syngas 0.6 0.8 1.0

or thins a plain, comma-separated flame that has all the columns already:

    scripts/make_flames.py thin long.csv short.csv
"""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

Columns = dict[str, list[float]]

STATE = ["grid", "velocity", "T", "D"]
PROPERTIES = ["heat_release_rate", "cp_mass", "thermal_conductivity", "viscosity", "mean_molecular_weight"]
# A row is dropped if a straight line gives each of these within this share of its range.
WATCHED = ["T", "D", "wdot_H2O", "wdot_CO2", "heat_release_rate"]
TOLERANCE = 3e-4


def compute(arguments: argparse.Namespace, ratio: float) -> Columns:
    """A free flame. The solver takes its speed from the file, whatever the transport."""
    import cantera

    gas = cantera.Solution(arguments.mechanism)
    gas.TP = arguments.temperature, arguments.pressure
    gas.set_equivalence_ratio(ratio, arguments.fuel, "O2:1, N2:3.76")
    flame = cantera.FreeFlame(gas, width=arguments.width)
    flame.transport_model = arguments.transport
    flame.set_refine_criteria(ratio=3, slope=0.1, curve=0.2)
    flame.solve(loglevel=0, auto=True)
    flame.set_refine_criteria(ratio=2, slope=arguments.slope, curve=2 * arguments.slope)
    flame.solve(loglevel=0)
    columns = dict(zip(STATE, [flame.grid, flame.velocity, flame.T, flame.density]))
    columns |= {name: getattr(flame, name) for name in PROPERTIES}
    for nth, name in enumerate(gas.species_names):
        columns[f"Y_{name}"] = flame.Y[nth]
        columns[f"wdot_{name}"] = flame.net_production_rates[nth] * gas.molecular_weights[nth]
    return {name: list(values) for name, values in columns.items()}


def read(path: Path) -> Columns:
    with path.open(newline="", encoding="utf-8-sig") as file:
        headings, *rows = csv.reader(file)
    return {name: [float(row[nth]) for row in rows] for nth, name in enumerate(headings)}


def kept_rows(columns: Columns) -> list[int]:
    """The rows between which the watched columns are straight, in space and in temperature."""

    def is_straight(across: Sequence[float], values: Sequence[float], first: int, last: int) -> bool:
        slack, run = TOLERANCE * (max(values) - min(values)), across[last] - across[first]
        slope = (values[last] - values[first]) / run if run else 0.0
        line = (values[first] + slope * (across[row] - across[first]) for row in range(first, last))
        return all(abs(own - near) <= slack for own, near in zip(values[first:], line))

    watched = [columns[name] for name in WATCHED if name in columns]
    rows, count = [0], len(columns["T"])
    for row in range(2, count):
        bases = [columns["grid"], columns["T"]]
        if not all(is_straight(across, values, rows[-1], row) for across in bases for values in watched):
            rows.append(row - 1)
    return [*rows, count - 1]


def write_thinned(columns: Columns, species: list[str], path: Path) -> None:
    fresh = [name for name, values in columns.items() if name.startswith("Y_") and values[0] > 1e-6]
    products = [f"{kind}_{name}" for kind in ["Y", "wdot"] for name in species]
    names = [name for name in dict.fromkeys(STATE + fresh + products + PROPERTIES) if name in columns]
    rows = kept_rows(columns)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(names)
        writer.writerows([f"{columns[name][row]:.7g}" for name in names] for row in rows)
    print(f"{path}: {len(rows)} rows, burning at {columns['velocity'][0]:.4f} m/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("compute", formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    new.add_argument("ratios", type=float, nargs="+", help="equivalence ratios")
    new.add_argument("--fuel", required=True, help='by mole, as in "H2:1, CO:1"')
    new.add_argument("--name", default="flame", help="files are called NAME-RATIO.csv")
    new.add_argument("--mechanism", default="gri30.yaml", help="in Cantera's format")
    new.add_argument("--transport", default="unity-Lewis-number", help="or mixture-averaged, or multicomponent")
    new.add_argument("--temperature", type=float, default=300.0, help="of the fresh gas, in K")
    new.add_argument("--pressure", type=float, default=101325.0, help="in Pa")
    new.add_argument("--width", type=float, default=0.05, help="of the domain, in m")
    new.add_argument("--slope", type=float, default=0.015, help="smaller gives a finer grid")
    thin = commands.add_parser("thin")
    thin.add_argument("source", type=Path)
    thin.add_argument("target", type=Path)
    for command in [new, thin]:
        command.add_argument("--species", default="H2O,CO2,CO,H2", help="kept for the progress variable")
    arguments = parser.parse_args()
    species = [name.strip() for name in arguments.species.split(",")]
    if arguments.command == "thin":
        write_thinned(read(arguments.source), species, arguments.target)
        return
    for ratio in arguments.ratios:
        write_thinned(compute(arguments, ratio), species, Path(f"{arguments.name}-{ratio}.csv"))


if __name__ == "__main__":
    main()
