//! The mesh as scalars see it: nodes with volumes, joined by edges that conduct and that carry a flow. It includes the solids.

use std::sync::Arc;

use haloflux_core::Result;
use haloflux_core::space::{cross, difference, dot, scaled, sum};
use haloflux_core::team::Shares;
use haloflux_mesh::{Buckets, PatchSide, Shape, Subdomain};
use haloflux_numerics::parts::Loops;
use haloflux_numerics::sparse::Pattern;
use haloflux_run::Context;
use haloflux_run::scalars::Material;

use crate::boundary::sides::{ColumnMatrix, Touch, touches};
use crate::discretisation::{Discretisation, WholeMesh};
use crate::jacobian::Jacobian;
use crate::node::velocity;

/// Stands for a node within a solid, where the flow has none.
const DRY: u32 = u32::MAX;

/// What the cells of some kind give the nodes and the edges.
#[derive(Default)]
pub(super) struct Medium {
    /// Each owned node's volume, times its capacity over the fluid's.
    pub capacities: Vec<f64>,
    /// Each edge's −∫ ∇N·∇N, times its conductivity over the fluid's.
    pub conductances: Vec<f64>,
}

pub(super) struct Network {
    pub mesh: Arc<Subdomain>,
    pub loops: Loops,
    pub pattern: Pattern,
    /// The fluid alone, and if there are solids, the whole mesh.
    pub media: Vec<Medium>,
    /// Whether each edge is in a cell of the fluid.
    pub is_wet: Vec<bool>,
    /// Whether each node lies on a wall to which the fluid sticks.
    pub is_on_wall: Vec<bool>,
    /// The flow along each edge, away from its row's node, in m³/s.
    pub flows: Vec<f64>,
    /// What turns each owned node's sum over its edges into the gradient that fits them best.
    pub fits: Vec<ColumnMatrix>,
    pub touches: Vec<Touch>,
    /// The flow out through each of those, in m³/s.
    pub outflows: Vec<f64>,
    /// The place of each zone among the solids.
    pub materials: Vec<Option<usize>>,
    /// The owned nodes of each solid.
    pub solid_nodes: Vec<Vec<u32>>,
    /// The node that each of the flow's is, and the reverse.
    pub nodes: Vec<u32>,
    flow_nodes: Vec<u32>,
    pub patches: Vec<Option<usize>>,
    /// The edge that each block of the flow's Jacobian is.
    pub edges: Vec<u32>,
}

/// The volume of a simplex, and the gradients of its shape functions.
pub(super) fn simplex(points: &[[f64; 3]], cell: &[u32]) -> (f64, [[f64; 3]; 4]) {
    let edge = |nth: usize| difference(points[cell[nth] as usize], points[cell[0] as usize]);
    let (a, b, is_tet) = (edge(1), edge(2), cell.len() == 4);
    let c = if is_tet { edge(3) } else { [0.0, 0.0, 1.0] };
    let normals = [cross(b, c), cross(c, a), if is_tet { cross(a, b) } else { [0.0; 3] }];
    let determinant = dot(a, normals[0]);
    let [one, two, three] = normals.map(|normal| scaled(normal, 1.0 / determinant));
    (
        determinant / if is_tet { 6.0 } else { 2.0 },
        [scaled(sum(sum(one, two), three), -1.0), one, two, three],
    )
}

/// The rows of one part.
#[derive(Default)]
struct Rows {
    pattern: Pattern,
    media: [Medium; 2],
    is_wet: Vec<bool>,
}

impl Network {
    pub fn new<const N: usize>(
        context: &Context,
        (model, blocks): (&Discretisation<N>, &Pattern),
        whole: Option<WholeMesh>,
        solids: &[Material],
    ) -> Self {
        let WholeMesh { subdomain: mesh, nodes, patches } = whole.unwrap_or_else(|| WholeMesh {
            subdomain: model.subdomain.clone(),
            nodes: (0..model.state.len() as u32).collect(),
            patches: (0..model.problem.conditions.len()).map(Some).collect(),
        });
        let place = |name: &String| solids.binary_search_by(|solid| solid.name.cmp(name)).ok();
        let mut flow_nodes = vec![DRY; mesh.points.len()];
        nodes.iter().zip(0..).for_each(|(&own, node)| flow_nodes[own as usize] = node);
        let mut network = Self {
            loops: Loops::new(context, mesh.parts.clone()),
            pattern: Pattern::default(),
            media: Vec::from_iter((0..=usize::from(!solids.is_empty())).map(|_| Medium::default())),
            is_wet: Vec::new(),
            is_on_wall: Vec::new(),
            flows: Vec::new(),
            fits: Vec::new(),
            touches: touches(&mesh),
            outflows: Vec::new(),
            materials: mesh
                .metadata
                .zones
                .iter()
                .map(|zone| zone.solid.as_ref().and_then(place))
                .collect(),
            solid_nodes: vec![Vec::new(); solids.len()],
            edges: Vec::new(),
            mesh,
            nodes,
            flow_nodes,
            patches,
        };
        network.add_rows(solids);
        network.flows = vec![0.0; network.is_wet.len()];
        network.outflows = vec![0.0; network.touches.len()];
        network.fits = (0..network.loops.owned()).map(|node| network.fit(node)).collect();
        for (row, &own) in network.nodes[..model.loops.owned()].iter().enumerate() {
            let (own, pattern) = (own as usize, &network.pattern);
            let edge = |&column: &u32| {
                pattern.starts[own] + pattern.slot(own, network.nodes[column as usize] as usize)
            };
            network.edges.extend(blocks.row(row).iter().map(|column| edge(column) as u32));
        }
        network
    }

