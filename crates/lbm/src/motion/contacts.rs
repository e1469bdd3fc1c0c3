//! Keeps free bodies out of each other, out of the solids at rest, and within the walls.
//!
//! Two solids that overlap have one contact: a spring with a damper, and Coulomb's friction (Cundall and Strack, 1979).
//! The spring is as stiff as the steps allow, so at the usual speeds they overlap by about a tenth of a cell.

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, cross, difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};

use super::neighbours::{Members, Neighbours};
use super::rigid::{Load, Rigid, State};
use super::turn::{Matrix, applied, undone};
use crate::model::periods;
use crate::setup::Problem;
use crate::shapes::{Form, Nearest, Outline};

/// A contact's own frequency, in radians a step, and its share of the critical damping. Out of the fluid, a body keeps 37% of its speed.
const FREQUENCY: f64 = 0.25;
const DAMPING: f64 = 0.3;
const FRICTION: f64 = 0.3;
/// The share of their slip that friction takes in a step, until it reaches its limit.
const GRIP: f64 = 0.1;
/// Bodies may start with so much overlap, in cells.
const MOST_INITIAL_DEPTH: f64 = 0.1;

pub(super) struct Contacts {
    domain: Domain,
    walls: Vec<BoxSide>,
    /// The solids at rest, each with its number, and the boxes round them.
    obstacles: Vec<(usize, Outline)>,
    boxes: Vec<Bounds>,
    ducts: Vec<(usize, Outline)>,
}

/// What a body touches.
#[derive(Clone, Copy)]
enum Other {
    Body(usize),
    Solid(usize),
    Side(BoxSide),
}

/// The points of one body that lie within another solid. The sums are weighted by their depths.
#[derive(Default)]
struct Overlap {
    depth: f64,
    weight: f64,
    /// From the body's pivot.
    arm: [f64; 3],
    /// Out of the other solid.
    normal: [f64; 3],
}

impl Overlap {
    /// Adds a ball of this `radius` at an `arm`, whose centre is this near to the other solid.
    #[inline]
    fn add(&mut self, (arm, radius): ([f64; 3], f64), distance: f64, normal: [f64; 3]) {
        let depth = radius - distance;
        if depth > 0.0 {
            (self.depth, self.weight) = (self.depth.max(depth), self.weight + depth);
            self.arm = sum(self.arm, scaled(difference(arm, scaled(normal, radius)), depth));
            self.normal = sum(self.normal, scaled(normal, depth));
        }
    }
}

/// A body as it stands.
#[derive(Clone, Copy)]
struct Placed<'a> {
    body: &'a Rigid,
    state: &'a State,
    rows: &'a Matrix,
}

impl Placed<'_> {
    /// Calls `visit` with the arms and the radii of the balls by which it touches. A ball is one, if the other solid `is_exact`.
    fn for_each_probe(self, is_exact: bool, mut visit: impl FnMut(([f64; 3], f64))) {
        let arm = |point| applied(self.rows, difference(point, self.body.origin));
        match self.body.ball.filter(|_| is_exact) {
            Some((center, radius)) => visit((arm(center), radius)),
            None => self.body.points.iter().for_each(|&point| visit((arm(point), 0.0))),
        }
    }

    /// Of the point at this `arm` from its pivot.
    fn nearest(self, arm: [f64; 3]) -> Nearest {
        let point = sum(self.body.origin, undone(self.rows, arm));
        let all = self.body.parts.iter().map(|part| part.nearest(point));
        let own = all
            .fold(Nearest::FAR, |best, own| if own.distance < best.distance { own } else { best });
        Nearest { normal: applied(self.rows, own.normal), ..own }
    }

    fn is_exact(self) -> bool {
        self.body.parts.iter().all(Outline::is_exact)
    }
}

