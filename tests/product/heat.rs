//! Heat and tracers in lattice Boltzmann.

use crate::harness::Scratch;

/// Its `[lbm]` table is left open for one of the [`CHOICES`].
pub const CASE: &str = "[lbm]
    size = [3, 1.5]
    cell_size = 0.03125
    viscosity = 0.02
    end_time = 0.6
    sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet' }
    solids = [{ name = 'rod', sphere = { center = [1, 0.7], radius = 0.2 } }]
    tracers.dye = { diffusivity = 1e-6, decay = 0.1, initial = 'x', boundaries.x_min.concentration = 'tanh(99 * (y - 0.4)) * t' }
    heat.diffusivity = 0.01
    heat.heat_capacity = 1
    heat.solids.rod = { conductivity = 1, density = 1, heat_capacity = 1, power = 0.1 }
    heat.boundaries = { x_min.temperature = 0, y_max.temperature = 1 }
";

pub const CHOICES: [&str; 3] = [
    "frozen_flow = true",
    "heat.buoyancy = { expansion = 0.2, gravity = [0, -1] }\nrefine = [{ level = 1, box = { min = [0.5, 0.25], max = [1.75, 1.25] } }]",
    "storage = 'sparse'\nprecision = 'f32'",
];

#[test]
fn heat_and_tracers_keep_their_bits_on_other_ranks_and_across_a_restart() {
    let scratch = Scratch::new();
    for (nth, choice) in CHOICES.iter().enumerate() {
        scratch.write("warm.toml", format!("{CASE}{choice}"));
        let run = "run warm.toml --resume --set output.pictures=[]";
        let whole = scratch.summary(&format!("{run} --threads 1"));
        // Scalars are updated in every second step, so the breaks fall on either kind.
        for (ranks, count) in [(3, 37), (2, 51)] {
            scratch.run(&format!("{run} --out o{nth} --ranks {ranks} --steps {count}")).succeeds();
        }
        scratch.run(&format!("{run} --out o{nth} --ranks 4")).succeeds();
        let resumed = scratch.json(&format!("o{nth}/summary.json"));
        assert_eq!(resumed["state_hash"], whole["state_hash"], "{choice}");
        assert_eq!(resumed["results"], whole["results"], "{choice}");
    }
}
