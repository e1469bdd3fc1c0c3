//! The force on the body, from the residual of the nodes that it holds. That converges as fast as
//! the velocity does, which the stress in the elements along it does not.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_io::space::{Bounds, cross, difference, dot, length, scaled, sum};
use haloflux_run::Diagnostics;
use haloflux_run::loads::{LoadHistory, load_statistics};

use crate::boundary::sides::{Touch, applied};
use crate::conditions::Condition;
use crate::equations::Equations;
use crate::model::Model;
use crate::node::{pressure, velocity};

/// What the fluid exerts on the body. In 2D it is for each metre of depth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Load {
    /// In N.
    pub force: [f64; 3],
    /// In N m.
    pub torque: [f64; 3],
}

impl Load {
    /// The numbers of one sample of a [`LoadHistory`].
    pub(crate) const WIDTH: usize = 6;

    pub(crate) fn of_sample(sample: &[f64]) -> Self {
        let [force, torque] = [0, 3].map(|first| [0, 1, 2].map(|axis| sample[first + axis]));
        Self { force, torque }
    }
}

/// What loads are measured against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    /// Round the body, or the whole mesh if there is none.
    pub bounds: Bounds,
    pub domain: Bounds,
    /// Whether the body is a wall at the mesh's edge together with one that is clear of it.
    pub mixes_walls: bool,
    /// `None` if nothing gives one, so there are no coefficients.
    pub speed: Option<f64>,
    pub length: f64,
    pub area: f64,
    center: [f64; 3],
    axes: [[f64; 3]; 3],
    density: f64,
    dimensions: usize,
}

impl Reference {
    /// Collective. From the state at the start.
    pub fn new<const N: usize>(comm: &dyn Comm, model: &Model<N>) -> Result<Self> {
        let Model { problem, piece, border, state, .. } = model;
        let body = || border.touches.iter().filter(|touch| problem.is_body[touch.patch]);
        let domain = piece.bounds(comm, 0..piece.owned())?;
        let bounds = match problem.has_body() {
            true => piece.bounds(comm, body().map(|touch| touch.node))?,
            false => domain,
        };
        let mut is_clear = Vec::new();
        for patch in (0..problem.is_body.len()).filter(|&patch| problem.is_body[patch]) {
            let own = body().filter(|touch| touch.patch == patch).map(|touch| touch.node);
            let Bounds { min, max } = piece.bounds(comm, own)?;
            let is_within =
                |axis: usize| domain.min[axis] < min[axis] && max[axis] < domain.max[axis];
            // A cylinder may reach from side to side.
            is_clear.push((0..N - 1).filter(|&axis| is_within(axis)).count() >= 2);
        }
        let inlets = || {
            border
                .touches
                .iter()
                .filter(|touch| matches!(problem.conditions[touch.patch], Condition::Inlet(_)))
        };
        let [drag, ..] = problem.force_axes;
        let speeds =
            inlets().map(|touch| length(velocity::<N>(&state[touch.node])) * length(touch.normal));
        let [flow, inlet, front, back] = ExactSum::totals(
            [
                speeds.collect(),
                inlets().map(|touch| length(touch.normal)).collect(),
                body().map(|touch| dot(touch.normal, drag).max(0.0)).collect(),
                body().map(|touch| (-dot(touch.normal, drag)).max(0.0)).collect(),
            ],
            comm,
        )?;
        // A plate along the stream has neither height nor outline.
        let extent = |axis: [f64; 3]| dot(bounds.edges(), axis.map(f64::abs));
        let ([along, across, span], given) = (problem.force_axes.map(extent), &problem.forces);
        let is_flat = across <= 1e-9 * along;
        let length = given.length.unwrap_or(if is_flat { along } else { across });
        let outline =
            Some(front.max(back)).filter(|&outline| N == 4 && outline > 1e-9 * length * span);
        let center = given
            .center
            .as_ref()
            .map(|point| [0, 1, 2].map(|axis| point.get(axis).copied().unwrap_or(0.0)));
        Ok(Self {
            bounds,
            domain,
            mixes_walls: is_clear.contains(&true) && is_clear.contains(&false),
            speed: given.speed.or((flow > 0.0).then_some(flow / inlet)),
            length,
            area: given.area.or(outline).unwrap_or(if N == 4 && span > 0.0 {
                length * span
            } else {
                length
            }),
            center: center.unwrap_or(bounds.center()),
            axes: problem.force_axes,
            density: problem.density,
            dimensions: N - 1,
        })
    }

    /// Those of drag, lift and in 3D the side force, by name.
    pub fn coefficients(&self, load: &Load) -> Vec<(&'static str, f64)> {
        let Some(speed) = self.speed else { return Vec::new() };
        let coefficients = self
            .axes
            .map(|axis| dot(load.force, axis) / (0.5 * self.density * speed * speed * self.area));
        ["cd", "cl", "cs"].into_iter().zip(coefficients).take(self.dimensions).collect()
    }

    pub fn results(&self, load: &Load) -> Diagnostics {
        let mut results = Diagnostics::from_iter(self.coefficients(load));
        results.extend(
            ["force_x", "force_y", "force_z"].into_iter().zip(load.force).take(self.dimensions),
        );
        let torques = ["torque_x", "torque_y", "torque_z"].into_iter().zip(load.torque);
        results.extend(torques.skip(if self.dimensions == 2 { 2 } else { 0 }));
        results
    }