impl Contacts {
    pub fn new(problem: &Problem) -> Result<Self> {
        let (domain, mut obstacles, mut ducts) = (problem.domain, Vec::new(), Vec::new());
        for body in &problem.bodies.all {
            if matches!(body.form, Form::Filling(_)) {
                let problem = "a free body cannot touch a sample that fills the grid: give the sample its `shape`";
                return Err(Error::setting(format!("solids.{}", body.number), problem));
            }
            let outline = Outline::new(body, body.window(&domain).widened(2.0))?;
            if body.is_duct() { &mut ducts } else { &mut obstacles }.push((body.number, outline));
        }
        let is_wall = |side: &BoxSide| {
            !domain.is_periodic(side.axis().index()) && !problem.side(*side).is_open()
        };
        Ok(Self {
            walls: BoxSide::ALL[..2 * domain.dimensions()]
                .iter()
                .copied()
                .filter(is_wall)
                .collect(),
            boxes: obstacles.iter().map(|own| own.1.bounds).collect(),
            domain,
            obstacles,
            ducts,
        })
    }

    /// A point, moved by whole periods to lie nearest to another.
    fn wrapped(&self, point: [f64; 3], near: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| point[axis] - periods(&self.domain, axis, point[axis] - near[axis]))
    }

    /// Calls `visit` with each free body that overlaps something, and with the arm from its pivot to that of another body.
    fn for_each(
        &self,
        (members @ Members { bodies, states, is_own }, neighbours): (&Members, &mut Neighbours),
        rows: &[Matrix],
        mut visit: impl FnMut(usize, Other, Overlap, [f64; 3]),
    ) {
        neighbours.update(&self.domain, members, &self.boxes);
        let placed =
            |nth: usize| Placed { body: &bodies[nth], state: &states[nth], rows: &rows[nth] };
        let mut report = |nth, other, overlap: Overlap, apart| {
            if length(overlap.normal) > 0.0 {
                visit(nth, other, overlap, apart);
            }
        };
        for (nth, own) in (0..bodies.len()).map(placed).enumerate().filter(|own| is_own[own.0]) {
            let position = own.state.position;
            for &side in &self.walls {
                let (axis, mut overlap) = (side.axis().index(), Overlap::default());
                let gap =
                    [position[axis], self.domain.shape()[axis] as f64 - position[axis]][side.end()];
                if gap < own.body.radius {
                    own.for_each_probe(true, |probe| {
                        overlap.add(probe, gap + dot(probe.0, side.inwards()), side.inwards())
                    });
                    report(nth, Other::Side(side), overlap, [0.0; 3]);
                }
            }
            if let Some(&(number, _)) = self.ducts.first() {
                // Where ducts overlap, a ball's centre may be near a wall that is not there.
                let (is_exact, mut overlap) =
                    (self.ducts.len() == 1 && self.ducts[0].1.is_exact(), Overlap::default());
                own.for_each_probe(is_exact, |probe| {
                    let all = self.ducts.iter().map(|(_, duct)| {
                        duct.nearest(self.wrapped(sum(position, probe.0), duct.bounds.center()))
                    });
                    let deepest = all.fold(Nearest::FAR, |best, own| {
                        if own.distance < best.distance { own } else { best }
                    });
                    // The end of a duct at an opening or a periodic side is no wall, and a side that is one has its own contact.
                    let foot = difference(
                        sum(position, probe.0),
                        scaled(deepest.normal, deepest.distance - 0.5),
                    );
                    if (0..self.domain.dimensions()).all(|axis| {
                        deepest.normal[axis].abs() < 0.99
                            || (0.0..self.domain.shape()[axis] as f64).contains(
                                &self.wrapped(foot, self.ducts[0].1.bounds.center())[axis],
                            )
                    }) {
                        overlap.add(
                            probe,
                            -deepest.distance.min(1.0),
                            scaled(deepest.normal, -1.0),
                        );
                    }
                });
                report(nth, Other::Solid(number), overlap, [0.0; 3]);
            }
        }
        for &[nth, other] in &neighbours.pairs {
            let (own, mut overlap) = (placed(nth), Overlap::default());
            let position = own.state.position;
            if let Some((number, outline)) =
                other.checked_sub(bodies.len()).map(|place| &self.obstacles[place])
            {
                let position = self.wrapped(position, outline.bounds.center());
                if outline.bounds.widened(own.body.radius).contains(position) {
                    own.for_each_probe(outline.is_exact(), |probe| {
                        let Nearest { distance, normal, .. } =
                            outline.nearest(sum(position, probe.0));
                        overlap.add(probe, distance, normal);
                    });
                    report(nth, Other::Solid(*number), overlap, [0.0; 3]);
                }
                continue;
            }
            let second = placed(other);
            let apart = difference(self.wrapped(second.state.position, position), position);
            if length(apart) > own.body.radius + second.body.radius {
                continue;
            }
            let is_settled_by =
                |one: Placed, other: Placed| one.body.ball.is_some() && other.is_exact();
            if is_settled_by(own, second) || !is_settled_by(second, own) {
                own.for_each_probe(second.is_exact(), |probe| {
                    let Nearest { distance, normal, .. } =
                        second.nearest(difference(probe.0, apart));
                    overlap.add(probe, distance, normal);
                });
            }
            if !is_settled_by(own, second) {
                second.for_each_probe(own.is_exact(), |(arm, radius)| {
                    let (arm, Nearest { distance, normal, .. }) =
                        (sum(arm, apart), own.nearest(sum(arm, apart)));
                    overlap.add(
                        (difference(arm, scaled(normal, radius)), 0.0),
                        distance - radius,
                        scaled(normal, -1.0),
                    );
                });
            }
            report(nth, Other::Body(other), overlap, apart);
        }
    }

    /// Fails if a free body starts within something.
    pub fn require_apart(&self, all @ Members { bodies, states, .. }: &Members) -> Result<()> {
        let (rows, mut first) = (Vec::from_iter(states.iter().map(|own| own.turn.matrix())), None);
        self.for_each((all, &mut Neighbours::default()), &rows, |nth, other, overlap, _| {
            first = first.or((overlap.depth > MOST_INITIAL_DEPTH).then_some((nth, other)));
        });
        let Some((nth, other)) = first else { return Ok(()) };
        let other = match other {
            Other::Body(other) => format!("solid {}", bodies[other].number),
            Other::Solid(number) => format!("the wall of solid {number}"),
            Other::Side(side) => format!("the side {side}"),
        };
        Err(Error::setting(
            format!("solids.{}", bodies[nth].number),
            format!("it is free, and starts within {other}: move them apart"),
        ))
    }

    /// The load of each body's contacts. It is whole for those that this rank moves.
    pub fn loads(
        &self,
        all @ Members { bodies, states, .. }: &Members,
        neighbours: &mut Neighbours,
        problem: &Problem,
    ) -> Vec<Load> {
        let rows = Vec::from_iter(states.iter().map(|own| own.turn.matrix()));
        let mut loads = vec![Load::default(); bodies.len()];
        self.for_each(
            (all, neighbours),
            &rows,
            |nth, other, Overlap { depth, weight, arm, normal }, apart| {
                let (arm, normal) =
                    (scaled(arm, 1.0 / weight), scaled(normal, 1.0 / length(normal)));
                let second = if let Other::Body(other) = other {
                    Some((other, difference(arm, apart)))
                } else {
                    None
                };
                let mass = |along: [f64; 3]| {
                    let of_other = second.map_or(0.0, |(other, arm)| {
                        bodies[other].mobility(&rows[other], arm, along)
                    });
                    1.0 / (bodies[nth].mobility(&rows[nth], arm, along) + of_other)
                };
                let beyond = match other {
                    Other::Body(other) => states[other].velocity_at(difference(arm, apart)),
                    Other::Side(side) => problem.side(side).sliding(),
                    Other::Solid(_) => [0.0; 3],
                };
                let velocity = difference(states[nth].velocity_at(arm), beyond);
                let parting = dot(velocity, normal);
                let push =
                    (mass(normal) * FREQUENCY * (FREQUENCY * depth - 2.0 * DAMPING * parting))
                        .max(0.0);
                let slip = difference(velocity, scaled(normal, parting));
                let along = scaled(slip, 1.0 / length(slip).max(f64::MIN_POSITIVE));
                let force = difference(
                    scaled(normal, push),
                    scaled(along, (GRIP * mass(along) * length(slip)).min(FRICTION * push)),
                );
                for (body, arm, sign) in [(nth, arm, 1.0)]
                    .into_iter()
                    .chain(second.map(|(other, arm)| (other, arm, -1.0)))
                {
                    let [total, torque] = loads[body];
                    loads[body] = [
                        sum(total, scaled(force, sign)),
                        sum(torque, scaled(cross(arm, force), sign)),
                    ];
                }
            },
        );
        loads
    }
}
