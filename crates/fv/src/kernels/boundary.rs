//! The fluxes through the boundary.

use haloflux_core::simd::{Four, Kernel, LANES, Pack, Simd, SimdBase, Vec3};

use super::PartView;
use crate::lanes::NodeSlots;
use crate::part::{Beyond, BoundaryBatch};
use crate::physics::{
    Conserved, Damping, Diffusion, FacePack, Five, Gas, NodeGas, Primitive, Thermal, WallGas, roe,
    viscous_flux,
};

/// The share of its kinetic energy that slipping gas brings to a wall as heat.
const RECOVERY: f64 = 0.9;

/// Gives the flux out through each of a part's boundary batches, with its first slot.
pub(crate) struct BoundaryFluxes<'a>(pub PartView<'a>);

impl Kernel for BoundaryFluxes<'_> {
    type Output = Vec<(usize, Five)>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let (view, mut fluxes) = (&self.0, Vec::new());
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let slots = view.part.slots(nth);
            for faces in view.part.boundary_faces_of(batch) {
                let flux = through(view, slots, &view.node(simd, slots), faces);
                fluxes.push((slots.0[0] as usize, flux.stored()));
            }
        }
        fluxes
    }
}

/// The flux out of the nodes at `slots`, if their gas is `own`.
#[inline(always)]
pub(super) fn through<S: Simd>(
    view: &PartView,
    slots: NodeSlots,
    own: &NodeGas<S>,
    faces: &BoundaryBatch,
) -> Conserved<S> {
    let (simd, gas) = (own.sound.simd, &view.scheme.gas);
    let face = faces.moving_face(simd);
    let outer = match &faces.beyond {
        Beyond::Gas(primitives) => Primitive::load(simd, primitives),
        Beyond::Pressure(pressure) => {
            Primitive { pressure: pressure.load(simd), ..own.primitive() }
        }
        Beyond::Reservoir(totals) => inflow(gas, own, totals),
        Beyond::Wall => return stopped(own, face),
        Beyond::Surface { height, temperature, velocity } => {
            let wall = Vec3::load(simd, velocity);
            let slip = own.velocity - wall;
            let [drag, conductance] =
                conductances(view, &NodeGas { velocity: slip, ..*own }, height);
            let mut flux = stopped(own, face);
            flux.momentum = flux.momentum + slip * (drag * face.area);
            if let Some(temperature) = temperature {
                let excess = gas.heat_capacity() * (own.temperature(gas) - temperature.load(simd))
                    + 0.5 * RECOVERY * slip.dot(slip);
                flux.energy += conductance * excess * face.area;
            }
            flux.energy += drag * slip.dot(wall) * face.area;
            return flux;
        }
    };
    let outer = NodeGas::of(gas, outer);
    let mut flux =
        roe(gas, [own, &outer], face, Damping::between([own, &outer], view.scheme.least_speed()));
    flux.energy += face.work([own.pressure, outer.pressure]);
    let Some(law) = &gas.viscosity else { return flux };
    let diffusion = Diffusion::new(gas, law, [own.viscosity, view.eddy_viscosity(simd, slots)]);
    flux + viscous_flux(diffusion, own.velocity, &view.any_gradient(simd, slots), face.normal())
}

/// A wall's pressure includes that of the sound wave that stops the gas.
#[inline(always)]
fn stopped<S: Simd>(own: &NodeGas<S>, face: FacePack<S>) -> Conserved<S> {
    let impact = own.density * own.sound * face.crossing(own.velocity);
    let pressure = own.pressure + impact;
    Conserved {
        momentum: face.normal() * pressure,
        energy: face.work([pressure; 2]),
        ..Conserved::zero(impact.simd)
    }
}

/// The gas of each lane, beside a wall whose first cells have this `height`.
#[inline(always)]
pub(super) fn wall_gases<S: Simd>(own: &NodeGas<S>, height: &Four) -> [WallGas; LANES] {
    let (density, viscosity) = (own.density.to_array(), own.viscosity.to_array());
    let speed = own.velocity.length().to_array();
    std::array::from_fn(|lane| WallGas {
        density: density[lane],
        viscosity: viscosity[lane],
        speed: speed[lane],
        height: height.0[lane],
    })
}

#[inline(always)]
fn conductances<S: Simd>(view: &PartView, own: &NodeGas<S>, height: &Four) -> [Pack<S>; 2] {
    let mut both = [Four::default(); 2];
    for (lane, gas) in wall_gases(own, height).into_iter().enumerate() {
        if gas.height > 0.0 {
            [both[0].0[lane], both[1].0[lane]] = view.wall_law.conductances(gas);
        }
    }
    [both[0].load(own.sound.simd), both[1].load(own.sound.simd)]
}

/// The gas of a reservoir, once it has expanded without loss to the speed inside, or to that of sound.
#[inline(always)]
fn inflow<S: Simd>(
    gas: &Gas,
    own: &NodeGas<S>,
    [temperature, direction @ .., pressure]: &Five,
) -> Primitive<S> {
    let simd = own.sound.simd;
    let (total, direction) = (temperature.load(simd), Vec3::load(simd, direction));
    let sonic = Four(temperature.0.map(|total| (2.0 * total / (gas.gamma + 1.0)).sqrt()));
    let speed = own.velocity.dot(direction).max(0.0).min(sonic.load(simd));
    let cooling = 0.5 * (gas.gamma - 1.0) * speed * speed;
    let power = gas.gamma * gas.heat_capacity();
    let fall =
        Four((cooling / total).to_array().map(|share| libm::expm1(power * libm::log1p(-share))));
    let pressure =
        pressure.load(simd) + (pressure.load(simd) + gas.base_pressure()) * fall.load(simd);
    NodeGas::of_thermal(
        gas,
        Thermal { temperature: total - cooling, velocity: direction * speed, pressure },
    )
    .primitive()
}
