//! Flamelet tables, and the files that they come from.

use haloflux_run::Solver;

use crate::*;

const SYNGAS: &str = include_str!("../../flames/syngas-1.0.csv");

/// A row of states, from `progress` and `mixture_fraction` in x from 0 to 1.
fn states(flames: &str, progress: &str, fraction: &str) -> Result<[Vec<f64>; 3]> {
    let case = config(&format!(
        "cells = [101]\nsize = [1.01]\norigin = [-0.005]\nflamelets.flames = {flames}\n\
         initial = {{ progress = '{progress}', mixture_fraction = '{fraction}' }}"
    ));
    with_flow(&case, |flow| {
        Ok(["temperature", "density", "heat_release"].map(|name| field(flow, name, 0)))
    })
}

fn of_file(bytes: impl AsRef<[u8]>) -> Result<[Vec<f64>; 3]> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my flame.csv");
    std::fs::write(&path, bytes).unwrap();
    states(&format!("[{path:?}]"), "x", "0.1794")
}

/// The built-in flame, with each cell changed. The row of headings is number 0.
fn changed(separator: &str, change: impl Fn(usize, &str, &str) -> Option<String>) -> String {
    let headings = Vec::from_iter(SYNGAS.lines().next().unwrap().split(','));
    let line = |(row, line): (usize, &str)| {
        Vec::from_iter(
            line.split(',').zip(&headings).filter_map(|(cell, heading)| change(row, heading, cell)),
        )
        .join(separator)
            + "\n"
    };
    SYNGAS.lines().enumerate().map(line).collect()
}

