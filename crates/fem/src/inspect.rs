//! What programs and tests may ask of a flow of either dimension.

use haloflux_core::simd::Four;
use haloflux_core::{Error, Result};
use haloflux_run::Solver;

use crate::equations::Equations;
use crate::flow::FemState;
use crate::forces::BodyLoad;
use crate::node::{add_multiple, joined, over, pressure, velocity};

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
    fn load(&self) -> Result<BodyLoad>;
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

    fn load(&self) -> Result<BodyLoad> {
        self.load()
    }

    fn respond(&mut self, change: &[[f64; 4]], response: Response) -> Result<Vec<[f64; 4]>> {
        let (equations, correction) = (&mut self.newton.equations, &mut self.newton.correction);
        let (owned, mut direction) =
            (0..equations.residual.len(), vec![Four::default(); equations.model.state.len()]);
        let misfit = || {
            Error::Misuse(format!("{} values were given for {} nodes", change.len(), owned.len()))
        };
        self.context.comm.agree(if change.len() == owned.len() {
            Ok(())
        } else {
            Err(misfit())
        })?;
        direction
            .iter_mut()
            .zip(change)
            .for_each(|(values, &[u, v, w, p])| *values = joined::<N>([u, v, w], p));
        equations.model.border.constraints.project::<N>(&owned, &mut direction);
        equations.links.ghosts.gather(&mut direction)?;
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
                let Equations { model, links, .. } = equations;
                correction.jacobian.assemble(model, None);
                correction.jacobian.times(model, links, &direction, &mut values)?;
                values
                    .iter_mut()
                    .zip(&model.weights)
                    .for_each(|(value, &weight)| *value = over(*value, weight));
            }
        }
        Ok(values
            .iter()
            .map(|values| joined::<4>(velocity::<N>(values), pressure::<N>(values)).0)
            .collect())
    }
}
