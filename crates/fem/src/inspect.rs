//! What programs and tests may ask of a flow of either dimension.

use haloflux_core::simd::Four;
use haloflux_core::{Error, Result};
use haloflux_numerics::krylov::add_multiple;
use haloflux_run::Solver;

use crate::equations::Equations;
use crate::flow::FemState;
use crate::forces::Load;
use crate::node::{joined, over, pressure, velocity};

/// The fluid at a node.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeState {
    /// Where it is.
    pub point: [f64; 3],
    /// In m/s.
    pub velocity: [f64; 3],
    /// In Pa.
    pub pressure: f64,
}

pub(crate) enum Response {
    Residual,
    Derivative,
}

/// A flow of either dimension.
pub(crate) trait Inspect: Solver {
    fn nodes(&self) -> Vec<NodeState>;
    fn scalar(&self, name: &str) -> Option<Vec<([f64; 3], f64)>>;
    fn load(&self) -> Result<Load>;
    fn respond(&mut self, change: &[[f64; 4]], response: Response) -> Result<Vec<[f64; 4]>>;
}

impl<const N: usize> Inspect for FemState<'_, N> {
    fn nodes(&self) -> Vec<NodeState> {
        let model = self.model();
        let node = |node: usize| NodeState {
            point: model.subdomain.points[node],
            velocity: velocity::<N>(&model.state[node]),
            pressure: model.pressure(node),
        };
        (0..model.loops.owned()).map(node).collect()
    }

    fn scalar(&self, name: &str) -> Option<Vec<([f64; 3], f64)>> {
        let nth = self.model().problem.scalars.iter().position(|own| own.name == name)?;
        let (transport, mesh) = self.transport.as_ref().map(|own| (own, own.mesh()))?;
        Some(
            (0..mesh.owned()).map(|node| (mesh.points[node], transport.value(nth, node))).collect(),
        )
    }

    fn load(&self) -> Result<Load> {
        self.load()
    }

    fn respond(&mut self, change: &[[f64; 4]], response: Response) -> Result<Vec<[f64; 4]>> {
        let (equations, correction) = (&mut self.newton.equations, &mut self.newton.correction);
        let owned = 0..equations.residual.len();
        let misfit = || format!("{} values were given for {} nodes", change.len(), owned.len());
        let fits = change.len() == owned.len();
        self.context.comm.agree(if fits { Ok(()) } else { Err(Error::Misuse(misfit())) })?;
        let mut direction =
            Vec::from_iter(change.iter().map(|&[u, v, w, p]| joined::<N>([u, v, w], p)));
        direction.resize(equations.model.state.len(), Four::default());
        equations.model.border.constraints.project::<N>(&owned, &mut direction);
        equations.exchanges.ghosts.gather(&mut direction)?;
        let mut values = vec![Four::default(); owned.len()];
        match response {
            Response::Residual => {
                let state = equations.model.state.clone();
                add_multiple(&mut equations.model.state, &direction, 1.0);
                equations.evaluate()?;
                values.copy_from_slice(&equations.residual);
                equations.model.border.constraints.project::<N>(&owned, &mut values);
                equations.model.state = state;
                equations.evaluate()?;
            }
            Response::Derivative => {
                equations.evaluate()?;
                equations.model.physics.newton = 1.0;
                let Equations { model, exchanges, .. } = equations;
                correction.jacobian.assemble(model, None);
                correction.jacobian.times(model, exchanges, &direction, &mut values)?;
                for (value, &weight) in values.iter_mut().zip(&model.weights) {
                    *value = over(*value, weight);
                }
            }
        }
        let in_3d = |values: &Four| joined::<4>(velocity::<N>(values), pressure::<N>(values)).0;
        Ok(values.iter().map(in_3d).collect())
    }
}
