//! Moves of single vertices to neighbouring parts, which shorten the cut.

use super::graph::Graph;

/// A part's work may differ from the mean by this share.
const SLACK: f64 = 0.04;
const PASSES: usize = 10;

pub(super) fn smooth(graph: &Graph, part_of: &mut [u32], parts: usize) {
    let mut loads = vec![0; parts];
    part_of
        .iter()
        .zip(&graph.loads)
        .for_each(|(&part, &load)| loads[part as usize] += i64::from(load));
    let mean = graph.total_load() as f64 / parts as f64;
    let [least, most] = [1.0 - SLACK, 1.0 + SLACK].map(|share| (share * mean) as i64);
    let (mut is_due, mut bonds) = (vec![true; graph.len()], Vec::<(usize, i64)>::new());
    for pass in 0..PASSES {
        // Forth and back, or parts would creep one way.
        for vertex in
            (0..graph.len()).map(|nth| if pass % 2 == 0 { nth } else { graph.len() - 1 - nth })
        {
            if !std::mem::take(&mut is_due[vertex]) {
                continue;
            }
            let (own, load) = (part_of[vertex] as usize, i64::from(graph.loads[vertex]));
            bonds.clear();
            bonds.push((own, 0));
            for (other, weight) in graph.edges(vertex) {
                match bonds.iter().position(|bond| bond.0 == part_of[other] as usize) {
                    Some(place) => bonds[place].1 += weight,
                    None => bonds.push((part_of[other] as usize, weight)),
                }
            }
            let is_allowed = |&&(part, bond): &&(usize, i64)| {
                let evens = loads[part] + load < loads[own];
                let is_within = loads[part] + load <= most && loads[own] - load >= least;
                // A move that gains nothing may open the way for one that does.
                bond >= bonds[0].1 && (evens || is_within)
                    || evens && (loads[own] > most || loads[part] < least)
            };
            match bonds[1..]
                .iter()
                .filter(is_allowed)
                .max_by_key(|&&(part, bond)| (bond, -loads[part]))
            {
                Some(&(part, _)) => {
                    (part_of[vertex], loads[own]) = (part as u32, loads[own] - load);
                    loads[part] += load;
                    graph.edges(vertex).for_each(|(other, _)| is_due[other] = true);
                }
                None => is_due[vertex] = bonds[1..].iter().any(|bond| bond.1 >= bonds[0].1),
            }
        }
    }
}
