"""Print, as JSON, what VTK's own readers find in a series or a file, or NumPy's in a .npy file."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy
from vtkmodules.vtkCommonDataModel import vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
from vtkmodules.vtkIOXML import (
    vtkXMLPImageDataReader,
    vtkXMLPRectilinearGridReader,
    vtkXMLPUnstructuredGridReader,
    vtkXMLUnstructuredGridReader,
)

READERS = {
    ".pvti": vtkXMLPImageDataReader,
    ".pvtr": vtkXMLPRectilinearGridReader,
    ".pvtu": vtkXMLPUnstructuredGridReader,
}


def sizes(image: vtkDataSet) -> list[float]:
    """The volume of each cell, or in 2D its area."""
    measured = vtkCellSizeFilter()
    measured.SetInputData(image)
    measured.Update()
    areas, volumes = (measured.GetOutput().GetCellData().GetArray(name) for name in ("Area", "Volume"))
    return [areas.GetValue(nth) + volumes.GetValue(nth) for nth in range(image.GetNumberOfCells())]


def centres(image: vtkDataSet) -> list[float]:
    """Of each cell, x, y and z."""
    bounds = numpy.array([image.GetCell(nth).GetBounds() for nth in range(image.GetNumberOfCells())])
    return bounds.reshape(-1, 2).mean(axis=1).tolist()


def describe(time: float, image: vtkDataSet) -> dict[str, object]:
    cells = image.GetCellData()
    arrays = [cells.GetArray(nth) for nth in range(cells.GetNumberOfArrays())]
    return {
        "time": time,
        "bounds": image.GetBounds(),
        "centres": centres(image),
        "sizes": sizes(image) if image.IsA("vtkUnstructuredGrid") else [],
        "arrays": {
            array.GetName(): [array.GetValue(nth) for nth in range(array.GetNumberOfValues())]
            for array in arrays
        },
    }


def read_pvd(series: Path) -> list[dict[str, object]]:
    snapshots = []
    for entry in ElementTree.parse(series).iter("DataSet"):
        reader = READERS[Path(entry.attrib["file"]).suffix]()
        reader.SetFileName(str(series.parent / entry.attrib["file"]))
        reader.Update()
        snapshots.append(describe(float(entry.attrib["timestep"]), reader.GetOutput()))
    return snapshots


def read_xdmf(series: Path) -> list[dict[str, object]]:
    reader = vtkXdmfReader()
    reader.SetFileName(str(series))
    reader.UpdateInformation()
    snapshots = []
    for time in reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()):
        reader.UpdateTimeStep(time)
        snapshots.append(describe(time, reader.GetOutputDataObject(0)))
    return snapshots


def read_pvtu(path: Path) -> list[dict[str, object]]:
    """One entry for each cell."""
    reader, sizes = vtkXMLPUnstructuredGridReader(), vtkCellSizeFilter()
    reader.SetFileName(str(path))
    sizes.SetInputConnection(reader.GetOutputPort())
    sizes.Update()
    mesh = sizes.GetOutput()
    density, volumes = mesh.GetPointData().GetArray("density"), mesh.GetCellData().GetArray("Volume")
    cells = []
    for nth in range(mesh.GetNumberOfCells()):
        nodes = [mesh.GetCell(nth).GetPointId(corner) for corner in range(mesh.GetCellSize(nth))]
        corners = [[*mesh.GetPoint(node), density.GetValue(node)] for node in nodes]
        cells.append({"type": mesh.GetCellType(nth), "volume": volumes.GetValue(nth), "corners": corners})
    return cells


def read_vtu(path: Path) -> list[dict[str, object]]:
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    return [describe(0, reader.GetOutput())]


def read_npy(path: Path) -> list[dict[str, object]]:
    array = numpy.load(path)
    return [{"shape": array.shape, "values": array.ravel().tolist()}]


if __name__ == "__main__":
    path = Path(sys.argv[1])
    readers = {".pvd": read_pvd, ".xdmf": read_xdmf, ".pvtu": read_pvtu, ".vtu": read_vtu, ".npy": read_npy}
    json.dump(readers[path.suffix](path), sys.stdout)
