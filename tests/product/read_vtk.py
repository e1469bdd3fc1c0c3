"""Print, as JSON, what VTK's own readers find in a .pvd or .xdmf series, or NumPy's in a .npy file."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy
from vtkmodules.vtkCommonDataModel import vtkDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader
from vtkmodules.vtkIOXML import vtkXMLPImageDataReader


def describe(time: float, image: vtkDataSet) -> dict[str, object]:
    cells = image.GetCellData()
    arrays = [cells.GetArray(nth) for nth in range(cells.GetNumberOfArrays())]
    return {
        "time": time,
        "bounds": image.GetBounds(),
        "arrays": {
            array.GetName(): [array.GetValue(nth) for nth in range(array.GetNumberOfValues())]
            for array in arrays
        },
    }


def read_pvd(series: Path) -> list[dict[str, object]]:
    snapshots = []
    for entry in ElementTree.parse(series).iter("DataSet"):
        reader = vtkXMLPImageDataReader()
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


def read_npy(path: Path) -> list[dict[str, object]]:
    array = numpy.load(path)
    return [{"shape": array.shape, "values": array.ravel().tolist()}]


if __name__ == "__main__":
    path = Path(sys.argv[1])
    json.dump({".pvd": read_pvd, ".xdmf": read_xdmf, ".npy": read_npy}[path.suffix](path), sys.stdout)
