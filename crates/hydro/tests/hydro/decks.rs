//! Decks as people write them.

use haloflux_core::{Error, Result};
use haloflux_hydro::Deck;
use haloflux_run::Solver;
use proptest::prelude::*;

use crate::{Problem, seeded};

const PLAIN: &str = "*clover
 state 1 density=0.2 energy=1.0
 state 2 density=1.0 energy=2.5 geometry=rectangle xmin=0.0 xmax=5.0 ymin=0.0 ymax=1.0
 x_cells=12
 y_cells=4
 xmax=10.0
 ymax=2.0
 initial_timestep=0.01
 end_step=5
*endclover
";

/// The final state's hash, and all warnings.
fn run(text: &str) -> Result<(String, String)> {
    let deck = Deck::parse("clover.in", text)?;
    deck.alone(|gas| {
        gas.advance(deck.end_step())?;
        Ok((
            gas.state_hash()?.to_string(),
            [deck.warnings(), gas.description().warnings.clone()].concat().join("\n"),
        ))
    })
}

#[test]
fn every_way_to_write_a_deck_gives_the_same_run() {
    let edit = |from: &str, to: &str| {
        assert!(PLAIN.contains(from), "{from}");
        PLAIN.replace(from, to)
    };
    let (first, second) = (PLAIN.lines().nth(1).unwrap(), PLAIN.lines().nth(2).unwrap());
    let quiet = [
        PLAIN.to_uppercase(),
        format!("\u{feff}{}", edit("\n", "\r\n")),
        edit("\n", "\r"),
        edit("=", " "),
        edit("x_cells=", "x_cells\t= ,\u{a0}"),
        edit("\n y_cells", ", y_cells"),
        edit("\n y_cells", " ! y_cells=9 # too\n; x_cells=3\n\n y_cells"),
        edit(" geometry", " \\\n\n! between\n geometry"),
        edit("energy=2.5", "energy=\n2.5"),
        edit("x_cells=12", "x_cells=99 x_cells\n+12"),
        edit("x_cells=12", "x_cells=12.0"),
        edit("0.01", "1e-2"),
        edit("0.01", "1.0D-2"),
        edit("0.01", "1.0-2"),
        edit("*endclover\n", ""),
        edit(" y_cells", "*other\n x_cells=5\n*endother\n y_cells"),
        edit(" end_step", " use_c_kernels tiles_per_chunk 4 profiler_on end_step"),
        edit(&format!("{first}\n{second}"), &format!("{second}\n{first}")),
        edit("state 2", "state 7"),
        format!("x_cells=3 # outside\n{PLAIN}x_cells=3"),
    ];
    let noted = [
        (edit(" y_cells", "# x_cells=3\n y_cells"), "line 5: `#` is taken to start a comment"),
        (edit(" ymin", &format!("{:99}ymin", "")), "line 3: long lines are read whole"),
        (
            edit(" y_cells", " x_cell=3 y_cells"),
            "line 5: the unknown word `x_cell` is skipped; did you mean `x_cells`?",
        ),
        (
            edit("ymax=1.0", "ymax=1.0 end_step=1"),
            "`end_step` is skipped, because the rest of this line belongs to state 2",
        ),
        (
            edit(" x_cells", " radius=3\n x_cells"),
            "`radius` is skipped, because it is not on a state's line",
        ),
        (edit("*clover", "*clover x_cells=3"), "the words after `*clover` are skipped"),
        (PLAIN.repeat(2), "line 11: only the first `*clover` block is read"),
        (edit(" xmin=0.0", ""), "state 2 lacks `xmin`"),
        (
            edit(" x_cells", " state 3 density=9\n x_cells"),
            "state 3 paints nothing: it has no `geometry`",
        ),
        (edit(" x_cells", " state 3 geometry=circel\n x_cells"), "did you mean `circle`?"),
        (
            edit(" x_cells", " state 3 density=9 geometry=point xmin=5 ymin=1\n x_cells"),
            "state 3 paints nothing",
        ),
        (edit(" x_cells", " test_problem 9 x_cells"), "there is no test problem 9"),
    ];
    let (hash, _) = run(PLAIN).unwrap();
    assert_ne!(hash, run(&edit("0.01", "0.02")).unwrap().0);
    for (text, warning) in quiet.map(|text| (text, "")).into_iter().chain(noted) {
        let (ours, warnings) = run(&text).unwrap();
        assert_eq!(ours, hash, "{text}");
        assert!(
            warnings.contains(warning) && warnings.lines().count() == warning.lines().count(),
            "{text}\n{warnings}"
        );
    }
}