#[test]
fn a_flame_burns_at_canteras_speed_from_a_hyperbolic_tangent() {
    let case = config(
        "cells = [100]\nsize = [0.005]\nend_time = 0.002\nsides = { x_min = 'inlet', x_max = 'outlet' }\nrelaxation = 0.5\n\
         flamelets = { flames = ['syngas-0.6', 'syngas-1.0'], sound_speed_reduction = 10 }\n\
         initial = { velocity = [0.9], equivalence_ratio = 1, progress = '0.5 + 0.5*tanh((x - 0.002)/3e-4)' }",
    );
    with_flow(&case, |flow| {
        flow.advance(u64::MAX)?;
        let speed = measure(flow, "burning_velocity");
        assert!((speed / 0.91266 - 1.0).abs() < 0.015, "{speed}");
        assert!((field(flow, "mixture_fraction", 0)[70] - 0.179413).abs() < 1e-5);
        assert_eq!(flow.hooks().warnings(), [""; 0]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_flame_that_runs_into_the_inlet_gets_a_warning() {
    let case = config(
        "cells = [50]\nsize = [0.0025]\nend_time = 0.001\nsides = { x_min = 'inlet', x_max = 'outlet' }\nrelaxation = 0.5\n\
         flamelets = { flames = ['syngas-1.0'], sound_speed_reduction = 10 }\n\
         initial = { velocity = [0.2], equivalence_ratio = 1, progress = '0.5 + 0.5*tanh((x - 0.001)/2e-4)' }",
    );
    let warnings = with_flow(&case, |flow| {
        flow.advance(u64::MAX)
            .and_then(|()| flow.diagnose())
            .map(|_| flow.hooks().warnings().concat())
    });
    assert!(warnings.as_ref().unwrap().contains("touches an end"), "{warnings:?}");
}

#[test]
fn the_table_reaches_pure_air_and_pure_fuel_without_burning() {
    // Ideal gases at 300 K and 1 atm. Syngas weighs 15.013 kg/kmol, and methane 16.043.
    for (flames, fuel, burning) in [
        ("['syngas-1.0', 'syngas-0.6']", 0.60986, 0.11..0.19),
        ("['methane-1.0']", 0.65170, 0.05..0.06),
    ] {
        let [temperature, density, release] = states(flames, "0.6", "x").unwrap();
        assert!(
            (density[0] / 1.17198 - 1.0).abs() < 1e-4 && (density[100] / fuel - 1.0).abs() < 1e-3,
            "{density:?}"
        );
        assert!(largest([temperature[0] - 300.0, temperature[100] - 300.0]) < 1e-6);
        let peak = (0..101)
            .max_by(|&one, &other| temperature[one].total_cmp(&temperature[other]))
            .unwrap();
        assert!(temperature[..=peak].is_sorted() && temperature[peak..].iter().rev().is_sorted());
        assert!((0..101).all(|nth| release[nth] == 0.0 || burning.contains(&(nth as f64 / 100.0))));
    }
    // Cantera mixes the lean flame's products with as much air to 1185 K, and the rich one's with as much fuel to 1158 K.
    let burnt = |fraction| states("['syngas-0.6', 'syngas-1.0']", "1", fraction).unwrap()[0][0];
    let ours = [burnt("0.057985"), burnt("0.589707")];
    assert!(
        (ours[0] / 1185.0 - 1.0).abs() < 0.03 && (ours[1] / 1158.0 - 1.0).abs() < 0.03,
        "{ours:?}"
    );
}

#[test]
fn a_file_as_a_spreadsheet_saves_it_gives_the_same_table() {
    let expected = states("['syngas-1.0']", "x", "0.1794").unwrap();
    let (heading, rows) = SYNGAS.split_once('\n').unwrap();
    let tabs = changed("\t", |_, _, cell| Some(cell.into())).replace('\n', "\r\n");
    let units = |row, heading: &str, cell: &str| match (row, heading) {
        (0, "grid") => Some("z (m)".into()),
        (0, "D") => Some("rho (kg/m3)".into()),
        _ => Some(cell.into()),
    };
    // In Windows-1252, with a no-break space between thousands.
    let french = changed(";", |row, heading, cell| {
        let gap =
            if row > 0 && heading == "T" && cell.find('.') == Some(4) { "\u{a0}" } else { "" };
        Some(format!("{}{gap}{}", &cell[..1], &cell[1..]).replace('.', ","))
    });
    assert!(french.contains('\u{a0}'));
    let files: [Vec<u8>; 12] = [
        french.chars().map(|letter| letter as u8).collect(),
        format!("A flame, stoichiometric,,,\n{heading}\nm,m/s,K{}\n{rows}", ",-".repeat(16)).into(),
        format!("\u{feff}{}", SYNGAS.replace('\n', "\r\n")).into(),
        SYNGAS.replace('\n', "\r").trim_end().into(),
        format!(
            "sep=;\n{}",
            changed(";", |_, _, cell| Some(cell.replace('.', ",").replace("e-", "E-")))
        )
        .into(),
        changed(",", |_, _, cell| Some(format!("\"{}\"", cell.replace('.', ",")))).into(),
        changed(", ", |_, _, cell| Some(cell.into())).into(),
        [0xfeff].into_iter().chain(tabs.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        format!("# From Cantera\n{},,,\n\n,,,\n", SYNGAS.replace('\n', ",,\n")).into(),
        format!("{heading}\n{}", Vec::from_iter(rows.lines().rev()).join("\n")).into(),
        changed(",", units).into(),
        SYNGAS
            .lines()
            .enumerate()
            .map(|(row, line)| format!("{row},{line},a note\n"))
            .collect::<String>()
            .into(),
    ];
    for (nth, file) in files.into_iter().enumerate() {
        assert!(of_file(file).unwrap() == expected, "file {nth}");
    }
    // A sheet saves what it shows, which may be three digits.
    let rounded = changed(",", |_, _, cell| {
        Some(cell.parse::<f64>().map_or(cell.into(), |number| format!("{number:.2E}")))
    });
    let [temperature, ..] = of_file(rounded).unwrap();
    let error =
        largest(temperature.iter().zip(&expected[0]).map(|(ours, right)| ours / right - 1.0));
    assert!(error < 0.02, "{error}");
}

#[test]
fn a_file_that_cannot_serve_is_refused_with_its_cause() {
    let with = |column: &'static str, change: fn(usize, &str) -> Option<String>| {
        changed(",", move |row, heading, cell| {
            if heading.starts_with(column) { change(row, cell) } else { Some(cell.into()) }
        })
    };
    let times = |column: &str, change: fn(f64) -> f64| {
        changed(",", |row, heading, cell| match row > 0 && heading.starts_with(column) {
            true => Some(change(cell.parse().unwrap()).to_string()),
            false => Some(cell.into()),
        })
    };
    let files = [
        (with("wdot_", |_, _| None), "no column wdot_CO2, wdot_H2O"),
        (SYNGAS.replacen("\n0,", "\n#DIV/0!,", 1), "line 2: `#DIV/0!` under `grid`"),
        (SYNGAS.replace("Y_", "X_"), "mole fractions"),
        (with("Y_N2", |_, _| None), "add up to 0.37"),
        (times("wdot_", |rate| rate / 25.0), "not in kmol"),
        (times("T", |kelvin| kelvin - 273.15), "in kelvin"),
        (times("viscosity", |pascal_seconds| 10.0 * pascal_seconds), "Prandtl number"),
        (times("thermal_conductivity", |watts| 1e3 * watts), "Prandtl number"),
        (times("heat_release_rate", |watts| 1e-6 * watts), "in W/m³"),
        (times("heat_release_rate", |watts| -watts), "positive where it burns"),
        (
            with("T", |row, cell| Some(if row == 9 { "#VALUE!" } else { cell }.into())),
            "line 10: `#VALUE!` under `T`",
        ),
        (
            with("D", |row, cell| Some(if row == 4 { "" } else { cell }.into())),
            "line 5: the cell under `D` is empty",
        ),
        (
            with("viscosity", |row, cell| Some(if row == 0 { cell } else { "0.00" }.into())),
            "too few decimals",
        ),
        (SYNGAS.replace('.', ","), "decimal comma"),
        (SYNGAS[..SYNGAS.len() - 60].into(), "cut short"),
        (SYNGAS.split_inclusive('\n').take(90).collect(), "rows are missing"),
        ("PK\u{3}\u{4}".into(), "save it as CSV"),
        (String::new(), "is empty"),
    ];
    for (file, cause) in files {
        let message = of_file(file).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("my flame.csv"), "{message}");
    }
}