    /// Collective. Finds the nodes on walls. `gather` brings values to the ghosts.
    pub fn mark_walls<const N: usize>(
        &mut self,
        model: &Discretisation<N>,
        gather: impl FnOnce(&Subdomain, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        let mut marks = vec![0.0; self.mesh.points.len()];
        for Touch { node, patch, .. } in &model.border.touches {
            if model.problem.conditions[*patch].fixes_velocity() && !model.border.is_open[*patch] {
                marks[self.nodes[*node] as usize] = 1.0;
            }
        }
        gather(&self.mesh, &mut marks)?;
        self.is_on_wall = marks.iter().map(|&mark| mark > 0.0).collect();
        Ok(())
    }

    /// The places of the touches of some `nodes`.
    #[inline(always)]
    pub fn touches_of(&self, nodes: &std::ops::Range<usize>) -> std::ops::Range<usize> {
        let before = |limit: usize| self.touches.partition_point(|touch| touch.node < limit);
        before(nodes.start)..before(nodes.end)
    }

    /// The cells, each with the place of its solid.
    pub fn cells(&self) -> impl Iterator<Item = (&[u32], Option<usize>)> {
        self.mesh.cells.iter().enumerate().map(|(nth, (_, cell))| (cell, self.material(nth)))
    }

    pub fn material(&self, cell: usize) -> Option<usize> {
        self.materials[self.mesh.zone(cell)]
    }

    /// The flow's node that one of its own is, unless that lies within a solid.
    pub fn flow_node(&self, node: usize) -> Option<usize> {
        Some(self.flow_nodes[node]).filter(|&own| own != DRY).map(|own| own as usize)
    }

    pub fn side(&self, touch: &Touch) -> PatchSide {
        self.mesh.metadata.patches[touch.patch].side
    }

    /// The middle of a cell or a face.
    pub fn middle(&self, corners: &[u32]) -> [f64; 3] {
        let points = corners.iter().map(|&node| self.mesh.points[node as usize]);
        scaled(points.fold([0.0; 3], sum), 1.0 / corners.len() as f64)
    }

    fn add_rows(&mut self, solids: &[Material]) {
        let owned = self.loops.owned();
        let around = Buckets::new(owned, |offer| {
            for ((cell, _), nth) in self.cells().zip(0u32..) {
                cell.iter()
                    .filter(|&&node| (node as usize) < owned)
                    .for_each(|&node| offer(node as usize, nth));
            }
        });
        for rows in self
            .loops
            .team
            .map(&self.loops.parts, |nodes| self.rows(nodes.clone(), &around, solids))
        {
            self.pattern.append(&rows.pattern);
            self.is_wet.extend(rows.is_wet);
            for (all, own) in self.media.iter_mut().zip(rows.media) {
                all.capacities.extend(own.capacities);
                all.conductances.extend(own.conductances);
            }
        }
        for node in (0..owned).filter(|_| !solids.is_empty()) {
            for solid in around
                .of(node)
                .iter()
                .filter_map(|&cell| self.materials[self.mesh.zone(cell as usize)])
            {
                let nodes = &mut self.solid_nodes[solid];
                nodes.extend((nodes.last() != Some(&(node as u32))).then_some(node as u32));
            }
        }
    }

    fn rows(
        &self,
        nodes: std::ops::Range<usize>,
        around: &Buckets<u32>,
        solids: &[Material],
    ) -> Rows {
        let (mesh, mut rows, mut row) = (&self.mesh, Rows::default(), Vec::new());
        let corners = |cell: u32| {
            mesh.cells.get(Shape::simplex(mesh.metadata.size.dimensions), cell as usize)
        };
        let key = |node: u32| mesh.ordinals[node as usize] << u32::BITS | u64::from(node);
        for node in nodes {
            row.clear();
            row.extend(
                around.of(node).iter().flat_map(|&cell| corners(cell)).map(|&other| key(other)),
            );
            row.sort_unstable();
            row.dedup();
            let first = rows.is_wet.len();
            rows.pattern.push(row.iter().map(|&key| key as u32));
            rows.is_wet.resize(first + row.len(), false);
            for medium in &mut rows.media {
                medium.capacities.push(0.0);
                medium.conductances.resize(first + row.len(), 0.0);
            }
            for &cell in around.of(node) {
                let (solid, cell) =
                    (self.material(cell as usize).map(|nth| &solids[nth]), corners(cell));
                let (volume, gradients) = simplex(&mesh.points, cell);
                let own =
                    gradients[cell.iter().position(|&corner| corner as usize == node).unwrap_or(0)];
                let shares = solid.map_or([[1.0; 2]; 2], |solid| {
                    [[0.0; 2], [solid.capacity, solid.conductivity]]
                });
                for (medium, [capacity, _]) in rows.media.iter_mut().zip(shares) {
                    medium
                        .capacities
                        .last_mut()
                        .into_iter()
                        .for_each(|own| *own += capacity * volume / cell.len() as f64);
                }
                for (&other, gradient) in
                    cell.iter().zip(gradients).filter(|other| *other.0 as usize != node)
                {
                    let place = first + row.partition_point(|&known| known < key(other));
                    rows.is_wet[place] |= solid.is_none();
                    for (medium, [_, conductivity]) in rows.media.iter_mut().zip(shares) {
                        medium.conductances[place] -= conductivity * volume * dot(own, gradient);
                    }
                }
            }
        }
        rows
    }

    /// The inverse of the matrix of least squares, in which each of the fluid's edges counts alike.
    fn fit(&self, node: usize) -> ColumnMatrix {
        let mut matrix =
            [[0.0; 3], [0.0; 3], [0.0, 0.0, f64::from(self.mesh.metadata.size.dimensions == 2)]];
        for place in self.pattern.places(node).filter(|&place| self.is_wet[place]) {
            let edge = difference(
                self.mesh.points[self.pattern.columns[place] as usize],
                self.mesh.points[node],
            );
            matrix =
                [0, 1, 2].map(|axis| sum(matrix[axis], scaled(edge, edge[axis] / dot(edge, edge))));
        }
        let [a, b, c] = matrix;
        let determinant = dot(a, cross(b, c));
        [cross(b, c), cross(c, a), cross(a, b)]
            .map(|row| scaled(row, if determinant > 0.0 { 1.0 / determinant } else { 0.0 }))
    }

    /// The places of the touches that the flow has too, in its order.
    pub fn wet_touches(&self) -> impl Iterator<Item = usize> {
        (0..self.touches.len()).filter(|&nth| self.patches[self.touches[nth].patch].is_some())
    }

    /// The first of the flow's nodes in a part, and so on to the first in the next.
    pub fn flow_nodes_of(&self, part: usize, owned: usize) -> std::ops::Range<usize> {
        let nodes = &self.loops.parts[part];
        let before =
            |limit: usize| self.nodes[..owned].partition_point(|&node| (node as usize) < limit);
        before(nodes.start)..before(nodes.end)
    }

    /// Takes up the flows of the state of the last residual.
    pub fn follow<const N: usize>(&mut self, model: &Discretisation<N>, jacobian: &Jacobian<N>) {
        let (edges, pattern) = (&self.edges, &self.pattern);
        let span = |rows: &std::ops::Range<usize>| {
            pattern.span(&(self.nodes[rows.start] as usize..self.nodes[rows.end - 1] as usize + 1))
        };
        let shares = Shares::new(&mut self.flows, model.loops.parts.iter().map(span));
        let is_on_wall = |node: usize| self.is_on_wall[self.nodes[node] as usize];
        jacobian.edge_flows(model, is_on_wall, |part, blocks, flows| {
            let (own, first) = (shares.take(part), span(&model.loops.parts[part]).start);
            edges[blocks]
                .iter()
                .zip(flows)
                .for_each(|(&edge, &flow)| own[edge as usize - first] = flow);
        });
        for (nth, touch) in
            Vec::from_iter(self.wet_touches()).into_iter().zip(&model.border.touches)
        {
            // The weights are those of ∫ N u·n.
            let corners =
                model.subdomain.faces[touch.face].corners().iter().map(|&node| node as usize);
            let flows = corners
                .chain([touch.node])
                .map(|node| dot(velocity::<N>(&model.state[node]), touch.normal));
            self.outflows[nth] = flows.sum::<f64>() / N as f64;
        }
    }
}
