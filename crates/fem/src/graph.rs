//! The finest level of multigrid, for the flow and for what it carries.

use haloflux_core::space::{difference, dot};
use haloflux_mesh::Subdomain;
use haloflux_numerics::sparse::{Folding, Graph, Pattern};

/// The graph of a `pattern`, and in a periodic mesh what folds a matrix to it. Near nodes have strong bonds, as they do in a
/// Laplacian. Each is multiplied by what `strength` gives for its place.
pub(crate) fn graph_of(
    subdomain: &Subdomain,
    pattern: &Pattern,
    strength: &dyn Fn(usize) -> f64,
) -> (Graph, Option<Folding>) {
    let points = &subdomain.points;
    let bonds = (0..subdomain.owned()).flat_map(|row| {
        pattern.places(row).zip(pattern.row(row)).map(move |(place, &column)| {
            let edge = difference(points[column as usize], points[row]);
            if column as usize == row { 0.0 } else { (strength(place) / dot(edge, edge)) as f32 }
        })
    });
    let (mut bonds, mut pattern, mut folding) = (bonds.collect(), pattern.clone(), None);
    if !subdomain.images.is_empty() {
        let turns =
            pattern.columns.iter().enumerate().filter_map(|(place, &column)| {
                Some((place, subdomain.image(column as usize)?.motion))
            });
        let turns = turns
            .filter(|turn| turn.1.turns())
            .map(|(place, motion)| (place, motion.rotation))
            .collect();
        pattern
            .columns
            .iter_mut()
            .for_each(|column| *column = subdomain.source(*column as usize) as u32);
        folding = Some(Folding::new(&mut pattern, &mut bonds, |row| row as u32, turns));
    }
    let ids = subdomain.ordinals[..points.len() - subdomain.images.len()]
        .iter()
        .map(|&ordinal| ordinal as u32);
    (Graph { parts: subdomain.parts.clone(), ids: ids.collect(), pattern, bonds }, folding)
}
