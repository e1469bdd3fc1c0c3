//! A distributed sparse matrix that is given row by row.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};

use super::graph::Graph;
use super::{Amg, COARSE_PART_NODES, Pattern};
use crate::krylov::{LinearSystem, NodeValue, NodeVector, Vector};
use crate::parts::{Ghosts, Loops, Reducer, stretches};

/// The rows of a part, within which incomplete LU smooths and nodes are aggregated.
const PART_ROWS: usize = 1024;
/// Aggregates of four suit 2D and 3D alike.
const PAIRING_ROUNDS: usize = 2;

/// A square matrix of `N` by `N` blocks, as a [`LinearSystem`] with algebraic multigrid.
///
/// Each rank holds a stretch of the rows, so number the nodes such that neighbours are close.
///
/// ```
/// # use haloflux_core::comm::in_process;
/// # use haloflux_numerics::{krylov::Krylov, sparse::SparseMatrix};
/// in_process(2, |comm| {
///     let chain = |row: usize| {
///         let near = row.saturating_sub(1)..(row + 2).min(3000);
///         near.map(move |column| (column, [[if column == row { 2.0 } else { -1.0 }]]))
///     };
///     let mut matrix = SparseMatrix::<1>::new(comm, 3000, chain)?;
///     let (right, mut x) = (matrix.vector(|_| [2.0])?, matrix.vector(|_| [0.0])?);
///     Krylov::gmres(1e-8).solve(&mut matrix, &mut x, &right)?;
///     for (row, [value]) in matrix.rows().zip(x.iter()) {
///         assert!((value / ((row + 1) * (3000 - row)) as f64 - 1.0).abs() < 1e-6);
///     }
///     Ok(())
/// })?;
/// # Ok::<(), haloflux_core::Error>(())
/// ```
pub struct SparseMatrix<'a, const N: usize> {
    on: Executor<'a>,
    rows: Range<usize>,
    loops: Arc<Loops>,
    pattern: Pattern,
    /// By rows.
    blocks: Vec<[[f64; N]; N]>,
    /// What it is applied to, with ghosts.
    operand: Vec<[f64; N]>,
    ghosts: Ghosts<[f64; N]>,
    amg: Amg<N, N>,
    /// What brings the greatest entry to 1, so that single precision holds them all.
    scale: f64,
}

impl<'a, const N: usize> SparseMatrix<'a, N> {
    /// Collective. A matrix of `size` rows of blocks. `row` is asked for each of this rank's, and gives
    /// columns with their blocks, each as its own rows. Blocks of one column are added up.
    pub fn new<I: IntoIterator<Item = (usize, [[f64; N]; N])>>(
        on: impl Into<Executor<'a>>,
        size: usize,
        row: impl FnMut(usize) -> I,
    ) -> Result<Self> {
        let on = on.into();
        let (comm, parts) = (on.comm, size.div_ceil(PART_ROWS));
        let [first, end] =
            [0, 1].map(|next| ((comm.rank() + next) * parts / comm.size() * PART_ROWS).min(size));
        let (graph, blocks) = comm.agree(assemble(first..end, size, row))?;
        let [largest] = comm.greatest([blocks
            .as_flattened()
            .as_flattened()
            .iter()
            .fold(0.0, |most, own| own.abs().max(most))])?;
        let (scale, lists) = (1.0 / largest.max(f64::MIN_POSITIVE), graph.lists(&on)?);
        let (loops, pattern, operand) = (
            Arc::new(Loops::new(&on, graph.parts.clone())),
            graph.pattern.clone(),
            vec![[0.0; N]; graph.ids.len()],
        );
        let size_of = |block: &[[f64; N]; N]| {
            (scale * block.as_flattened().iter().map(|own| own.abs()).sum::<f64>()) as f32
        };
        let graph = Graph { bonds: blocks.iter().map(size_of).collect(), ..graph };
        let mut amg = Amg::new(&on, graph, [PAIRING_ROUNDS, COARSE_PART_NODES], |_| false)?;
        for (columns, block) in amg.matrix().iter_mut().zip(&blocks) {
            *columns = std::array::from_fn(|column| block.map(|row| (scale * row[column]) as f32));
        }
        amg.factorise(0.0)?;
        Ok(Self {
            ghosts: Ghosts::new(&on, &loops.parts, &lists)?,
            rows: first..end,
            on,
            loops,
            pattern,
            blocks,
            operand,
            amg,
            scale,
        })
    }

