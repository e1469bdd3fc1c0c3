use haloflux_core::Error;
use haloflux_core::grid::Split;

use crate::*;

const GAS: &str = "cells = [12, 12]\nsize = [1, 1]\ngas.dynamic_viscosity = 0.1\ninitial = { density = 1, pressure = 1 }";
const FLAME: &str = "cells = [12]\nsize = [0.001]\nflamelets.flames = ['syngas-1.0']\ninitial.equivalence_ratio = 1";
const OPEN: &str = "sides = { x_min = 'inlet', x_max = 'outlet' }\n";

#[test]
fn a_bad_value_is_refused_with_its_key_and_its_cause() {
    let jet = |keys: &str| format!("{OPEN}jet = {{ velocity = 1, {keys} }}");
    let faults = [
        (GAS, "cells = [12, 3]".to_owned(), "cells", "a periodic axis takes from 4"),
        (GAS, "cells = [9, 9]\nsides.y = 'outlet'".into(), "cells", "y has 9"),
        (GAS, "size = [1]".into(), "size", "each axis: 2, not 1"),
        (GAS, "size = [1, -1]".into(), "size", "positive"),
        (GAS, "sides.x_min = 'inlet'".into(), "sides.x_min", "only one end of x is periodic"),
        (GAS, "sides.z = 'outlet'".into(), "sides.z", "no z axis"),
        (GAS, "stretch.y.ratio = 2".into(), "stretch.y", "periodic"),
        (GAS, format!("{OPEN}stretch.x.ratio = 50"), "stretch.x.ratio", "over a quarter"),
        (
            GAS,
            format!("{OPEN}stretch.x = {{ ratio = 1.5, center = 2 }}"),
            "stretch.x.center",
            "between 0 and 1",
        ),
        (GAS, "gas = { dynamic_viscosity = 1, gamma = 1 }".into(), "gas.gamma", "over 1"),
        (GAS, "flamelets.flames = ['syngas-1.0']".into(), "gas", "cannot go with"),
        (GAS, "initial.density = 1".into(), "initial.pressure", "exactly two"),
        (
            GAS,
            "initial = { density = 'x - 0.5', pressure = 1 }".into(),
            "initial.density",
            "in cell [0, 0]",
        ),
        (
            GAS,
            "initial = { density = '1 + t', pressure = 1 }".into(),
            "initial.density",
            "cannot use t",
        ),
        (
            GAS,
            "initial = { density = 1, pressure = 1, velocity = [1] }".into(),
            "initial.velocity",
            "each axis: 2, not 1",
        ),
        (GAS, "inlet.temperature = 2".into(), "inlet", "no side is an inlet"),
        (GAS, format!("{OPEN}inlet.progress = 1"), "inlet.progress", "`flamelets`"),
        (GAS, "jet = { diameter = 0.1, velocity = 1 }".into(), "jet", "inlet"),
        (GAS, jet("diameter = 2"), "jet.diameter", "does not fit"),
        (GAS, jet("diameter = 0.2, perturbation = 5"), "jet.perturbation", "0.05 is 5%"),
        (
            GAS,
            "sponges = [{ sides = ['z_min'], thickness = 0.1, strength = 1 }]".into(),
            "sponges.0.sides",
            "no z axis",
        ),
        (GAS, "sides.y = 'outlet'\nrelaxation = 13".into(), "relaxation", "at most 12"),
        (
            GAS,
            "sponges = [{ thickness = 0.1, strength = 1 }]".into(),
            "sponges.0.sides",
            "at no side",
        ),
        (GAS, "sides.y.wall.velocity = [0, 1]".into(), "sides.y.wall.velocity", "its own plane"),
        (GAS, "sides.y.slip.velocity = [1, 0]".into(), "sides.y.slip.velocity", "make it a `wall`"),
        (
            GAS,
            "sides.y.wall.temperature = '0.5 - x'".into(),
            "sides.y.wall.temperature",
            "in cell [6, 0]",
        ),
        (
            GAS,
            "sides.y.wall = {}\ngas.dynamic_viscosity = 0".into(),
            "sides.y",
            "without viscosity",
        ),
        (FLAME, "sides.x.wall.temperature = 300".into(), "sides.x.wall.temperature", "adiabatic"),
        (GAS, "force = [1]".into(), "force", "each axis"),
        (GAS, "force = ['log(x - 2)', 0]".into(), "force", "finite"),
        (
            GAS,
            "sides.y.wall = {}\nbulk_velocity = [1, 1]".into(),
            "bulk_velocity",
            "must be 0 along y",
        ),
        (GAS, format!("{OPEN}bulk_velocity = [0, 1]"), "bulk_velocity", "without inlets"),
        (
            GAS,
            "gas = { dynamic_viscosity = 1, power_law = { temperature = 1, exponent = 7 } }".into(),
            "gas.power_law.exponent",
            "1",
        ),
        (GAS, "filter.alpha = 0.5".into(), "filter.alpha", "below 0.5"),
        (GAS, "cfl = 0.5\ntime_step = 0.1".into(), "time_step", "`cfl`"),
        (GAS, "averages.every = 0".into(), "averages.every", "at least 1"),
        (FLAME, "initial.progress = 1".into(), "initial.equivalence_ratio", "is missing"),
        (
            FLAME,
            "initial = { equivalence_ratio = 1, temperature = 300 }".into(),
            "initial.temperature",
            "comes from the flames",
        ),
        (
            FLAME,
            "initial = { equivalence_ratio = 1, pressure = 101325 }".into(),
            "initial.pressure",
            "counted from",
        ),
        (
            FLAME,
            "initial = { equivalence_ratio = 1, progress = 2 }".into(),
            "initial.progress",
            "from 0 to 1",
        ),
        (FLAME, "flamelets.flames = []".into(), "flamelets.flames", "at least one"),
        (
            FLAME,
            "flamelets.flames = ['syngas-1']".into(),
            "flamelets.flames.0",
            "did you mean `syngas-1.0`",
        ),
        (
            FLAME,
            "flamelets.flames = ['syngas-1.0', 'syngas-1.0']".into(),
            "flamelets.flames",
            "the same mixture",
        ),
        (
            FLAME,
            "flamelets.flames = ['syngas-1.0', 'methane-1.0']".into(),
            "flamelets.flames",
            "different fuels",
        ),
        (
            FLAME,
            "flamelets = { flames = ['methane-1.0'], progress_species = { CO = 1 } }".into(),
            "flamelets.flames.0",
            "does not rise",
        ),
    ];
    for (base, keys, key, cause) in faults {
        let mut table: toml::Table = base.parse().unwrap();
        table.extend(keys.parse::<toml::Table>().unwrap());
        match with_flow(&table.try_into().unwrap(), |_| Ok(())) {
            Err(Error::Setting { key: found, problem })
                if found == key && problem.contains(cause) => {}
            other => panic!("{keys}: {other:?}"),
        }
    }
}

