use haloflux_hydro::Deck;
use haloflux_run::Solver;

use crate::{Problem, serial};

#[test]
fn the_golden_decks_give_cloverleafs_totals() {
    let rows: Vec<_> = include_str!("golden/expected.csv").lines().skip(1).collect();
    assert_eq!(rows.len(), 12);
    for row in rows {
        let (name, numbers) = row.split_once(',').unwrap();
        let expected: Vec<f64> = numbers.split(',').map(|number| number.parse().unwrap()).collect();
        let path = format!("{}/tests/hydro/golden/{name}.in", env!("CARGO_MANIFEST_DIR"));
        let deck = Deck::parse(name, &std::fs::read_to_string(path).unwrap()).unwrap();
        let (steps, time, totals) = deck
            .on(3, serial(), |gas| {
                assert_eq!([deck.warnings(), gas.description().warnings.clone()].concat(), [""; 0]);
                gas.advance(deck.end_step())?;
                Ok((gas.step(), gas.time(), gas.totals()?))
            })
            .unwrap();
        let ours = [
            time,
            totals.volume,
            totals.mass,
            totals.pressure,
            totals.internal_energy,
            totals.kinetic_energy,
        ];
        let errors: Vec<_> = ours
            .iter()
            .zip(&expected[1..])
            .map(|(ours, theirs)| (ours / theirs - 1.0).abs())
            .collect();
        println!(
            "{name}: {steps} steps, worst error {:.1e}",
            errors.iter().copied().fold(0.0, f64::max)
        );
        assert_eq!(steps as f64, expected[0], "{name}");
        assert!(errors.iter().all(|&error| error < 1e-11), "{name}: {errors:?}");
    }
}
