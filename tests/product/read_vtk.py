"""Print, as JSON, what VTK's own reader finds in each snapshot of a ParaView series."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

from vtkmodules.vtkIOXML import vtkXMLPImageDataReader


def read_snapshot(path: Path) -> dict[str, object]:
    reader = vtkXMLPImageDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    image = reader.GetOutput()
    cells = image.GetCellData()
    arrays = [cells.GetArray(nth) for nth in range(cells.GetNumberOfArrays())]
    return {
        "bounds": image.GetBounds(),
        "arrays": {
            array.GetName(): [array.GetValue(nth) for nth in range(array.GetNumberOfValues())]
            for array in arrays
        },
    }


def main(series: Path) -> None:
    snapshots = [
        {"time": float(entry.attrib["timestep"]), **read_snapshot(series.parent / entry.attrib["file"])}
        for entry in ElementTree.parse(series).iter("DataSet")
    ]
    json.dump(snapshots, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
