//! The distance from each node to the nearest point of some boundaries.
//!
//! Each rank keeps its own faces, and tells the others only the box round them. A node asks the rank with the
//! nearest box, and then every other whose box is nearer than that answer.

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, sparse_all_to_all};
use haloflux_core::space::{Bounds, cross, difference, dot, scaled};
use haloflux_core::tuning::Executor;

use crate::Motion;
use crate::box_tree::BoxTree;
use crate::subdomain::Subdomain;

/// The nodes that all ranks together ask for at once, which bounds what a rank with a wall is sent.
const NODES_PER_ROUND: usize = 1 << 20;
const NODES_PER_TASK: usize = 256;

/// A line has its end twice.
type Triangle = [[f64; 3]; 3];

impl Subdomain {
    /// Collective. For each owned node, the exact distance to the faces of the patches that are chosen,
    /// or infinity if there are none. A quad counts as two triangles.
    pub fn distances_to<'a>(
        &self,
        on: impl Into<Executor<'a>>,
        is_chosen: &[bool],
    ) -> Result<Vec<f64>> {
        let (on, mut triangles) = (on.into(), Vec::<Triangle>::new());
        for corners in self
            .own_faces()
            .filter(|face| is_chosen[face.patch as usize])
            .map(|face| face.corners())
        {
            let point = |nth: usize| self.points[corners[nth.min(corners.len() - 1)] as usize];
            triangles.extend((1..corners.len().max(3) - 1).map(|nth| [0, nth, nth + 1].map(point)));
        }
        let faces = BoxTree::new(triangles.iter().map(|&corners| Bounds::of(corners)));
        let own = Bounds::of(triangles.iter().flatten().copied());
        let boxes = on.comm.all_gather(&[own.min, own.max][..2 * triangles.len().min(1)])?;
        let holders = Vec::from_iter((0..boxes.len()).filter(|&rank| !boxes[rank].is_empty()));
        let ranks =
            BoxTree::new(holders.iter().map(|&rank| Bounds::of(boxes[rank].iter().copied())));
        let answer = |&[x, y, z, best]: &[f64; 4]| {
            faces.least([x, y, z], best, &mut |face, _| square_to(triangles[face], [x, y, z]))
        };
        let (mut squares, step) =
            (vec![f64::INFINITY; self.owned()], NODES_PER_ROUND.div_ceil(on.comm.size()));
        let starts = (0..on.comm.range(self.owned() as i64)?[1] as usize).step_by(step);
        // The nearest wall may be in the next period.
        let periods = &self.metadata.periods;
        let codes = (0..periods.len()).map(Motion::code_of).fold(vec![0], |codes, step| {
            [0, step, -step]
                .iter()
                .flat_map(|own| codes.iter().map(move |code| code + own))
                .collect()
        });
        for (code, start) in
            codes.into_iter().flat_map(|code| starts.clone().map(move |start| (code, start)))
        {
            let motion = Motion::of_code(periods, code);
            let point = |node: usize| motion.moved(self.points[node]);
            let nodes = start.min(self.owned())..(start + step).min(self.owned());
            let mut firsts = vec![(f64::INFINITY, None); nodes.len()];
            for is_first in [true, false] {
                let mut asked = ByRank::<Vec<usize>>::default();
                for (node, first) in nodes.clone().zip(&mut firsts) {
                    ranks.least(point(node), squares[node], &mut |holder, near| {
                        if is_first && near < first.0 {
                            *first = (near, Some(holder));
                        } else if !is_first && first.1 != Some(holder) {
                            asked.entry(holders[holder]).push(node);
                        }
                        if is_first { near } else { f64::INFINITY }
                    });
                    first
                        .1
                        .filter(|_| is_first)
                        .into_iter()
                        .for_each(|holder| asked.entry(holders[holder]).push(node));
                }
                let question = |&node: &usize| {
                    let [x, y, z] = point(node);
                    [x, y, z, squares[node]]
                };
                let questions = asked
                    .iter()
                    .map(|(rank, nodes)| (rank, Vec::from_iter(nodes.iter().map(question))));
                let questions = sparse_all_to_all(on.comm, questions)?;
                let answers = questions.iter().map(|(rank, all): (_, &Vec<[f64; 4]>)| {
                    let tasks = Vec::from_iter(all.chunks(NODES_PER_TASK));
                    (
                        rank,
                        on.team
                            .map(&tasks, |task| Vec::from_iter(task.iter().map(answer)))
                            .concat(),
                    )
                });
                let answers = sparse_all_to_all(on.comm, answers)?;
                for (&node, square) in asked.values().flatten().zip(answers.into_values().flatten())
                {
                    squares[node] = squares[node].min(square);
                }
            }
        }
        Ok(squares.into_iter().map(f64::sqrt).collect())
    }
}

/// The square of the distance from a point to a triangle.
fn square_to(corners: Triangle, point: [f64; 3]) -> f64 {
    let arms = corners.map(|corner| difference(point, corner));
    let edges = [0, 1, 2].map(|nth| difference(corners[(nth + 1) % 3], corners[nth]));
    let normal = cross(edges[0], edges[1]);
    if (0..3).all(|nth| dot(cross(edges[nth], arms[nth]), normal) > 0.0) {
        return dot(arms[0], normal) * dot(arms[0], normal) / dot(normal, normal);
    }
    let to_edge = |nth: usize| {
        let along = dot(arms[nth], edges[nth]) / dot(edges[nth], edges[nth]).max(f64::MIN_POSITIVE);
        let offset = difference(arms[nth], scaled(edges[nth], along.clamp(0.0, 1.0)));
        dot(offset, offset)
    };
    to_edge(0).min(to_edge(1)).min(to_edge(2))
}
