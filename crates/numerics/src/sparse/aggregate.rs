//! Which nodes of a part become one on the next level.

use std::ops::Range;

use super::pattern::Pattern;

/// A group is paired only across a bond that is at least this share of its strongest.
const WEAKEST_BOND: f64 = 0.25;
/// If a part would keep more than the first share of its nodes, any bond will do. Otherwise a node that is the strongest
/// bond of many, as at the foot of a boundary layer, would take dozens of levels to absorb them.
/// If it would still keep the second share, a pair takes in any number of nodes, such as the dead ends of a pore.
const MOST_LEFT: [f64; 2] = [0.5, 0.8];

/// The bonds of each group to others. They share one list, since threads that grow many small
/// ones wait for each other in the allocator.
#[derive(Default)]
struct Bonds {
    all: Vec<(u32, f64)>,
    groups: Vec<Range<usize>>,
}

impl Bonds {
    /// Ends a group with the bonds that were added since the last.
    fn close_group(&mut self) {
        self.groups.push(self.groups.last().map_or(0, |last| last.end)..self.all.len());
    }

    fn of(&self, group: usize) -> &[(u32, f64)] {
        &self.all[self.groups[group].clone()]
    }
}

/// The aggregate of each node of a part, and their count, after some rounds of pairing.
pub(crate) fn aggregate<I: Iterator<Item = (usize, f64)>>(
    bonds_of: impl Fn(usize) -> I,
    part: &Range<usize>,
    rounds: usize,
) -> (Vec<u32>, usize) {
    let leaves = |groups: &(_, usize), share: f64| groups.1 as f64 > share * part.len() as f64;
    let mut groups = after_rounds(&bonds_of, part, rounds, (WEAKEST_BOND, 2));
    if leaves(&groups, MOST_LEFT[0]) {
        groups = after_rounds(&bonds_of, part, rounds, (0.0, 2));
    }
    if leaves(&groups, MOST_LEFT[1]) {
        groups = after_rounds(&bonds_of, part, rounds, (0.0, usize::MAX));
    }
    groups
}

fn after_rounds<I: Iterator<Item = (usize, f64)>>(
    bonds_of: &impl Fn(usize) -> I,
    part: &Range<usize>,
    rounds: usize,
    limits: (f64, usize),
) -> (Vec<u32>, usize) {
    let mut bonds = Bonds::default();
    for node in part.clone() {
        let inner = bonds_of(node).filter(|&(other, _)| other != node && part.contains(&other));
        bonds.all.extend(inner.map(|(other, bond)| ((other - part.start) as u32, bond)));
        bonds.close_group();
    }
    let outer = |node: usize| {
        bonds_of(node).filter(|bond| !part.contains(&bond.0)).map(|bond| bond.1).fold(0.0, f64::max)
    };
    let mut outer = Vec::from_iter(part.clone().map(outer));
    let mut groups = Vec::from_iter(0..part.len() as u32);
    for _ in 0..rounds {
        let (pairs, count) = paired(&bonds, &outer, limits);
        groups.iter_mut().for_each(|group| *group = pairs[*group as usize]);
        bonds = between(&bonds, &pairs, count);
        let members = std::mem::replace(&mut outer, vec![0.0; count]);
        members
            .iter()
            .zip(&pairs)
            .for_each(|(&bond, &pair)| outer[pair as usize] = bond.max(outer[pair as usize]));
    }
    (groups, bonds.groups.len())
}

/// Each group takes the free neighbour to which it has the strongest bond. One that finds none
/// joins a pair, unless that has grown past the `largest`. One whose strong bonds are all `outer` waits for the parts to merge.
fn paired(bonds: &Bonds, outer: &[f64], (weakest, largest): (f64, usize)) -> (Vec<u32>, usize) {
    let (mut pairs, mut sizes) = (vec![None; outer.len()], Vec::new());
    for (group, bonds) in (0..outer.len()).map(|group| (group, bonds.of(group))) {
        if pairs[group].is_some() {
            continue;
        }
        let least = weakest * bonds.iter().map(|bond| bond.1).fold(outer[group], f64::max);
        let strongest = |fits: &dyn Fn(Option<usize>) -> bool| {
            let fitting =
                bonds.iter().filter(|bond| bond.1 >= least && fits(pairs[bond.0 as usize]));
            // Bonds that differ by rounding alone count as equal, so regular meshes coarsen regularly.
            fitting
                .reduce(|best, bond| if bond.1 > 1.001 * best.1 { bond } else { best })
                .map(|bond| bond.0 as usize)
        };
        let free = strongest(&|pair| pair.is_none());
        let joined = strongest(&|pair| {
            free.is_none() && pair.is_some_and(|pair| (2..=largest).contains(&sizes[pair]))
        });
        let pair = joined.and_then(|member| pairs[member]).unwrap_or(sizes.len());
        sizes.resize(sizes.len().max(pair + 1), 0);
        for member in [group].into_iter().chain(free) {
            pairs[member] = Some(pair);
            sizes[pair] += 1;
        }
    }
    (pairs.into_iter().flatten().map(|pair| pair as u32).collect(), sizes.len())
}

fn between(bonds: &Bonds, pairs: &[u32], count: usize) -> Bonds {
    let (mut summed, members) = (Bonds::default(), members(pairs, count));
    for pair in 0..count {
        let first = summed.all.len();
        for &(other, bond) in members.row(pair).iter().flat_map(|&member| bonds.of(member as usize))
        {
            let other = pairs[other as usize];
            match summed.all[first..].iter_mut().find(|known| known.0 == other) {
                Some(known) => known.1 += bond,
                None => summed.all.extend((other as usize != pair).then_some((other, bond))),
            }
        }
        summed.close_group();
    }
    summed
}

/// The members of each of so many groups, in order, given the group of each.
pub(super) fn members(groups: &[u32], count: usize) -> Pattern {
    let mut starts = vec![0; count + 1];
    groups.iter().for_each(|&group| starts[group as usize] += 1);
    (1..=count).for_each(|group| starts[group] += starts[group - 1]);
    let mut columns = vec![0; groups.len()];
    for (member, &group) in groups.iter().enumerate().rev() {
        starts[group as usize] -= 1;
        columns[starts[group as usize]] = member as u32;
    }
    Pattern { starts, columns }
}
