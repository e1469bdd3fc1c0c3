//! The linear system of a flow with buoyancy: velocity, pressure and temperature together.
//!
//! Its products are differences of the residual. Its multigrid has the flow's blocks and the first-order matrix of the heat, which
//! each node joins by its own buoyancy and by the temperature that its velocity brings.

use haloflux_core::simd::Four;
use haloflux_core::space::scaled;
use haloflux_core::{Result, Timings};
use haloflux_numerics::krylov::{Arnoldi, NodeValue, NodeVector, Vector, add_multiple};
use haloflux_numerics::parts::Reducer;
use haloflux_numerics::sparse::{Amg, Folding};
use haloflux_run::Context;

use super::carried::Carried;
use super::network::Network;
use super::slopes::Gradients;
use crate::equations::{Equations, Norms};
use crate::jacobian::Jacobian;
use crate::newton::Newton;
use crate::node::{NodeSingles, joined};

/// A node's unknowns of the flow, and then its temperature.
pub(super) type Unknowns = [f64; 5];
pub(super) type Nodes = NodeVector<Unknowns>;

/// The step of a difference, as a share of the state.
const PROBE: f64 = 1e-7;
/// The pressure's diagonal grows by this share in a closed region, which ties its level down.
const TIE: f32 = 1e-4;

/// Multigrid with the blocks of a flow and its temperature, which lie in one list.
enum Multigrid {
    Plane(Amg<4, 4>),
    Space(Amg<5, 8>),
}

/// What serves one solve after another.
pub(super) struct CoupledWork<const N: usize> {
    multigrid: Multigrid,
    folding: Option<Folding>,
    /// The flow's own blocks.
    blocks: Vec<[NodeSingles; N]>,
    /// The weights of the equation of heat, which bring it to the unit of the flow's.
    pub weights: Vec<f64>,
    /// The weighted size that the temperature is expected to have.
    pub least_terms: f64,
    /// The state at which it is linearised, with its weighted residual and its size.
    state: (Vec<Four>, Vec<f64>),
    pub residual: Nodes,
    terms: f64,
    of_heat: Vec<f64>,
    directions: Vec<Nodes>,
    /// The solution, which is to be taken off the state.
    pub change: Nodes,
    /// 1 over the step in pseudo-time.
    pub inertia: f64,
}

