//! Every reader is fed cut and mutated input. None may panic, or size anything by what it is told.

use std::io::Write;

use haloflux::comm::{ExchangerKind, in_process};
use haloflux::dns::DnsConfig;
use haloflux::fem::FemConfig;
use haloflux::fv::FvConfig;
use haloflux::grid::{Region, Split};
use haloflux::hydro::{Deck, HydroConfig};
use haloflux::lbm::LbmConfig;
use haloflux::run::{Blueprint, Case, Context, Override, SolverConfig, Tuning};
use haloflux_io::checkpoint::Checkpoint;
use haloflux_io::{Table, VoxelFile, read_text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::elements::WAKE;
use crate::harness::*;
use crate::jets::BURNER;
use crate::surfaces::{ascii, binary, cuboid, polygons};
use crate::wind_tunnel::TUNNEL;

/// `sample` with a few stretches replaced, and perhaps cut off.
fn mangled(sample: &[u8]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let words = ["-", "1e308", "9999999999", "nan", "0", "[", "]", "{", "\"", "\n", ".", "=", "é"]
        .map(|word| word.as_bytes().to_vec());
    let insert =
        prop_oneof![prop::sample::select(words.to_vec()), prop::collection::vec(any::<u8>(), 0..3)];
    let (sample, len) = (sample.to_vec(), sample.len());
    (prop::collection::vec((0..len, 0..3_usize, insert), 0..3), 0..5 * len).prop_map(
        move |(edits, end)| {
            let mut bytes = sample.clone();
            for (start, removed, insert) in edits {
                bytes.splice(start.min(bytes.len())..(start + removed).min(bytes.len()), insert);
            }
            bytes.truncate(end);
            bytes
        },
    )
}

/// Sets a problem up if it is small, and otherwise only outlines it. Only bad input may fail.
/// Gives whether it was accepted.
fn try_out(
    case: &Case,
    blueprint: &(impl Fn() -> haloflux::Result<Box<dyn Blueprint>> + Sync),
) -> bool {
    let outcome = in_process(1, |comm| {
        let mut tuning = Tuning::default();
        tuning.threads = Some(1);
        let (context, blueprint) = (Context::new(comm, tuning)?, blueprint()?);
        let is_small = blueprint.outline(&context)?.domain.region().len() < 50_000;
        if is_small { case.prepare(&*blueprint, &context).map(drop) } else { Ok(()) }
    });
    assert!(outcome.as_ref().err().is_none_or(|error| error.exit_status() == 2), "{outcome:?}");
    outcome.is_ok()
}

/// The input, and whether it is still the sample, which must then be accepted.
fn trials(sample: &[u8]) -> impl Strategy<Value = (Vec<u8>, bool)> + use<> {
    let whole = sample.to_vec();
    mangled(sample).prop_map(move |bytes| (bytes.clone(), bytes == whole))
}

fn accepts<C: SolverConfig + Sync>(bytes: &[u8]) -> bool {
    Case::parse("case.toml", &String::from_utf8_lossy(bytes))
        .is_ok_and(|case| try_out(&case, &|| case.blueprint::<C>()))
}

fn gzipped_sample() -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&(0..60).collect::<Vec<u8>>()).unwrap();
    encoder.finish().unwrap()
}

