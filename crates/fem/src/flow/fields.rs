//! The fields that files and pictures show.

use haloflux_core::Result;
use haloflux_core::simd::Four;
use haloflux_core::space::Bounds;
use haloflux_io::mesh::{MeshFields, Share};
use haloflux_io::{FieldInfo, FieldKind};
use haloflux_mesh::Image;
use haloflux_numerics::krylov::NodeValue;
use haloflux_run::scalars::Scalar;

use super::FemState;
use crate::element::residual::NodalSum;
use crate::equations::Equations;
use crate::node::{pressure, velocity};
use crate::problem::Problem;

/// A picture shows at most so much round the body, in its own lengths.
const MARGIN: f64 = 20.0;

/// The scalars come first, so that a picture shows what the case is about.
pub(crate) fn fields_of(problem: &Problem) -> Vec<FieldInfo> {
    let vorticity = if problem.dimensions() == 3 { FieldKind::Vector } else { FieldKind::Scalar };
    let own = [
        FieldInfo::new("velocity", "m/s", FieldKind::Vector),
        FieldInfo::new("pressure", "Pa", FieldKind::Scalar),
        FieldInfo::new("vorticity", "1/s", vorticity).on_request(),
    ];
    problem.scalars.iter().map(Scalar::field).chain(own).collect()
}

impl<const N: usize> FemState<'_, N> {
    /// Collective. The mean over the elements round each node.
    pub(super) fn derive_vorticity(&mut self) -> Result<()> {
        let Equations { model, exchanges, .. } = &mut self.newton.equations;
        let sums = model.sums(exchanges, || NodalSum::VolumeAndVorticity)?;
        self.vorticity =
            sums.into_iter().map(|sum| sum.multiple(1.0 / pressure::<N>(&sum))).collect();
        self.vorticity.resize(model.state.len(), Four::default());
        exchanges.ghosts.gather(&mut self.vorticity)?;
        // In 2D it is a scalar.
        Image::fill(&model.subdomain.images, &mut self.vorticity, |motion, own| {
            if N == 4 { motion.turned_four(own) } else { own }
        });
        Ok(())
    }
}

impl<const N: usize> MeshFields for FemState<'_, N> {
    fn share(&self) -> Share<'_> {
        self.transport.as_ref().map_or(&*self.model().subdomain, |own| own.mesh()).share()
    }

    fn focus(&self) -> Bounds {
        let body = self.body.bounds;
        body.widened(MARGIN * body.longest_edge()).intersect(&self.extent)
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.fields
    }

    fn read_node(&self, field: usize, node: usize) -> [f64; 3] {
        let (model, transport) = (self.model(), self.transport.as_ref());
        let own = transport.map_or(Some(node), |own| own.flow_node(node));
        match (field.checked_sub(model.problem.scalars.len()), own) {
            (None, _) => [transport.map_or(0.0, |own| own.value(field, node)), 0.0, 0.0],
            (Some(0), Some(node)) => velocity::<N>(&model.state[node]),
            (Some(1), Some(node)) => [model.pressure(node), 0.0, 0.0],
            (Some(_), Some(node)) => velocity::<N>(&self.vorticity[node]),
            // Within a solid the pressure is the fluid's level, so that it does not stretch a picture's scale.
            (Some(1), None) => [model.border.datum.levels[0], 0.0, 0.0],
            (Some(_), None) => [0.0; 3],
        }
    }
}