    /// The results' values for one sample.
    pub fn columns(&self, sample: &[f64]) -> Vec<f64> {
        self.results(&Load::of_sample(sample)).0.into_iter().map(|entry| entry.1).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.results(&Load::default()).0.into_iter().map(|entry| entry.0)
    }

    /// Means, spreads and the Strouhal number from a time on, or over the second half.
    pub fn statistics(
        &self,
        history: &LoadHistory,
        time_step: f64,
        from: Option<f64>,
    ) -> Diagnostics {
        let first = from.map_or(history.samples().len() / 2, |time| {
            ((time / time_step).round() as usize).saturating_sub(1)
        });
        let rows = Vec::from_iter(history.samples().skip(first).map(|sample| self.columns(sample)));
        let signal =
            |(nth, name): (usize, String)| (name, rows.iter().map(|row| row[nth]).collect());
        load_statistics(
            &Vec::from_iter(self.names().enumerate().map(signal)),
            self.coefficients(&Load::default()).len(),
            self.speed.map(|speed| self.length / (speed * time_step)),
        )
    }

    /// Collective. At the state of the last residual.
    pub fn load<const N: usize>(&self, equations: &Equations<N>) -> Result<Load> {
        let Equations { model, links, residual } = equations;
        let mut sums: [ExactSum; 6] = Default::default();
        for touches in model.border.touches.chunk_by(|one, other| one.node == other.node) {
            let node = touches[0].node;
            if touches.iter().any(|touch| model.problem.is_body[touch.patch]) {
                let force = nodal_force(model, touches, velocity::<N>(&residual[node]));
                let torque = cross(difference(model.piece.points[node], self.center), force);
                sums.iter_mut()
                    .zip([force, torque].as_flattened())
                    .for_each(|(sum, &part)| sum.add(part));
            }
        }
        let [x, y, z, torque @ ..] =
            ExactSum::totals(sums, links.reducer.comm)?.map(|sum| sum * self.density);
        Ok(Load { force: [x, y, z], torque })
    }
}

/// The body's share of the force on a node. Each face takes the pressure on itself. The rest is
/// friction, which the faces that have the most of it share by their areas.
fn nodal_force<const N: usize>(
    model: &Model<N>,
    touches: &[Touch],
    reaction: [f64; 3],
) -> [f64; 3] {
    let Model { problem, piece, state, .. } = model;
    let condition = |touch: &Touch| &problem.conditions[touch.patch];
    let push = |touch: &Touch, pressure: &dyn Fn(usize) -> f64| {
        let corners = piece.faces[touch.face]
            .corners()
            .iter()
            .map(|&corner| corner as usize)
            .chain([touch.node]);
        scaled(touch.normal, corners.map(pressure).sum::<f64>() / N as f64)
    };
    let closed = touches.iter().filter(|touch| !condition(touch).is_outlet());
    let friction = closed
        .clone()
        .map(|touch| push(touch, &|node| pressure::<N>(&state[node])))
        .fold(scaled(reaction, -1.0), difference);
    let grip = |touch: &Touch| match condition(touch) {
        Condition::Wall | Condition::Moving(_) => 3,
        Condition::Inlet(_) => 2,
        Condition::Slip => 1,
        Condition::Outlet { .. } => 0,
    };
    let most = closed.map(grip).max();
    let holds = |touch: &&Touch| Some(grip(touch)) == most;
    let area: f64 = touches.iter().filter(holds).map(|touch| length(touch.normal)).sum();
    let mut force = [0.0; 3];
    for touch in touches.iter().filter(|touch| problem.is_body[touch.patch]) {
        let moves = |&corner: &u32| velocity::<N>(&state[corner as usize]) != [0.0; 3];
        let is_sheared = condition(touch).fixes_velocity()
            && piece.faces[touch.face].corners().iter().any(moves);
        force = sum(force, push(touch, &|node| model.pressure(node) / problem.density));
        if holds(&touch) {
            force = sum(force, scaled(friction, length(touch.normal) / area));
        }
        for (corner, tensor) in
            is_sheared.then(|| touch.transposed_shear(piece)).into_iter().flatten()
        {
            force = difference(
                force,
                scaled(applied(&tensor, velocity::<N>(&state[corner])), problem.viscosity),
            );
        }
    }
    force
}

/// Collective. The flow out through each inlet and outlet, by name, in m³/s or m²/s.
pub(crate) fn flow_rates<const N: usize>(comm: &dyn Comm, model: &Model<N>) -> Result<Diagnostics> {
    let Model { problem, border, state, .. } = model;
    let is_open = |(_, kind): &(_, &Condition)| {
        matches!(kind, Condition::Inlet(_) | Condition::Outlet { .. })
    };
    let open = problem.names.iter().zip(&problem.conditions).filter(is_open).map(|(name, _)| name);
    let rate = |name: &String| {
        let touches = border.touches.iter().filter(|touch| problem.names[touch.patch] == *name);
        let flows = touches.map(|touch| dot(velocity::<N>(&state[touch.node]), touch.normal));
        Ok((format!("{name}.outflow"), ExactSum::from_iter(flows).total(comm)?))
    };
    std::collections::BTreeSet::from_iter(open).into_iter().map(rate).collect()
}
