//! The formats that are not read, and how to convert each.

use haloflux_core::Error;
use memchr::memmem;

const BY_GMSH: &str =
    "convert it with `gmsh FILE -save -o mesh.msh`, and check its boundaries' names";
const BY_SU2: &str = "convert it with SU2's `SU2_DEF`, which keeps its boundaries' names, or export it from its program as Fluent's text `.msh`. \
    `gmsh FILE -save -o mesh.msh` reads some, and loses the names";
const BY_MESHIO: &str = "convert it with `meshio convert --output-format gmsh22 FILE mesh.msh`, and check its boundaries' names";
const BY_MESHING: &str = "mesh the fluid with `gmsh -3`, or use the surface as a solid in lbm";
const BY_EXPORT: &str = "export it from its program as Fluent's text `.msh`, or as SU2's format";

/// Each one's name, its endings, some bytes near its start, and the remedy. The first that fits is named.
const FORMATS: &[(&str, &[&str], &[u8], &str)] = &[
    (
        "a file of parts, which ranks cannot read packed or through a pipe",
        &[],
        b"HFXPART1",
        "unpack it with `gunzip`",
    ),
    ("a CGNS file", &["cgns"], b"ADF Database", BY_SU2),
    ("a MED file", &["med"], b"ENS_MAA", BY_GMSH),
    ("a file of Fluent's in HDF5", &["h5"], b"", BY_EXPORT),
    ("an Exodus file", &["exo", "e", "ex2"], b"CDF\x01", BY_MESHIO),
    ("an HDF5 file, such as CGNS", &[], b"\x89HDF", BY_SU2),
    ("in version 1 of Gmsh's format", &[], b"$NOD", BY_GMSH),
    ("a script of Gmsh's", &["geo"], b"", "mesh it with `gmsh -2` or `gmsh -3`"),
    ("a legacy VTK file", &["vtk"], b"# vtk DataFile", BY_GMSH),
    ("a VTK file", &["vtu", "pvtu"], b"<VTKFile", BY_MESHIO),
    ("an XDMF file", &["xdmf", "xmf"], b"<Xdmf", BY_MESHIO),
    ("an I-deas universal file", &["unv"], b"", BY_GMSH),
    ("a Medit file", &["mesh", "meshb"], b"MeshVersionFormatted", BY_GMSH),
    ("a Nastran file", &["bdf", "nas"], b"BEGIN BULK", BY_GMSH),
    ("an Abaqus file", &["inp"], b"", BY_MESHIO),
    ("a Gambit neutral file", &["neu"], b"GAMBIT NEUTRAL", BY_GMSH),
    ("a Plot3D file", &["p3d", "p2dfmt", "p3dfmt", "xyz", "x"], b"", BY_GMSH),
    ("a UGRID file", &["ugrid"], b"", BY_MESHIO),
    ("a Netgen file", &["vol"], b"", BY_MESHIO),
    ("a Tecplot file", &["plt", "tec"], b"#!TDV", BY_MESHIO),
    ("a file of STAR-CCM+'s or CFX's", &["ccm", "sim", "def", "gtm"], b"", BY_EXPORT),
    ("a surface, with no cells inside", &["stl", "obj", "ply"], b"facet normal", BY_MESHING),
    ("a CAD model", &["step", "stp", "iges", "igs", "brep"], b"ISO-10303", BY_MESHING),
    ("a pointer of Git LFS's", &[], b"git-lfs.github.com", "fetch the mesh with `git lfs pull`"),
];

/// For a file that starts so, and whose name has this ending.
pub(super) fn refusal(start: &[u8], ending: &str) -> Error {
    let start = &start[..start.len().min(1024)];
    let fits = |(_, endings, sign, _): &&(&str, &[&str], &[u8], &str)| {
        endings.contains(&ending) || !sign.is_empty() && memmem::find(start, sign).is_some()
    };
    let (what, remedy) = match FORMATS.iter().find(fits) {
        _ if start.is_empty() => ("empty", None),
        Some(&(name, _, _, remedy)) => (name, Some(remedy)),
        None => {
            ("of no known format: it has neither Gmsh's `$MeshFormat` nor SU2's `NDIME=`", None)
        }
    };
    let remedy = remedy.map(|remedy| format!("\nremedy: {remedy}")).unwrap_or_default();
    Error::Input(format!(
        "it is {what}. A mesh must be Gmsh's 2.2 or 4.1, SU2's, Fluent's text, or OpenFOAM's `polyMesh`{remedy}"
    ))
}
