//! What the mesh shows of the body: which walls it is, which way is up, and its span.

use haloflux_core::comm::Comm;
use haloflux_core::space::{Bounds, cross, difference, dot, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::{BodySize, Scene};
use haloflux_mesh::{PatchRole, Placement, Subdomain};
use haloflux_run::forces::Forces;
use haloflux_run::steady::Seed;
use haloflux_run::steps_in;

use crate::condition::Condition;
use crate::free_stream::FreeStream;
use crate::problem::Problem;
use crate::{Flow, FvConfig, Up};

impl Problem {
    /// Collective. Settles the defaults of `fv.forces` and `flow.up`, which need the mesh itself. For a
    /// flow in time, gives what breaks its symmetry, and the step before which it does.
    pub fn find_body(
        &mut self,
        comm: &dyn Comm,
        config: &FvConfig,
        subdomain: &Subdomain,
    ) -> Result<Option<(Seed, u64)>> {
        self.turn_walls(comm, subdomain)?;
        let roles = Vec::from_iter(self.conditions.iter().map(|condition| match condition {
            Condition::NoSlip(..) => PatchRole::Wall,
            Condition::Slip => PatchRole::Slip,
            Condition::Symmetry => PatchRole::Symmetry,
            Condition::FarField(_) | Condition::Inlet(_) | Condition::Outlet { .. } => {
                PatchRole::Opening
            }
        }));
        let flow = &config.flow.offset_by(self.metadata.offsets, self.dimensions());
        let forces = &config.fv.forces;
        let body = match forces.on {
            Some(_) => self.is_measured.clone(),
            None if self.is_turning.contains(&true) => {
                self.is_turning[..self.metadata.patches.len()].to_vec()
            }
            None => subdomain.find_body(comm, &roles, self.stream.direction)?,
        };
        let scene = subdomain.scene(comm, &roles, &body)?;
        self.has_body = scene.body.is_some();
        if self.has_body {
            self.is_measured = body;
            // The axis of a sector has a condition too.
            self.is_measured.resize(self.conditions.len(), false);
        }
        if self.force != [0.0; 3] {
            self.drop_loads = self.loads_of_drop(comm, subdomain, scene.domain.center())?;
        }
        let is_open_question = flow.up.is_none() && forces.up.is_none() && scene.dimensions == 3;
        let up = if is_open_question && is_y_up(flow, &scene)? { Some(Up::Y) } else { flow.up };
        self.stream = FreeStream::new(&Flow { up, ..flow.clone() }, &config.fv, scene.dimensions)?;
        // A section that reaches from side to side has the area of its chord times that span.
        let spans = Vec::from_iter((1..scene.dimensions).filter(|&axis| scene.is_span(axis)));
        if let ([axis], 3, None) = (&spans[..], scene.dimensions, forces.area) {
            self.stream.area = self.stream.chord * scene.domain.edges()[*axis];
        }
        if flow.cl.is_some() && !self.has_body {
            return Err(Error::setting(
                "flow.cl",
                "there is no body to lift: name one in `fv.forces.on`",
            ));
        }
        self.time_step
            .zip(scene.body)
            .map_or(Ok(None), |(step, body)| self.seed(&scene, body, step))
    }

    /// Collective. The pressure that the drops over periods add is zero at the `middle` of the mesh.
    fn loads_of_drop(
        &self,
        comm: &dyn Comm,
        subdomain: &Subdomain,
        middle: [f64; 3],
    ) -> Result<[f64; 6]> {
        let placement = Placement::new(comm, subdomain, &self.is_measured)?;
        let by_patch = subdomain.sum_by_patch(comm, |face| {
            let (motion, corners) =
                (placement.of_patch(subdomain, face.patch as usize), face.corners());
            let total =
                corners.iter().map(|&node| subdomain.points[node as usize]).fold([0.0; 3], sum);
            let point = motion.moved(scaled(total, 1.0 / corners.len() as f64));
            let force = scaled(
                motion.turned(subdomain.normal(face)),
                dot(self.force, difference(middle, point)),
            );
            let ([x, y, z], [a, b, c]) = (force, cross(point, force));
            [x, y, z, a, b, c]
        })?;
        let measured = || by_patch.iter().zip(&self.is_measured).filter(|own| *own.1);
        Ok(std::array::from_fn(|nth| measured().map(|own| own.0[nth]).sum()))
    }

    fn seed(&self, scene: &Scene, body: Bounds, time_step: f64) -> Result<Option<(Seed, u64)>> {
        let (mut scene, stream) = (scene.clone(), &self.stream);
        (scene.speed, scene.stream) = (Some(stream.mach), Some(stream.direction));
        let size = BodySize::of_box(&body, stream.axes);
        let reference = Forces::default().reference(&scene, Some(size))?;
        let rear = sum(body.center(), scaled(stream.direction, 0.5 * size.extents[0]));
        let step = steps_in(Seed::TRANSITS * reference.length, time_step);
        Ok(Seed::behind(rear, &reference)
            .filter(|_| stream.gas.viscosity.is_some() && self.frame.is_none())
            .map(|seed| (seed, step)))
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
