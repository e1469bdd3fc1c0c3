//! The classes of nodes that periodic boundaries join, and the master of each.

use haloflux_core::comm::{Comm, ask};
use haloflux_core::space::distance;
use haloflux_core::{Error, Result};

use super::matching::Pair;
use crate::Motion;
use crate::lookup::Owners;
use crate::motion::{ImageCode, MOST_PERIODS};
use crate::subdomain::Subdomain;

/// Two motions are the same if they part by less than this share of how far they take the mesh.
const ALIKE: f64 = 1e-4;
/// A class is a box's eight corners at most, so its master is found in a few rounds.
const MOST_ROUNDS: usize = 7;
/// Ranks a node behind all that are on no second side.
const SECOND: i64 = 1 << 62;

/// The best node that a node knows of in its class: its rank among them, the code that takes it here, and its ordinal.
type Candidate = [i64; 3];

pub(super) struct Classes {
    pub periods: Vec<Motion>,
    /// For each owned node, the ordinal of its master, and the code that takes that to it.
    pub masters: Vec<(u64, ImageCode)>,
    pub is_on_axis: Vec<bool>,
}

impl Classes {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        (mesh, owners): (&Subdomain, &Owners),
        pairs: &[Pair],
    ) -> Result<Self> {
        let (periods, codes) = periods_of(pairs, mesh.domain(comm)?.corners())?;
        // Each link runs the way of its period, with its two ends in a row.
        let (mut ends, mut steps) = (Vec::new(), Vec::new());
        for (pair, code) in pairs.iter().zip(codes) {
            ends.extend(
                pair.links.iter().flat_map(|link| {
                    [code < 0, code > 0].map(|end| link.ordinals[usize::from(end)])
                }),
            );
            steps.extend(pair.links.iter().map(|_| i64::from(code.abs())));
        }
        let tell = |news: &[[i64; 4]], take: &mut dyn FnMut(usize, Candidate)| {
            ask::<_, u8>(comm, news, &|own| owners.of(own[0] as u64), &mut |all| {
                all.iter().for_each(|&[ordinal, news @ ..]| {
                    take((ordinal as u64 - owners.own.start) as usize, news)
                });
                Ok(vec![0; all.len()])
            })
        };
        let mut best = Vec::from_iter(
            (0..mesh.owned()).map(|node| [mesh.ids[node] as i64, 0, mesh.ordinals[node] as i64]),
        );
        let mut is_on_axis = vec![false; mesh.owned()];
        let seconds = Vec::from_iter(
            ends.chunks(2).map(|ends| [ends[1] as i64, (ends[0] == ends[1]).into(), 0, 0]),
        );
        tell(&seconds, &mut |node, [is_fixed, ..]| {
            if is_fixed == 1 { is_on_axis[node] = true } else { best[node][0] |= SECOND }
        })?;
        for _ in 0..MOST_ROUNDS {
            let (known, before) = (owners.fetch(comm, &ends, &|node| best[node])?, best.clone());
            let offer = |to: usize| {
                let ([rank, code, ordinal], step) = (known[to ^ 1], steps[to / 2]);
                (rank < known[to][0]).then_some([
                    ends[to] as i64,
                    rank,
                    if to % 2 == 1 { code + step } else { code - step },
                    ordinal,
                ])
            };
            tell(&Vec::from_iter((0..ends.len()).filter_map(offer)), &mut |node, offered| {
                best[node] = best[node].min(offered)
            })?;
            if comm.total((best != before).into())? == 0 {
                let masters = best
                    .into_iter()
                    .map(|[_, code, ordinal]| (ordinal as u64, code as ImageCode))
                    .collect();
                return Ok(Self { periods, masters, is_on_axis });
            }
        }
        Err(Error::setting(
            "boundaries",
            "the periodic boundaries join long chains of nodes, so they are not the sides of one period",
        ))
    }
}

/// The distinct motions, and the code of each pair's. `corners` are those of the box round the mesh.
fn periods_of(pairs: &[Pair], corners: [[f64; 3]; 8]) -> Result<(Vec<Motion>, Vec<ImageCode>)> {
    let gap = |one: &Motion, other: &Motion| {
        corners
            .iter()
            .map(|&corner| distance(one.moved(corner), other.moved(corner)))
            .fold(0.0, f64::max)
    };
    let (mut periods, mut codes) = (Vec::<Motion>::new(), Vec::new());
    for Pair { motion, .. } in pairs {
        let tolerance = ALIKE * gap(motion, &Motion::translation([0.0; 3]));
        let signed = |(nth, period): (usize, &Motion)| {
            [(*period, Motion::code_of(nth)), (period.inverse(), -Motion::code_of(nth))]
        };
        if let Some((_, code)) = periods
            .iter()
            .enumerate()
            .flat_map(signed)
            .find(|known| gap(&known.0, motion) < tolerance)
        {
            codes.push(code);
            continue;
        }
        if periods.len() == MOST_PERIODS
            || periods.iter().any(|known| gap(&known.then(motion), &motion.then(known)) > tolerance)
        {
            let problem = "a mesh repeats by up to three translations, or by a rotation and a translation along its axis, and these periodic boundaries do not\n\
                remedy: name each one's partner in `periodic.with`";
            return Err(Error::setting("boundaries", problem));
        }
        codes.push(Motion::code_of(periods.len()));
        periods.push(*motion);
    }
    Ok((periods, codes))
}
