use haloflux_core::simd::SimdLevel;
use haloflux_run::Overlap;

use super::*;

#[test]
fn the_history_and_the_state_ignore_ranks_threads_and_vectors() {
    let wing = "mesh = { naca.cells = [24, 8, 3], shape = 'mixed', part_nodes = 90 }";
    for texts in [
        &[AEROFOIL][..],
        &[periodic::CHANNEL, "fv = { method = 'multigrid', flux = 'jst' }"],
        &[periodic::RING, periodic::SECTOR, "flow = { reynolds = 1e6, turbulence = 'sst' }"],
        &[
            AEROFOIL,
            "fv = { smoother = 'explicit', cycle = 'v', flux = 'roe' }\nmesh.part_nodes = 64",
        ],
        &[AEROFOIL, MIRRORS, wing, "flow.reynolds = 300"],
        &[AEROFOIL, MIRRORS, wing, "flow.reynolds = 300\nfv.flux = 'jst'"],
        &[AEROFOIL, "flow.reynolds = 300\nfv.method = 'multigrid'"],
        &[AEROFOIL, "flow = { reynolds = 1e6, mach = 0.05, cl = 0.3 }\nfv.residual_drop = 1"],
        &[AEROFOIL, MIRRORS, wing, "flow = { reynolds = 1e6, turbulence = 'sst', mach = 2 }"],
        &[
            AEROFOIL,
            "flow.reynolds = 1e6\nfv.time_step = 0.01\nboundaries.airfoil = { isothermal.temperature = '1 + t' }",
        ],
    ] {
        let config = config(texts);
        let run = |ranks, threads, simd, overlap| {
            let mut tuning = Tuning::default();
            (tuning.threads, tuning.simd, tuning.overlap) = (Some(threads), simd, overlap);
            let outcome = with_solver(&config, (ranks, tuning), |flow| {
                let history = (0..8).map(|_| flow.cycle().map(|()| flow.residual_drop().to_bits()));
                let history = history.collect::<Result<Vec<_>>>()?;
                Ok((history, flow.state_hash()?, flow.coefficients()?, flow.surface()?))
            });
            outcome.unwrap()
        };
        let expected = run(1, 1, SimdLevel::default(), Overlap::On);
        let levels = SimdLevel::available().into_iter().cycle();
        // The aerofoil has only four parts, so the last of five ranks owns nothing.
        for ((ranks, threads), simd) in [(1, 3), (2, 2), (3, 1), (5, 1)].into_iter().zip(levels) {
            let overlap = if ranks == 3 { Overlap::Off } else { Overlap::On };
            assert!(run(ranks, threads, simd, overlap) == expected, "{ranks} ranks: {texts:?}");
        }
    }
}