#[test]
fn a_bad_formula_is_refused_at_the_same_point_on_any_ranks() {
    let case = config(&GAS.replace("density = 1", "density = '1.3 - x - 2*y'"));
    let refusal = |split: [usize; 3]| {
        let mut tuning = Tuning::default();
        tuning.split = Split(split);
        let build = |comm: &dyn haloflux_core::comm::Comm| {
            Dns::new(&case, &Context::new(comm, tuning)?).map(drop)
        };
        in_process(split.iter().product(), build).unwrap_err().to_string()
    };
    assert!(refusal([1; 3]).contains("in cell [11, 2]"));
    assert_eq!(refusal([3, 2, 1]), refusal([1; 3]));
}

#[test]
fn what_is_likely_unwanted_gets_a_warning() {
    let warnings = |text: String| {
        with_flow(&config(&text), |flow| Ok(flow.description().warnings.join("\n"))).unwrap()
    };
    let fine = FLAME.replace("0.001", "0.0006");
    assert_eq!(warnings(fine.clone()), "");
    for (case, part) in [
        (fine.replace("ratio = 1", "ratio = 1.03"), "(equivalence ratio 1.03) lies beyond"),
        (fine.replace("[12]", "[12, 12]").replace("[0.0006]", "[0.0006, 0.003]"), "do not resolve"),
        (format!("{GAS}\n{OPEN}inlet.pressure = 2"), "takes its pressure from the flow"),
        (format!("{GAS}\ntime_step = 1"), "lower `dns.time_step`"),
        (format!("{GAS}\n{OPEN}inlet.velocity = [-0.1, 0]"), "points out of the domain"),
        (format!("{GAS}\nend_time = 1\naverages.from = 2"), "the averages start at time 2"),
    ] {
        assert!(warnings(case).contains(part), "{part}");
    }
}
