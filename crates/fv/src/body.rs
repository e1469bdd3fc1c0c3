//! What the mesh shows of the body: which walls it is, which way is up, and its span.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_input::Scene;
use haloflux_mesh::{PatchRole, Subdomain};
use haloflux_run::forces::Forces;

use crate::free_stream::FreeStream;
use crate::problem::{Condition, Problem};
use crate::{Flow, FvConfig, Up};

impl Problem {
    /// Collective. Settles the defaults of `fv.forces` and `flow.up`, which need the mesh itself.
    pub fn find_body(
        &mut self,
        comm: &dyn Comm,
        config: &FvConfig,
        subdomain: &Subdomain,
    ) -> Result<()> {
        let roles = Vec::from_iter(self.conditions.iter().map(|condition| match condition {
            Condition::NoSlip => PatchRole::Wall,
            Condition::Slip => PatchRole::Slip,
            Condition::Symmetry => PatchRole::Symmetry,
            Condition::FarField(_) | Condition::Outlet(_) => PatchRole::Opening,
        }));
        let flow = &config.flow.offset_by(self.metadata.offsets, self.dimensions());
        let forces = &config.fv.forces;
        let body = match forces.on {
            Some(_) => self.is_measured.clone(),
            None => subdomain.find_body(comm, &roles, self.stream.direction)?,
        };
        let scene = subdomain.scene(comm, &roles, &body)?;
        self.has_body = scene.body.is_some();
        if self.has_body {
            self.is_measured = body;
        }
        let is_open_question = flow.up.is_none() && forces.up.is_none() && scene.dimensions == 3;
        let up = if is_open_question && is_y_up(flow, &scene)? { Some(Up::Y) } else { flow.up };
        self.stream = FreeStream::new(&Flow { up, ..flow.clone() }, forces, scene.dimensions)?;
        // A section that reaches from side to side has the area of its chord times that span.
        let spans = Vec::from_iter((1..scene.dimensions).filter(|&axis| scene.is_span(axis)));
        if let ([axis], 3, None) = (&spans[..], scene.dimensions, forces.area) {
            self.stream.area = self.stream.chord * scene.domain.edges()[*axis];
        }
        Ok(())
    }
}

/// At an angle the answer turns the stream, so then only a span or a mirror across z overrules z.
fn is_y_up(flow: &Flow, scene: &Scene) -> Result<bool> {
    let mut level = scene.clone();
    level.usual_up = [0.0, 0.0, 1.0];
    let is_shown = Forces::default().axes(&level)?[1][1] != 0.0;
    let is_certain = scene.is_span(2) || scene.is_halved(2);
    Ok(is_shown && flow.sideslip == 0.0 && (flow.alpha == 0.0 || is_certain))
}