#[test]
fn a_bad_deck_is_refused_with_its_line() {
    for (from, to, parts) in [
        ("*clover", "clover", ["no line starts with `*clover`", "clover.in"]),
        ("x_cells=12", "x_cells=12.5", ["`x_cells`: expected a whole number", "line 4"]),
        ("x_cells=12", "x_cells=0", ["`x_cells`", "line 4"]),
        ("x_cells=12", "x_cells=9999999999", ["at most 2^30", "line 4"]),
        ("x_cells=12", "x_cells=", ["found `y_cells`", "line 4"]),
        ("end_step=5", "end_step", ["`end_step` needs a value", "line 9"]),
        ("xmax=10.0", "xmax=nan", ["`xmax`: expected a number", "line 6"]),
        ("xmax=10.0", "xmax=-1", ["must be above `xmin`", "line 6"]),
        ("0.01", "0", ["`initial_timestep`: must be positive", "line 8"]),
        ("density=0.2", "", ["`density`: must be positive", "line 2"]),
        ("energy=2.5", "energy=-1", ["`energy`: must be at least 0", "line 3"]),
        ("state 2", "state 1", ["state 1 is described twice", "line 3"]),
        ("state 2", "state 0", ["1 or more", "line 3"]),
        ("state 1", "state 3", ["needs `state 1`", "clover.in"]),
    ] {
        let error = run(&PLAIN.replace(from, to)).unwrap_err();
        assert!(
            error.exit_status() == 2 && parts.iter().all(|part| error.to_string().contains(part)),
            "{to}: {error}"
        );
    }
}

/// The leak leaves a node on the wall with a negative mass, and so a negative Courant number.
#[test]
fn a_block_that_moves_off_a_wall_gives_cloverleafs_totals() {
    let deck = "*clover\nstate 1 density=0.125 energy=0.1 xvel=-0.3 yvel=-0.3\nx_cells=33 y_cells=10 xmax=10.0 ymax=5.0\n\
                state 2 density=3.0 energy=2.5 xvel=-0.8 yvel=-0.7 geometry=rectangle xmin=5.0 xmax=6.0 ymin=4.0 ymax=4.5";
    let totals = Deck::parse("clover.in", deck)
        .unwrap()
        .alone(|gas| gas.advance(20).and_then(|()| gas.totals()))
        .unwrap();
    assert_eq!(
        format!("{:.3} {:.3} {:.3}", totals.mass, totals.internal_energy, totals.kinetic_energy),
        "8.116 3.684 3.040"
    );
}

#[test]
fn two_cells_are_warned_of_unless_the_gas_is_uniform_along_them() {
    let two_rows = PLAIN.replace("y_cells=4", "y_cells=2");
    assert!(run(&two_rows).unwrap().1.contains("so few cells along y"));
    assert_eq!(run(&two_rows.replace("ymax=1.0", "ymax=2.0")).unwrap().1, "");
}

#[test]
fn a_deck_ends_as_in_cloverleaf() {
    let steps = |ending: &str| {
        let deck = Deck::parse(
            "clover.in",
            &PLAIN.replace(
                "end_step=5",
                &format!("initial_timestep=0.125 max_timestep=0.125 {ending}"),
            ),
        )?;
        deck.alone(|gas| gas.advance(deck.end_step()).map(|()| gas.step()))
    };
    // The margin vanishes against a time of 1 or more, so landing on that does not end the run.
    for (ending, expected) in [
        ("end_step=0", 1),
        ("end_time=0", 1),
        ("end_time=0.3", 3),
        ("end_time=0.5", 4),
        ("end_time=2", 17),
    ] {
        assert_eq!(steps(ending).unwrap(), expected, "{ending}");
    }
    let error = steps("max_timestep=9e-8").unwrap_err();
    assert!(
        matches!(&error, Error::BlowUp { step: 1, place, .. } if place.contains("`max_timestep`")),
        "{error}"
    );
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_mangled_deck_never_panics(edits in prop::collection::vec((0..PLAIN.len(), 0..9_usize, "[-+.0=ed*\\\\!# \né]{0,2}|state |\\*a\n| \\\\\n"), 1..4)) {
        let mut text: Vec<char> = PLAIN.chars().collect();
        for (start, len, insert) in edits {
            text.splice(start.min(text.len())..(start + len).min(text.len()), insert.chars());
        }
        let deck = Deck::parse("clover.in", &String::from_iter(text)).and_then(|mut deck| {
            deck.set(&"x_cells=5".parse()?).and(deck.set(&"y_cells=3".parse()?)).map(|()| deck)
        });
        let outcome = deck.and_then(|deck| deck.alone(|gas| gas.advance(2)));
        prop_assert!(outcome.as_ref().err().is_none_or(|error| error.exit_status() > 1), "{outcome:?}");
    }
}
