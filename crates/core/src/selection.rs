use std::ops::Range;

/// Elements of one storage, in the order in which they travel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// A box, its first axis fastest.
    Strided {
        /// The offset of the first element.
        start: usize,
        /// Elements along each axis.
        shape: [usize; 3],
        /// The step in the storage along each axis.
        strides: [usize; 3],
    },
    /// Scattered runs of equal length.
    Indexed {
        /// The offset of each run.
        starts: Box<[usize]>,
        /// Elements in a run.
        width: usize,
    },
}

impl Selection {
    /// Elements that follow one another.
    pub fn contiguous(range: Range<usize>) -> Self {
        Self::Strided { start: range.start, shape: [range.len(), 1, 1], strides: [1, 0, 0] }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        match self {
            Self::Strided { shape, .. } => shape.iter().product(),
            Self::Indexed { starts, width } => starts.len() * width,
        }
    }

    /// Whether it holds no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of separate copies that packing makes.
    pub fn runs(&self) -> usize {
        self.len().checked_div(self.run_len()).unwrap_or(0)
    }

    /// The offset of each element, in order.
    pub fn offsets(&self) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(self.len());
        self.for_each_run(|run, _| offsets.extend(run));
        offsets
    }

    pub(crate) fn first(&self) -> Option<usize> {
        match self {
            _ if self.is_empty() => None,
            Self::Strided { start, .. } => Some(*start),
            Self::Indexed { starts, .. } => Some(starts[0]),
        }
    }

    /// Whether every element lies in a storage of `len` elements.
    pub fn fits(&self, len: usize) -> bool {
        self.is_empty()
            || match self {
                Self::Strided { start, shape, strides } => {
                    let reach = |axis: usize| (shape[axis] - 1).saturating_mul(strides[axis]);
                    (0..3).map(reach).fold(*start, usize::saturating_add) < len
                }
                Self::Indexed { starts, width } => {
                    starts.iter().all(|start| start.saturating_add(*width) <= len)
                }
            }
    }

    /// Copies the selected `values` into `message`, which is exactly as long.
    pub(super) fn pack<T: Copy>(&self, values: &[T], message: &mut [T]) {
        match self.run_len() {
            1 => self.for_each_run(|run, nth| message[nth] = values[run.start]),
            len => self
                .for_each_run(|run, nth| message[nth * len..][..len].copy_from_slice(&values[run])),
        }
    }

    /// Copies `message` over the selected `values`.
    pub(super) fn unpack<T: Copy>(&self, message: &[T], values: &mut [T]) {
        match self.run_len() {
            1 => self.for_each_run(|run, nth| values[run.start] = message[nth]),
            len => self
                .for_each_run(|run, nth| values[run].copy_from_slice(&message[nth * len..][..len])),
        }
    }

    /// Joins each element of `message` to its selected value, in order.
    pub(super) fn combine<T: Copy>(
        &self,
        message: &[T],
        values: &mut [T],
        join: impl Fn(T, T) -> T,
    ) {
        let len = self.run_len();
        self.for_each_run(|run, nth| {
            for (value, &new) in values[run].iter_mut().zip(&message[nth * len..]) {
                *value = join(*value, new);
            }
        });
    }

    fn run_len(&self) -> usize {
        match self {
            Self::Strided { shape, strides: [1, ..], .. } => shape[0],
            Self::Strided { .. } => 1,
            Self::Indexed { width, .. } => *width,
        }
    }

    /// Visits each contiguous run of the storage, with its number.
    #[inline(always)]
    fn for_each_run(&self, mut visit: impl FnMut(Range<usize>, usize)) {
        if self.is_empty() {
            return;
        }
        let len = self.run_len();
        let mut nth = 0;
        let mut visit_next = |start: usize| {
            visit(start..start + len, nth);
            nth += 1;
        };
        match self {
            Self::Indexed { starts, .. } => starts.iter().copied().for_each(visit_next),
            Self::Strided { start, shape, strides } => {
                let runs_in_row = shape[0] / len;
                for z in 0..shape[2] {
                    for y in 0..shape[1] {
                        let row = start + z * strides[2] + y * strides[1];
                        (0..runs_in_row).for_each(|x| visit_next(row + x * strides[0]));
                    }
                }
            }
        }
    }
}
