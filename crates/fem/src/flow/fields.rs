//! The fields that files and pictures show.

use haloflux_core::Result;
use haloflux_core::simd::Four;
use haloflux_core::space::Bounds;
use haloflux_io::mesh::{MeshFields, Share};
use haloflux_io::{FieldInfo, FieldKind};
use haloflux_mesh::Image;
use haloflux_numerics::krylov::NodeValue;

use super::FemState;
use crate::element::residual::NodalSum;
use crate::equations::Equations;
use crate::node::{pressure, velocity};

pub(crate) static FIELDS_2D: [FieldInfo; 3] = fields(FieldKind::Scalar);
pub(crate) static FIELDS_3D: [FieldInfo; 3] = fields(FieldKind::Vector);

/// A picture shows at most so much round the body, in its own lengths.
const MARGIN: f64 = 20.0;

const fn fields(vorticity: FieldKind) -> [FieldInfo; 3] {
    [
        FieldInfo::new("velocity", "m/s", FieldKind::Vector),
        FieldInfo::new("pressure", "Pa", FieldKind::Scalar),
        FieldInfo::new("vorticity", "1/s", vorticity).on_request(),
    ]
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
        self.model().subdomain.share()
    }

    fn focus(&self) -> Bounds {
        let body = self.body.bounds;
        body.widened(MARGIN * body.longest_edge()).intersect(&self.body.domain)
    }

    fn fields(&self) -> &[FieldInfo] {
        if N == 4 { &FIELDS_3D } else { &FIELDS_2D }
    }

    fn read_node(&self, field: usize, node: usize) -> [f64; 3] {
        let values = &self.model().state[node];
        match self.fields()[field].name {
            "velocity" => velocity::<N>(values),
            "pressure" => [self.model().pressure(node), 0.0, 0.0],
            _ => velocity::<N>(&self.vorticity[node]),
        }
    }
}
