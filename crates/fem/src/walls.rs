//! The pressure and the shear at the body's nodes, with their sums over time.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::simd::Four;
use haloflux_core::space::{difference, dot, length, scaled};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{WallFacet, WallLoad, WallSurface};
use haloflux_mesh::{Face, Image};
use haloflux_numerics::krylov::NodeValue;

use crate::body::MeasuredBody;
use crate::discretisation::Discretisation;
use crate::equations::Equations;
use crate::node::pressure;

/// What checkpoints call the records of the nodes, and the number of samples.
const NAMES: [&str; 2] = ["walls", "walls.samples"];
/// A node's id, and its [`WallNodes::values`].
const RECORD: usize = 1 + 3 * 4;

/// The body's owned nodes.
#[derive(Default)]
pub(crate) struct WallNodes {
    /// Each node's shear and overpressure, their sums, and then its heat flux, the sums of that and of the temperature, and the sum of the pressure. There are none before the first step.
    values: Vec<[Four; 3]>,
    samples: u64,
}

impl WallNodes {
    /// Takes up the `shears` of a step, and any `heats`, which are temperatures and fluxes. It adds them to the sums if it `is_sampled`.
    pub fn update<const N: usize>(
        &mut self,
        (model, body): (&Discretisation<N>, &MeasuredBody),
        (shears, heats): (&[[f64; 3]], &[[f64; 2]]),
        is_sampled: bool,
    ) {
        self.values.resize(shears.len(), Default::default());
        for (([now, sums, pressures], &[x, y, z]), touches) in
            self.values.iter_mut().zip(shears).zip(body.touches(model))
        {
            let node = touches[0].node;
            *now = Four([x, y, z, model.problem.density * pressure::<N>(&model.state[node])]);
            if is_sampled {
                *sums = *sums + *now;
                pressures.0[3] += model.pressure(node);
            }
        }
        for ([.., own], &[temperature, flux]) in self.values.iter_mut().zip(heats) {
            let share = f64::from(is_sampled);
            *own = Four([flux, own.0[1] + share * flux, own.0[2] + share * temperature, own.0[3]]);
        }
        self.samples += u64::from(is_sampled);
    }

    /// Collective. The ranks hold runs of the parts, so the records are in one order on any number of them.
    pub fn register<const N: usize>(
        &mut self,
        comm: &dyn Comm,
        (model, body): (&Discretisation<N>, &MeasuredBody),
        state: &mut SolverState,
    ) -> Result<()> {
        let ids =
            Vec::from_iter(body.touches(model).map(|touches| model.subdomain.ids[touches[0].node]));
        let record = |(&id, values): (&u64, &[Four; 3])| {
            [id as f64].into_iter().chain(values.map(|four| four.0).into_iter().flatten())
        };
        let mut records = Vec::from_iter(ids.iter().zip(&self.values).flat_map(record));
        state.records(NAMES[0], &mut records, RECORD)?;
        state.notes([(NAMES[1], self.samples as f64)])?;
        let Some(contents) = state.restoring() else { return Ok(()) };
        self.samples = contents.scalars.get(NAMES[1]).map_or(0, |&samples| samples as u64);

        // A record meets the owner of its node at a third rank.
        let (home, mut held) =
            (|id: u64| (id % comm.size() as u64) as usize, std::collections::HashMap::new());
        ask(comm, records.as_chunks::<RECORD>().0, &|record| home(record[0] as u64), &mut |all| {
            held.extend(all.iter().map(|record| (record[0] as u64, *record)));
            Ok(vec![0_u8; all.len()])
        })?;
        let own = ask(comm, &ids, &|&id| home(id), &mut |all| {
            Ok(all.iter().map(|id| held.get(id).copied().unwrap_or_default()).collect())
        })?;
        let values =
            |record: &[f64; RECORD]| [0, 1, 2].map(|nth| Four(record[1..].as_chunks().0[nth]));
        self.values = own.iter().map(values).collect();
        Ok(())
    }

    /// Collective. A face has the mean of its corners.
    pub fn surface<const N: usize>(
        &self,
        equations: &mut Equations<N>,
        (body, heats): (&MeasuredBody, &[[f64; 2]]),
    ) -> Result<WallSurface> {
        let (Equations { model, exchanges, .. }, per_sample) =
            (equations, 1.0 / self.samples.max(1) as f64);
        // For each node: the shear and the overpressure, their means, the other means, and the heat with the height of its cells.
        let mut nodal = [(); 4].map(|()| vec![Four::default(); model.state.len()]);
        for (nth, touches) in body.touches(model).enumerate() {
            let (node, [now, sums, pressures]) =
                (touches[0].node, self.values.get(nth).copied().unwrap_or_default());
            let temperature = heats.get(nth).map_or(0.0, |own| own[0]);
            let height = Four([
                pressures.0[0],
                temperature,
                0.0,
                2.0 * model.volumes[node] / body.area_of(touches),
            ]);
            let values = [now, sums.multiple(per_sample), pressures.multiple(per_sample), height];
            nodal.iter_mut().zip(values).for_each(|(all, value)| all[node] = value);
        }
        for (nth, values) in nodal.iter_mut().enumerate() {
            exchanges.ghosts.gather(values)?;
            // The last two hold no vectors.
            Image::fill(&model.subdomain.images, values, |motion, own| {
                if nth < 2 { motion.turned_four(own) } else { own }
            });
        }
        let facet = |face: &Face| {
            // The corners of a face of the mesh go round the normal out of the fluid.
            let nodes = [1, 0, N - 2].map(|corner| face.corners()[corner] as usize);
            let corners = nodes.map(|node| model.subdomain.points[node]);
            let mean = |of: &dyn Fn(usize) -> Four| {
                nodes[..N - 1]
                    .iter()
                    .fold(Four::default(), |sum, &node| sum + of(node))
                    .multiple(1.0 / (N - 1) as f64)
                    .0
            };
            let [now, means, pressures, height] =
                [0, 1, 2, 3].map(|nth| mean(&|node| nodal[nth][node]));
            let normal = WallFacet::normal(corners, N - 1);
            let normal = scaled(normal, 1.0 / length(normal));
            let load = |[x, y, z, overpressure]: [f64; 4],
                        pressure: f64,
                        [heat_flux, temperature]: [f64; 2]| WallLoad {
                temperature,
                heat_flux,
                pressure,
                overpressure,
                shear: difference([x, y, z], scaled(normal, dot([x, y, z], normal))),
            };
            let pressure = mean(&|node| Four([model.pressure(node); 4]))[0];
            WallFacet {
                corners,
                height: height[3],
                loads: [
                    load(now, pressure, [height[0], height[1]]),
                    load(means, pressures[3], [pressures[1], pressures[2]]),
                ],
            }
        };
        Ok(WallSurface {
            dimensions: N - 1,
            facets: model
                .subdomain
                .own_faces()
                .filter(|face| body.is_measured[face.patch as usize])
                .map(facet)
                .collect(),
            has_means: self.samples > 0,
            has_heat: model.problem.has_heat(),
            density: model.problem.density,
            viscosity: model.problem.viscosity,
            speed: body.reference.speed,
            axes: [body.reference.axes[0], body.reference.axes[1]],
            is_si: true,
        })
    }
}