    /// The rows that this rank holds.
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    /// A vector with these values at each of this rank's rows. Fails if there is not the memory.
    pub fn vector(
        &self,
        mut values: impl FnMut(usize) -> [f64; N],
    ) -> Result<NodeVector<[f64; N]>> {
        let mut vector = NodeVector::zeros(self.loops.clone())?;
        vector.iter_mut().zip(self.rows()).for_each(|(own, row)| *own = values(row));
        Ok(vector)
    }
}

/// The graph of some `rows`, still without its bonds, and their blocks.
fn assemble<const N: usize, I: IntoIterator<Item = (usize, [[f64; N]; N])>>(
    rows: Range<usize>,
    size: usize,
    mut entries: impl FnMut(usize) -> I,
) -> Result<(Graph, Vec<[[f64; N]; N]>)> {
    if size == 0 || u32::try_from(size).is_err() {
        return Err(Error::Input(format!(
            "a sparse matrix has from 1 to 2^32 - 1 rows, not {size}"
        )));
    }
    let (mut pattern, mut blocks) = (Pattern::default(), Vec::new());
    for row in rows.clone() {
        let mut sums = BTreeMap::new();
        sums.insert(row, [[0.0; N]; N]);
        for (column, block) in entries(row) {
            if column >= size || !block.as_flattened().iter().all(|value| value.is_finite()) {
                return Err(Error::Misuse(format!(
                    "row {row} of a matrix of size {size} has {block:?} in column {column}"
                )));
            }
            let sum = sums.entry(column).or_insert([[0.0; N]; N]).as_flattened_mut();
            sum.iter_mut().zip(block.as_flattened()).for_each(|(sum, value)| *sum += value);
        }
        pattern.push(sums.keys().map(|&column| column as u32));
        blocks.extend(sums.into_values());
    }
    let parts = parts_of(rows.len());
    Ok((Graph::from_global(parts, rows.start as u32, pattern, Vec::new()), blocks))
}

fn parts_of(rows: usize) -> Vec<Range<usize>> {
    stretches((0..rows).step_by(PART_ROWS).map(|first| PART_ROWS.min(rows - first)))
}

impl<'a, const N: usize> LinearSystem<'a> for SparseMatrix<'a, N> {
    type Vector = NodeVector<[f64; N]>;

    fn executor(&self) -> Executor<'a> {
        self.on.clone()
    }

    fn apply(
        &mut self,
        vector: &mut NodeVector<[f64; N]>,
        product: &mut NodeVector<[f64; N]>,
    ) -> Result<()> {
        let Self { loops, pattern, blocks, operand, ghosts, rows, .. } = self;
        if vector.len() != rows.len() {
            return Err(Error::Misuse("the vector belongs to another matrix".into()));
        }
        ghosts
            .write(operand, |part, own| own.copy_from_slice(&vector[loops.parts[part].clone()]))?;
        loops.update(
            product,
            #[inline(always)]
            |row, sums| {
                *sums = [0.0; N];
                for (block, &column) in blocks[pattern.places(row)].iter().zip(pattern.row(row)) {
                    for (sum, factors) in sums.iter_mut().zip(block) {
                        *sum += NodeValue::inner_product(&[*factors], &[operand[column as usize]]);
                    }
                }
            },
        );
        Ok(())
    }

    fn precondition(
        &mut self,
        residual: &mut NodeVector<[f64; N]>,
        correction: &mut NodeVector<[f64; N]>,
    ) -> Result<()> {
        let reducer = &mut Reducer { comm: self.on.comm, time: Duration::ZERO };
        let norm = reducer.add_up(residual.local_dots(&self.on, &[residual])?)?[0]
            .sqrt()
            .max(f64::MIN_POSITIVE);
        let solution =
            self.amg.solve(reducer, |row| residual[row].map(|value| (value / norm) as f32))?;
        let factor = norm * self.scale;
        self.loops.update(correction, |row, values| {
            *values = solution[row].map(|value| factor * f64::from(value))
        });
        Ok(())
    }
}
