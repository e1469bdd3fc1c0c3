//! Scans as their users save them.

use std::io::{Cursor, Write};

use haloflux::grid::{Index, Region};
use haloflux::io::VoxelFile;
use tiff::encoder::{Compression, TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::harness::*;

const SHAPE: [usize; 3] = [12, 8, 6];

/// A duct along x, with a notch that no symmetry maps onto itself.
fn label([x, y, z]: Index) -> u8 {
    u8::from(!((2..6).contains(&y) && (1..4).contains(&z)) || [x, y, z] == [3, 2, 1])
}

fn bytes() -> Vec<u8> {
    Region::from_shape(SHAPE).indices().map(label).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn npy(kind: &str, is_fortran: bool, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': (6, 8, 12), }}\n");
    [&b"\x93NUMPY\x01\0"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes(), data]
        .concat()
}

/// `looks` is the tag that says how the values are shown: 0 is inverted, and 3 a palette.
fn tiff(data: &[u8], looks: u16, about: &str) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap().with_compression(Compression::Lzw);
    for slice in data.chunks(96) {
        let mut image = encoder.new_image::<colortype::Gray8>(12, 8).unwrap();
        image.encoder().write_tag(Tag::PhotometricInterpretation, looks).unwrap();
        image.encoder().write_tag(Tag::ImageDescription, about).unwrap();
        image.write_data(slice).unwrap();
    }
    file.into_inner()
}

fn meta(more: &str) -> String {
    format!(
        "ObjectType = Image\r\nNDims = 3\r\nDimSize = 12 8 6\r\nElementType = MET_UCHAR\r\n{more}\r\n"
    )
}

fn text(gap: &str) -> String {
    let row = |row: &[u8]| Vec::from_iter(row.iter().map(u8::to_string)).join(gap) + "\r\n";
    bytes().chunks(12).map(row).collect()
}

/// Each file, and whether it tells its own shape.
fn write_all(scratch: &Scratch) -> Vec<(&'static str, bool)> {
    let (plain, cells) = (bytes(), Region::from_shape([6, 8, 12]));
    let wide =
        |encode: fn(u8) -> Vec<u8>| Vec::from_iter(plain.iter().flat_map(|&own| encode(own)));
    let nrrd = "NRRD0004\n# a scan\ntype: unsigned short\ndimension: 3\nsizes: 12 8 6\nendian: big\nencoding: gzip\n\n";
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (z, slice) in (8..).zip(plain.chunks(96)) {
        scratch.write(&format!("slices/rock_{z}.tif"), tiff(slice, 1, ""));
        archive
            .start_file(format!("rock/{z}.png"), zip::write::SimpleFileOptions::default())
            .unwrap();
        png::Encoder::new(&mut archive, 12, 8)
            .write_header()
            .unwrap()
            .write_image_data(slice)
            .unwrap();
    }
    scratch.write("slices/preview.tif", "no picture");
    let files = [
        ("a.raw", false, plain.clone()),
        ("a.raw.gz", false, [gzip(&plain[..99]), gzip(&plain[99..])].concat()),
        ("little.raw", false, wide(|own| vec![own, 0])),
        ("big.raw", false, wide(|own| vec![0, own])),
        ("a.txt", false, format!("\u{feff}# rock 1\n{}", text(" ")).into()),
        ("a.csv.gz", false, gzip(text(".0e+00,").as_bytes())),
        ("digits.dat", false, text("").into()),
        (
            "wide.txt",
            false,
            "\u{feff}"
                .encode_utf16()
                .chain(text("\t").encode_utf16())
                .flat_map(u16::to_le_bytes)
                .collect(),
        ),
        ("a.npy", true, npy("|b1", false, &plain)),
        (
            "real.npy.gz",
            true,
            gzip(&npy("<f8", false, &wide(|own| f64::from(own).to_le_bytes().into()))),
        ),
        (
            "fortran.npy",
            true,
            npy("|i1", true, &Vec::from_iter(cells.indices().map(|[z, y, x]| label([x, y, z])))),
        ),
        ("a.tif", true, tiff(&plain, 1, "")),
        ("inverted.tif.gz", true, gzip(&tiff(&plain, 0, ""))),
        ("palette.tif", true, tiff(&plain, 3, "ImageJ=1.54\nimages=6\nchannels=6\n")),
        ("a.mha", true, [meta("ElementDataFile = LOCAL").as_bytes(), &plain].concat()),
        ("a.mhd", true, meta("ElementDataFile = a.raw.gz\n//crop 0 0 0 4 4 4").into()),
        ("a.nrrd", true, [nrrd.as_bytes(), &gzip(&wide(|own| vec![0, own]))].concat()),
        ("slices.zip", true, archive.finish().unwrap().into_inner()),
    ];
    files.iter().for_each(|(name, _, contents)| scratch.write(name, contents));
    files.iter().map(|own| (own.0, own.1)).chain([("slices", true)]).collect()
}

#[test]
fn every_format_gives_the_same_voxels_in_any_box() {
    let scratch = Scratch::new();
    for (name, has_header) in write_all(&scratch) {
        let file = VoxelFile::open(&scratch.path(name), (!has_header).then_some(SHAPE)).unwrap();
        assert_eq!(file.shape(), SHAPE, "{name}");
        for region in [Region::from_shape(SHAPE), Region { lo: [2, 1, 1], hi: [5, 4, 3] }] {
            let mut voxels = Vec::new();
            file.read_rows(region, |row, values| voxels.extend(row.indices().zip(values.to_vec())))
                .unwrap();
            assert_eq!(
                voxels,
                Vec::from_iter(region.indices().map(|cell| (cell, label(cell).into()))),
                "{name}"
            );
        }
    }
}

#[test]
fn raw_bytes_that_could_be_printed_are_no_text() {
    let scratch = Scratch::new();
    scratch.write("solid.dat", [255; 576]);
    assert_eq!(
        VoxelFile::open(&scratch.path("solid.dat"), Some(SHAPE)).unwrap().format(),
        "raw, 8 bits"
    );
}

#[test]
fn a_damaged_scan_is_refused_and_never_panics() {
    let scratch = Scratch::new();
    for (name, has_header) in write_all(&scratch).into_iter().filter(|own| own.0 != "slices") {
        let whole = std::fs::read(scratch.path(name)).unwrap();
        let read = |contents: &[u8]| {
            scratch.write(&format!("bad_{name}"), contents);
            let file = VoxelFile::open(
                &scratch.path(format!("bad_{name}")),
                Some(SHAPE).filter(|_| !has_header),
            )?;
            file.read_rows(Region::from_shape(file.shape()), |_, _| ())
        };
        assert!(read(&whole[..whole.len() * 3 / 5]).is_err(), "{name}");
        for place in (0..whole.len().min(240)).step_by(3) {
            let mut changed = whole.clone();
            changed[place] ^= 1 << (place % 8);
            _ = read(&changed);
        }
    }
}

#[test]
fn the_size_of_a_voxel_comes_from_the_flag_or_from_the_file() {
    let scratch = Scratch::new();
    scratch.write("a.raw", bytes());
    scratch.write("a.tif", tiff(&bytes(), 1, "ImageJ=1.54\nimages=6\nunit=mm\nspacing=1\n"));
    scratch.write("a.nhdr", "NRRD0005\ntype: uint8\nsizes: 12 8 6\nencoding: raw\nspace units: \"nm\" \"nm\" \"nm\"\nspace directions: (0,50,0) (-50,0,0) (0,0,50)\ndata file: a.raw\n");
    for (name, spacing) in [
        ("um", "5.3 5.3 5.3"),
        ("mm", "0.0053 0.0053 0.0053"),
        ("none", "1 1 1"),
        ("uneven", "2 2 5"),
    ] {
        scratch.write(
            &format!("{name}.mhd"),
            meta(&format!("ElementSpacing = {spacing}\nElementDataFile = a.raw")),
        );
    }
    for (arguments, size, is_doubted) in [
        ("a.raw --shape 12x8x6 --voxel-size 5.3um", 5.3e-6, false),
        ("a.tif", 1e-3, false),
        ("a.tif --voxel-size 2mm", 2e-3, true),
        ("a.nhdr", 5e-8, false),
        ("um.mhd", 5.3e-6, true),
        ("mm.mhd", 5.3e-6, true),
    ] {
        let summary = scratch
            .summary(&format!("permeability {arguments} --steps 0 --set output.pictures=[]"));
        assert_eq!(
            (
                result(&summary, "voxel_size_m"),
                summary["warnings"].to_string().contains("voxel size")
            ),
            (size, is_doubted),
            "{arguments}"
        );
    }
    scratch.run("permeability none.mhd").fails(2, &["--voxel-size", "without a known unit"]);
    scratch.run("permeability uneven.mhd").fails(2, &["no cubes"]);
    scratch.run("permeability uneven.mhd --voxel-size 2um").fails(2, &["no cubes"]);
    scratch.run("permeability a.raw --shape 12x8x6 --voxel-size 5.3 --march").fails(2, &["5.3um"]);
    scratch.run("permeability a.tif --voxel-size 5.3").fails(2, &["in metres", "5.3um"]);
    scratch.run("permeability a.tif --voxel-size 5.3e-6um").fails(2, &["5.3e-12 metres"]);
}

#[test]
fn labels_thresholds_and_crops_choose_the_pores() {
    let scratch = Scratch::new();
    let cells = || Region::from_shape(SHAPE).indices();
    scratch.write("a.npy", npy("|u1", false, &bytes()));
    scratch.write(
        "three.npy",
        npy(
            "|u1",
            false,
            &Vec::from_iter(
                cells().map(|cell| [2 * (cell[0] as u8 % 2), 1][usize::from(label(cell))]),
            ),
        ),
    );
    scratch.write(
        "grey.npy",
        npy(
            "|u1",
            false,
            &Vec::from_iter(
                cells().map(|cell| 100 * label(cell) + 40 + (cell[0] * cell[1]) as u8 % 50),
            ),
        ),
    );
    let measure =
        |arguments: &str| scratch.summary(&format!("permeability {arguments} --voxel-size 1um"));
    let expected = measure("a.npy");
    for same in
        ["three.npy --pore 0,2", "grey.npy --threshold 140", "grey.npy --pore 0..139 --ranks 3"]
    {
        assert_eq!(measure(same)["results"], expected["results"], "{same}");
    }
    assert_eq!(result(&measure("a.npy --crop 4:,2:6,1:4"), "porosity"), 1.0);
    let ended = scratch.run("permeability three.npy --voxel-size 1um --pore 2,0").succeeds();
    assert!(
        ended.stdout.contains("0: 12.50% pore, 1: 75.17% solid, 2: 12.33% pore"),
        "{}",
        ended.stdout
    );
    scratch
        .write("white.npy", npy("|u1", false, &Vec::from_iter(bytes().iter().map(|own| 1 - own))));
    assert!(
        measure("white.npy")["warnings"].to_string().contains("the label 0 was taken for pore")
    );
    scratch
        .run("permeability grey.npy --voxel-size 1um")
        .fails(2, &["no segmented scan", "--threshold"]);
    scratch
        .run("permeability a.npy --voxel-size 1um --crop 0:13,:,:")
        .fails(2, &["a crop", "12x8x6"]);
    let case = "[lbm]\ncells = [12, 8, 6]\nsides.x = 'periodic'\ndarcy_flow = 'x'\nsolids = [{ voxels = { file = 'grey.npy', threshold = 140 } }]";
    scratch.write("case.toml", case);
    assert_eq!(
        result(&scratch.summary("run case.toml --steps 2"), "porosity"),
        result(&expected, "porosity")
    );
}

#[test]
fn a_slip_in_a_shape_or_a_folder_is_named() {
    let scratch = Scratch::new();
    write_all(&scratch);
    let run = |arguments: &str| {
        scratch.run(&format!("permeability {arguments} --voxel-size 1um --steps 0"))
    };
    let finer = Region::from_shape([36, 24, 18]).indices().map(|cell| label(cell.map(|at| at / 3)));
    scratch.write("fine.raw", Vec::from_iter(finer));
    run("fine.raw --shape 18x24x36")
        .fails(2, &["18x24x36 looks reversed", "36x24x18", "--trust-shape"]);
    run("fine.raw --shape 18x24x36 --march").fails(2, &["looks reversed"]);
    run("fine.raw --shape 18x24x36 --trust-shape").succeeds();
    run("a.npy --shape 6x8x12").fails(2, &["has 12x8x6 voxels", "reversed"]);
    run("a.raw --shape 12x8x3").fails(2, &["has 576 bytes", "need 288"]);
    run("a.raw").fails(2, &["--shape", "576 bytes"]);
    run("a.txt --shape 12x8x7").fails(2, &["text with 576 values", "need 672"]);
    scratch.write("crop.mhd", meta("ElementDataFile = a.raw\ncrop 0 0 0 4 4 4"));
    run("crop.mhd").fails(2, &["the command \"crop\""]);
    std::fs::remove_file(scratch.path("slices/rock_10.tif")).unwrap();
    run("slices").fails(2, &["missing", "rock_9.tif and rock_11.tif"]);
    // Layers are alike along x and y in either shape.
    scratch.write(
        "slit.raw",
        Vec::from_iter(
            Region::from_shape([100, 4, 20]).indices().map(|cell| u8::from(cell[2] % 19 == 0)),
        ),
    );
    run("slit.raw --shape 100x4x20").succeeds();
    // A slice of the reversed shape would be one period of these tubes.
    let is_solid = |[_, y, z]: Index| (y % 20 - 10).pow(2) + (z % 20 - 10).pow(2) > 36;
    scratch.write(
        "tubes.raw",
        Vec::from_iter(Region::from_shape([60, 40, 30]).indices().map(is_solid).map(u8::from)),
    );
    run("tubes.raw --shape 60x40x30").succeeds();
}