/// The flow and the heat that it carries.
pub(super) type Pair<'e, 'a, const N: usize> =
    (&'e mut Newton<'a, N>, &'e mut Network, &'e mut Gradients, &'e mut Carried);

/// All that the system has to do with.
pub(super) struct Coupled<'e, 'a, const N: usize> {
    pub context: &'e Context<'a>,
    pub equations: &'e mut Equations<'a, N>,
    pub jacobian: &'e mut Jacobian<N>,
    pub network: &'e mut Network,
    pub gradients: &'e mut Gradients,
    pub heat: &'e mut Carried,
    pub work: &'e mut CoupledWork<N>,
}

impl<const N: usize> CoupledWork<N> {
    /// The entries of a column of a block.
    const WIDTH: usize = if N == 3 { 4 } else { 8 };

    /// Collective.
    pub fn new(
        context: &Context,
        (network, heat): (&Network, &Carried),
        part_nodes: usize,
    ) -> Result<Self> {
        let ((graph, folding), sizes) = (network.graph(Some(heat)), [N - 1, part_nodes]);
        let multigrid = match N {
            3 => Multigrid::Plane(Amg::new(&context.into(), graph, sizes, |_| false)?),
            _ => Multigrid::Space(Amg::new(&context.into(), graph, sizes, |_| false)?),
        };
        let zeros = || context.comm.agree(Nodes::zeros(network.loops.clone().into()));
        Ok(Self {
            multigrid,
            folding,
            blocks: vec![[NodeSingles::default(); N]; network.edges.len()],
            weights: Vec::new(),
            least_terms: 0.0,
            state: Default::default(),
            residual: zeros()?,
            terms: 0.0,
            of_heat: vec![0.0; network.loops.owned()],
            directions: Vec::new(),
            change: zeros()?,
            inertia: 0.0,
        })
    }

    pub fn system<'e, 'a>(
        &'e mut self,
        context: &'e Context<'a>,
        (newton, network, gradients, heat): Pair<'e, 'a, N>,
    ) -> Coupled<'e, 'a, N> {
        let (equations, jacobian) = (&mut newton.equations, &mut newton.correction.jacobian);
        Coupled { context, equations, jacobian, network, gradients, heat, work: self }
    }

    pub fn timings(&self) -> Timings {
        match &self.multigrid {
            Multigrid::Plane(own) => own.timings(),
            Multigrid::Space(own) => own.timings(),
        }
    }
}

/// A cycle of multigrid on unknowns whose temperature is in the place `N`.
fn cycle<const M: usize, const W: usize>(
    multigrid: &mut Amg<M, W>,
    (network, reducer): (&Network, &mut Reducer),
    right: &(dyn Fn(usize) -> Unknowns + Sync),
    solution: &mut [Unknowns],
) -> Result<()> {
    let place = |nth: usize| if nth == M - 1 { 4 } else { nth };
    let short = |node: usize| {
        let values = right(node);
        std::array::from_fn(|nth| if nth < M { values[place(nth)] as f32 } else { 0.0 })
    };
    let found = multigrid.solve(reducer, short)?;
    network.loops.update(solution, |node, values| {
        (0..M).for_each(|nth| values[place(nth)] = found[node][nth].into())
    });
    Ok(())
}

pub(super) fn of_flow([a, b, c, d, _]: Unknowns) -> Four {
    Four([a, b, c, d])
}

fn with_heat(Four([a, b, c, d]): Four, heat: f64) -> Unknowns {
    [a, b, c, d, heat]
}

impl<const N: usize> Coupled<'_, '_, N> {
    /// Collective. Writes the weighted residual at the state, and gives its norms.
    fn residual_into(&mut self, residual: &mut [Unknowns]) -> Result<Norms> {
        let Self { equations, network, gradients, heat, work, .. } = self;
        gradients.gather(&network.mesh, &mut heat.values)?;
        let excess =
            heat.datum - heat.scalar.buoyancy.and_then(|own| own.reference).unwrap_or(heat.datum);
        equations.model.warmth.clear();
        equations
            .model
            .warmth
            .extend(network.nodes.iter().map(|&node| heat.values[node as usize] + excess));
        let flow = equations.evaluate()?;
        network.follow(&equations.model, self.jacobian);
        gradients.find_slopes(network, heat)?;
        let (Equations { model, exchanges, residual: forces }, loops) =
            (&mut **equations, &network.loops);
        let mut weighted = forces.clone();
        model.loops.write(&mut weighted, |part, values| model.weigh_free(part, values));
        let (network, slopes, heat, weights) =
            (&**network, &gradients.slopes[..], &**heat, &work.weights);
        let (of_heat, residual) = (loops.share(&mut work.of_heat), loops.share(residual));
        let squares = exchanges.reducer.sums(
            loops,
            2,
            #[inline(always)]
            |part, squares| {
                let own = of_heat.take(part);
                heat.residuals((network, slopes), part, own);
                for ((node, own), all) in
                    loops.parts[part].clone().zip(own).zip(residual.take(part))
                {
                    *all = with_heat(
                        network.flow_node(node).map_or(Four::default(), |node| weighted[node]),
                        *own * weights[node],
                    );
                    squares[0] += all[4] * all[4];
                    squares[1] += (heat.values[node] / weights[node]).powi(2);
                }
            },
        )?;
        Ok(Norms {
            residual: libm::hypot(flow.residual, squares[0].sqrt()),
            terms: libm::hypot(flow.terms, squares[1].sqrt()),
        })
    }

    /// Collective. Forms the residual at the state.
    pub fn evaluate(&mut self) -> Result<Norms> {
        let mut residual = self.context.comm.agree(self.work.residual.zeros_like())?;
        let norms = self.residual_into(&mut residual)?;
        (self.work.residual, self.work.terms) = (residual, norms.terms.max(self.work.least_terms));
        Ok(norms)
    }

    /// Collective. Keeps the state of the last residual, and with a `shift` of the smoother's diagonal, makes multigrid for it.
    pub fn linearise(&mut self, shift: Option<f32>) -> Result<()> {
        let (model, network, heat) = (&self.equations.model, &*self.network, &*self.heat);
        self.work.state = (model.state.clone(), heat.values.clone());
        let Some(shift) = shift else { return Ok(()) };
        self.jacobian.assemble(model, Some(&mut self.work.blocks));
        let CoupledWork { multigrid, folding, blocks, inertia, .. } = self.work;
        let (width, pattern, slopes) =
            (CoupledWork::<N>::WIDTH, self.jacobian.pattern(), &self.gradients.slopes);
        let size = width * (N + 1);
        let rows = |part: usize, entries: &mut [f32]| {
            let span = network.pattern.span(&network.loops.parts[part]);
            let mut of_heat = vec![0.0; span.len()];
            heat.rows((network, slopes), part, *inertia, &mut of_heat);
            entries.fill(0.0);
            entries
                .chunks_exact_mut(size)
                .zip(of_heat)
                .for_each(|(block, own)| block[width * N + N] = own);
            for row in network.flow_nodes_of(part, model.loops.owned()) {
                let node = network.nodes[row] as usize;
                for (place, &column) in pattern.places(row).zip(pattern.row(row)) {
                    let block =
                        &mut entries[size * (network.edges[place] as usize - span.start)..][..size];
                    block
                        .chunks_exact_mut(width)
                        .zip(&blocks[place])
                        .for_each(|(own, given)| own[..N].copy_from_slice(&given[..N]));
                    if column as usize != row {
                        continue;
                    }
                    let volume = model.volumes[row];
                    let free = |vector: Four| {
                        let mut values = [vector];
                        model.border.constraints.project::<N>(&(row..row + 1), &mut values);
                        values[0].0.map(|value| (value * f64::from(!heat.is_held[node])) as f32)
                    };
                    let (weight, slope) = (
                        free(model.heaviness.multiple(volume)),
                        free(joined::<N>(
                            scaled([0, 1, 2].map(|axis| slopes[node][axis]), volume),
                            0.0,
                        )),
                    );
                    for axis in 0..N - 1 {
                        (block[width * N + axis], block[width * axis + N]) =
                            (weight[axis], slope[axis]);
                        block[(width + 1) * axis] += (volume * *inertia) as f32;
                    }
                    block[(width + 1) * (N - 1)] *=
                        1.0 + TIE * f32::from(model.problem.is_closed[model.subdomain.region(row)]);
                }
            }
        };
        let matrix = match multigrid {
            Multigrid::Plane(own) => own.matrix().as_flattened_mut().as_flattened_mut(),
            Multigrid::Space(own) => own.matrix().as_flattened_mut().as_flattened_mut(),
        };
        network.assemble((matrix, folding), [size, width, N - 1], &rows);
        match multigrid {
            Multigrid::Plane(own) => own.factorise(shift),
            Multigrid::Space(own) => own.factorise(shift),
        }
    }

    /// Collective. Sets the state to that of the linearisation, plus a multiple of a `direction`.
    pub fn shift(&mut self, direction: &[Unknowns], factor: f64) -> Result<()> {
        let (Equations { model, exchanges, .. }, (flow, heat)) =
            (&mut *self.equations, &self.work.state);
        let (parts, nodes) = (&model.loops.parts, &self.network.nodes);
        exchanges.ghosts.write(&mut model.state, |part, state| {
            for (node, own) in parts[part].clone().zip(state) {
                *own = flow[node] + of_flow(direction[nodes[node] as usize]).multiple(factor);
            }
        })?;
        self.network.loops.update(&mut self.heat.values, |node, own| {
            *own = heat[node] + factor * direction[node][4]
        });
        Ok(())
    }

    /// The weights of a node's equations.
    pub fn weights(&self, node: usize) -> Unknowns {
        weights_of((&self.equations.model.weights, &self.work.weights), self.network, node)
    }

    /// Collective. The weighted Jacobian, with the pseudo-time, times a `direction`.
    fn times(&mut self, direction: &[Unknowns], product: &mut [Unknowns]) -> Result<()> {
        let (network, weights) =
            (&*self.network, (&self.equations.model.weights[..], &self.work.weights[..]));
        let square = self.equations.exchanges.reducer.sums(&network.loops, 1, |part, sums| {
            for node in network.loops.parts[part].clone() {
                sums[0] += direction[node]
                    .iter()
                    .zip(weights_of(weights, network, node))
                    .map(|(own, weight)| (own / weight).powi(2))
                    .sum::<f64>();
            }
        })?;
        let step = PROBE * self.work.terms / square[0].sqrt().max(f64::MIN_POSITIVE.sqrt());
        self.shift(direction, step)?;
        self.residual_into(product)?;
        let (network, work, capacities) =
            (&*self.network, &*self.work, &self.heat.medium(self.network).capacities);
        let (weights, before) =
            ((&self.equations.model.weights[..], &work.weights[..]), &work.residual[..]);
        let (inertia, volumes) = (work.inertia, &network.media[0].capacities);
        network.loops.update(product, |node, own| {
            let masses = with_heat(joined::<N>([volumes[node]; 3], 0.0), capacities[node]);
            for (nth, weight) in weights_of(weights, network, node).into_iter().enumerate() {
                own[nth] = (own[nth] - before[node][nth]) / step
                    + inertia * masses[nth] * weight * direction[node][nth];
            }
        });
        Ok(())
    }

    /// Collective. What multigrid makes of a weighted residual, in the free directions.
    fn precondition(&mut self, vector: &[Unknowns], direction: &mut [Unknowns]) -> Result<()> {
        let (Equations { model, exchanges, .. }, network) = (&mut *self.equations, &*self.network);
        let weights = (&model.weights[..], &self.work.weights[..]);
        let right = |node: usize| {
            let weights = weights_of(weights, network, node);
            std::array::from_fn(|nth| vector[node][nth] / weights[nth])
        };
        match &mut self.work.multigrid {
            Multigrid::Plane(own) => {
                cycle(own, (network, &mut exchanges.reducer), &right, direction)?
            }
            Multigrid::Space(own) => {
                cycle(own, (network, &mut exchanges.reducer), &right, direction)?
            }
        }
        let is_held = &self.heat.is_held;
        network.loops.write(direction, |part, values| {
            let (first, rows) =
                (network.loops.parts[part].start, network.flow_nodes_of(part, model.loops.owned()));
            let mut flow = Vec::from_iter(
                network.nodes[rows.clone()]
                    .iter()
                    .map(|&node| of_flow(values[node as usize - first])),
            );
            model.border.constraints.project::<N>(&rows, &mut flow);
            for (node, own) in (first..).zip(values) {
                let flow =
                    network.flow_node(node).map_or(Four::default(), |row| flow[row - rows.start]);
                *own = with_heat(flow, if is_held[node] { 0.0 } else { own[4] });
            }
        });
        Ok(())
    }
}

#[inline(always)]
fn weights_of((flow, heat): (&[Four], &[f64]), network: &Network, node: usize) -> Unknowns {
    with_heat(network.flow_node(node).map_or(Four([1.0; 4]), |node| flow[node]), heat[node])
}

impl<const N: usize> Arnoldi<Nodes> for Coupled<'_, '_, N> {
    fn right_hand_side(&mut self, values: &mut Nodes) -> Result<()> {
        self.work.change.fill(Unknowns::default());
        values.copy_from_slice(&self.work.residual);
        Ok(())
    }

    fn expand(&mut self, nth: usize, vector: &mut Nodes, product: &mut Nodes) -> Result<()> {
        let mut directions = std::mem::take(&mut self.work.directions);
        if directions.len() == nth {
            directions.push(self.context.comm.agree(vector.zeros_like())?);
        }
        self.precondition(vector, &mut directions[nth])?;
        self.times(&directions[nth], product)?;
        self.work.directions = directions;
        Ok(())
    }

    fn advance(&mut self, multiples: &[f64], _: &[Nodes]) -> Result<()> {
        let terms = Vec::from_iter(multiples.iter().copied().zip(&self.work.directions));
        self.work.change.combine(&self.context.into(), [1.0; 2], &terms)
    }

    fn residual(&mut self, values: &mut Nodes) -> Result<()> {
        let change = self.work.change.to_vec();
        self.times(&change, values)?;
        values.iter_mut().for_each(|own| *own = own.multiple(-1.0));
        add_multiple(values, &self.work.residual, 1.0);
        Ok(())
    }
}