const CHECKPOINT: &[u8] = include_bytes!("../fixtures/hydro-1/checkpoint_00000007.hfx");
const AEROFOIL: &str = "[flow]\nmach = 0.8\nalpha = 1.25\n[mesh]\nnaca.cells = [24, 8]\n[boundaries]\nairfoil = 'wall'\nfarfield = 'farfield'\n[fv]\ncfl = 5\n";
const OUTPUT: &str = "exports = [{ normal = 'y', layer = 2, stride = 2 }]\nprobes = [{ from = [0, 0], to = [1, 0.5], samples = 4 }]";

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn cases((bytes, is_whole) in prop_oneof![trials(OBSTACLES.as_bytes()), trials(format!("{BLAST}{OUTPUT}").as_bytes())]) {
        let is_accepted = Case::parse("case.toml", &String::from_utf8_lossy(&bytes))
            .is_ok_and(|case| try_out(&case, &|| if case.solver(&[("lbm", &[]), ("hydro", &[])])? == 0 { case.blueprint::<LbmConfig>() } else { case.blueprint::<HydroConfig>() }));
        prop_assert!(is_accepted || !is_whole);
    }

    #[test]
    fn cases_in_si_units((bytes, is_whole) in trials(TUNNEL.replace("stl.file = \"sphere.stl\"", "cylinder = { center = [0, 0, 0], radius = 50 }").replace("name = \"fin\", ", "").replace("name = \"ball\"", "name = \"ball\", area = 1").replace("0.17, 0.13", "0.05, 0.03").as_bytes())) {
        prop_assert!(accepts::<LbmConfig>(&bytes) || !is_whole);
    }

    #[test]
    fn finite_element_cases((bytes, is_whole) in trials(WAKE.as_bytes())) {
        prop_assert!(accepts::<FemConfig>(&bytes) || !is_whole);
    }

    #[test]
    fn finite_volume_cases((bytes, is_whole) in trials(AEROFOIL.as_bytes())) {
        prop_assert!(accepts::<FvConfig>(&bytes) || !is_whole);
    }

    #[test]
    fn surfaces((bytes, is_whole) in prop_oneof![trials(ascii(&cuboid([1.5; 3], [4.0; 3])).as_bytes()), trials(&binary("solid", &cuboid([1.5; 3], [4.0; 3])))]) {
        let scratch = Scratch::new();
        scratch.write("body.stl", bytes);
        let text = format!("[lbm]\ncells = [6, 6, 6]\ntau = 1\ncurved_walls = 'interpolated'\nsolids = [{{ stl.file = {:?} }}]", scratch.path("body.stl"));
        prop_assert!(accepts::<LbmConfig>(text.as_bytes()) || !is_whole);
    }

    #[test]
    fn surfaces_of_polygons((ending, (bytes, is_whole)) in (0..4_usize).prop_flat_map(|nth| (Just(polygons()[nth].0), trials(&polygons()[nth].1)))) {
        let scratch = Scratch::new();
        scratch.write(&format!("body.{ending}"), bytes);
        let text = format!("[lbm]\ncells = [6, 6, 6]\ntau = 1\nsolids = [{{ stl.file = {:?} }}]", scratch.path(format!("body.{ending}")));
        prop_assert!(accepts::<LbmConfig>(text.as_bytes()) || !is_whole);
    }

    #[test]
    fn decks((bytes, is_whole) in trials(SOD_DECK.as_bytes())) {
        let is_accepted = Deck::parse("clover.in", &String::from_utf8_lossy(&bytes))
            .is_ok_and(|deck| try_out(&deck.case("clover").unwrap(), &|| Ok(Box::new(deck.clone()))));
        prop_assert!(is_accepted || !is_whole);
    }

    #[test]
    fn flags((change, is_change_whole) in trials(b"lbm.solids.0.sphere={center=[1,2,3],radius=2}"), (words, are_words_whole) in trials(b"2x0x3 put-pscw")) {
        let mut case = Case::parse("case.toml", OBSTACLES).unwrap();
        let is_set = String::from_utf8_lossy(&change).parse::<Override>().and_then(|change| case.set(&change)).is_ok();
        prop_assert!(is_set && try_out(&case, &|| case.blueprint::<LbmConfig>()) || !is_change_whole);
        for word in String::from_utf8_lossy(&words).split(' ') {
            prop_assert!(word.parse::<Split>().is_ok() || word.parse::<ExchangerKind>().is_ok() || !are_words_whole);
            if let Ok(split) = word.parse::<Split>() {
                prop_assert_eq!(split.to_string().parse::<Split>().ok(), Some(split));
            }
            if let Ok(kind) = word.parse::<ExchangerKind>() {
                prop_assert_eq!(kind.name().parse::<ExchangerKind>().ok(), Some(kind));
            }
        }
    }

    #[test]
    fn checkpoints_are_sound_only_if_untouched(bytes in mangled(CHECKPOINT)) {
        let scratch = Scratch::new();
        scratch.write("file", &bytes);
        let is_sound = in_process(1, |comm| match Checkpoint::open(comm, &scratch.path("file"))? {
            Ok(checkpoint) => Ok(checkpoint.verify(comm)?.is_ok()),
            Err(_) => Ok(false),
        });
        prop_assert_eq!(is_sound.unwrap()[0], bytes == CHECKPOINT);
    }

    #[test]
    fn voxels_text_and_tables((sample, is_sample_whole) in trials(&gzipped_sample()), (text, is_text_whole) in trials(b"\xff\xfea\0\r\0\n\0"), table in mangled(b"step,time,a\n0,0,1\n4,4,2\n8,8,3\n")) {
        let scratch = Scratch::new();
        [("sample", &sample), ("text", &text), ("table.csv", &table)].into_iter().for_each(|(name, bytes)| scratch.write(name, bytes));
        let mut voxels = Vec::<f32>::new();
        let read = VoxelFile::open(&scratch.path("sample"), Some([4, 3, 5])).and_then(|file| file.read_rows(Region::from_shape([4, 3, 5]), |_, row| voxels.extend(row)));
        prop_assert!(read.is_ok() && voxels.len() == 60 || read.is_err() && !is_sample_whole);
        let text = read_text(&scratch.path("text")).ok();
        prop_assert!(text.as_deref() == Some("a\n") || !is_text_whole);
        prop_assert!(text.is_none_or(|text| !text.contains(['\r', '\0'])));
        prop_assert!(Table::open(&scratch.path("table.csv"), &Table::heading(["a"]), 8).unwrap().thinned_rows(9).unwrap().len() <= 5);
    }
}

#[test]
fn size_and_nesting_are_limited() {
    let scratch = Scratch::new();
    let many = format!(
        "[lbm]\ncells = [4, 4]\ntau = 0\nsolids = [{}]",
        "{ cylinder = { center = [1, 1], radius = 1, axis = 'Z' } },".repeat(60_000)
    );
    for (text, part) in [
        ("#".repeat(5 << 20), "at most 4 MiB"),
        (format!("a = {}", "[".repeat(1 << 20)), "recurs"),
        (format!("[{}a]", "a.".repeat(1 << 19)), "recurs"),
        (many, "above 0.5"),
    ] {
        scratch.write("big.toml", text);
        scratch.run("run big.toml").fails(2, &[part]);
    }
    scratch
        .run(&format!("run case.toml --set {}a=1", "a.".repeat(9999)))
        .fails(2, &["at most 16 parts"]);
}

proptest! {
    // Fewer, because each builds a table of flames.
    #![proptest_config(seeded(200))]

    #[test]
    fn direct_simulations((bytes, is_whole) in trials(BURNER.as_bytes())) {
        prop_assert!(accepts::<DnsConfig>(&bytes) || !is_whole);
    }

    #[test]
    fn flames((bytes, is_whole) in trials(include_bytes!("../../crates/dns/flames/syngas-1.0.csv"))) {
        let scratch = Scratch::new();
        scratch.write("flame.csv", bytes);
        let text = format!("[dns]\ncells = [9]\nsize = [1]\ninitial.equivalence_ratio = 'x'\nflamelets.flames = [{:?}]", scratch.path("flame.csv"));
        prop_assert!(accepts::<DnsConfig>(text.as_bytes()) || !is_whole);
    }
}
