//! Conditions on the sides of a bounded domain.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

use super::images::{GhostRun, Image, Reflection};
use super::{Field, Images};
use crate::geometry::{BoxSide, Index, Staggering};
use crate::simd::Real;
use crate::sorting::sort_by_key;
use crate::{Error, Result};

type Function<'f> = Arc<dyn Fn([f64; 3]) -> f64 + 'f>;

/// What holds on one side of the domain: `a u + b du/dn = g`, with the normal pointing outwards and
/// lengths in the grid's [spacing](super::Grid::with_size).
///
/// Every ghost layer is a reflection of the layer as far inside, which meets the condition to second
/// order. Where a staggered field has points on the side, a Dirichlet condition sets those too.
#[derive(Clone)]
pub struct Condition<'f> {
    /// `a` and `b`, or `None` for a mirror.
    shares: Option<[f64; 2]>,
    value: f64,
    function: Option<Function<'f>>,
}

impl<'f> Condition<'f> {
    /// The field has this value on the side.
    pub fn dirichlet(value: f64) -> Self {
        Self::robin(1.0, 0.0, value)
    }

    /// The field has this outward slope on the side.
    pub fn neumann(slope: f64) -> Self {
        Self::robin(0.0, 1.0, slope)
    }

    /// `a u + b du/dn = value`.
    pub fn robin(a: f64, b: f64, value: f64) -> Self {
        Self { shares: Some([a, b]), value, function: None }
    }

    /// A plane of symmetry. A vector's component across it changes its sign, and so does a scalar on
    /// the faces or edges that lie in it. All else is even.
    pub fn mirror() -> Self {
        Self { shares: None, value: 0.0, function: None }
    }

    /// The program sets the ghosts beyond the side itself, and nothing overwrites them.
    pub fn manual() -> Self {
        Self { shares: Some([0.0; 2]), value: 0.0, function: None }
    }

    /// As [`dirichlet`](Self::dirichlet), with a function of the point on the side.
    pub fn dirichlet_by(value: impl Fn([f64; 3]) -> f64 + 'f) -> Self {
        Self::robin_by(1.0, 0.0, value)
    }

    /// As [`neumann`](Self::neumann), with a function of the point on the side.
    pub fn neumann_by(slope: impl Fn([f64; 3]) -> f64 + 'f) -> Self {
        Self::robin_by(0.0, 1.0, slope)
    }

    /// As [`robin`](Self::robin), with a function of the point on the side.
    pub fn robin_by(a: f64, b: f64, value: impl Fn([f64; 3]) -> f64 + 'f) -> Self {
        Self { function: Some(Arc::new(value)), ..Self::robin(a, b, 0.0) }
    }
}

impl<T: Real> Field<T> {
    /// This field with one condition on all of its bounded sides.
    pub fn with_boundaries(mut self, boundary: Condition) -> Result<Self> {
        self.set_boundaries(boundary).map(|()| self)
    }

    /// Declares one condition on all of its bounded sides.
    pub fn set_boundaries(&mut self, boundary: Condition) -> Result<()> {
        self.bounded_sides().try_for_each(|side| self.set_boundary(side, boundary.clone()))
    }

    /// Declares what holds on one side, for all components. Every exchange and stencil then applies
    /// it. A function is evaluated now, so one that changes in time is declared anew for each step.
    pub fn set_boundary(&mut self, side: BoxSide, boundary: Condition) -> Result<()> {
        self.set_boundary_of(0..self.layout.components(), side, boundary)
    }

    /// As [`set_boundary`](Self::set_boundary), for some components.
    pub fn set_boundary_of(
        &mut self,
        components: Range<usize>,
        side: BoxSide,
        boundary: Condition,
    ) -> Result<()> {
        let refuse = |cause: String| {
            Error::Misuse(format!(
                "field `{}` cannot have this condition on {side}: {cause}",
                self.name()
            ))
        };
        self.check_side(&components, side).map_err(refuse)?;
        let (values, mut images) = (self.tabulate(side, &boundary), Images::clone(&self.images));
        if !values.iter().all(|value| value.is_finite()) {
            return Err(refuse("its value is not finite".into()));
        }
        let (axis, shape) = (side.axis(), self.layout.shape());
        for component in components {
            let is_odd = match shape.components {
                1 => {
                    shape.staggering != Staggering::Node
                        && shape.staggering.is_shifted(axis.index())
                }
                _ => component == axis.index(),
            };
            let shares = boundary.shares.unwrap_or([f64::from(is_odd), f64::from(!is_odd)]);
            let added = match shares == [0.0; 2] && values.iter().all(|&value| value == 0.0) {
                true => Vec::new(),
                false => self.reflections(side, shares, &values).map_err(refuse)?,
            };
            let layers = &mut images.layers[component][axis.index()];
            layers.retain(|image| image.reflection.as_ref().is_none_or(|own| own.side != side));
            layers.extend(added);
            sort_by_key(layers, |image| image.target != image.source);
            images.conditions[component][side as usize] = Some(shares);
        }
        self.set_images(images);
        Ok(())
    }

    /// Gives this field the conditions of `other`, with zero for all their values. A correction to
    /// `other` meets those.
    pub fn set_homogeneous_boundaries(&mut self, other: &Self) -> Result<()> {
        for component in 0..other.layout.components() {
            for side in BoxSide::ALL {
                if let Some([a, b]) = other.images.condition(component, side) {
                    self.set_boundary_of(
                        component..component + 1,
                        side,
                        Condition::robin(a, b, 0.0),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn check_side(&self, components: &Range<usize>, side: BoxSide) -> Result<(), String> {
        let (cells, shape) =
            (self.grid().domain().shape()[side.axis().index()], self.layout.shape());
        if !self.bounded_sides().any(|own| own == side) {
            Err(format!("the domain is not bounded along {}", side.axis()))
        } else if components.end > shape.components {
            Err(format!("it has no component {}", components.end - 1))
        } else if shape.ghosts == 0 && !shape.staggering.is_shifted(side.axis().index()) {
            Err("it has no ghosts to hold one; make it with `FieldShape::ghosts`".into())
        } else if cells < shape.ghosts {
            Err(format!(
                "its {} ghost layers are deeper than the domain's {cells} cells",
                shape.ghosts
            ))
        } else {
            Ok(())
        }
    }

    /// The condition's value at each stored point of the side, or one for all.
    fn tabulate(&self, side: BoxSide, boundary: &Condition) -> Arc<[f64]> {
        let Some(function) = &boundary.function else { return [boundary.value].into() };
        let (grid, axis, staggering) =
            (self.grid(), side.axis().index(), self.layout.shape().staggering);
        let points = grid.domain().staggered(staggering);
        let level = grid.point(Staggering::Node, points.region().lo)[axis]
            + (side.end() * grid.domain().shape()[axis]) as f64 * grid.spacing()[axis];
        // A function is asked only about the side itself, and is continued linearly past its rim.
        let nearest = |along: usize, at: i64| match points.region().hi[along] {
            period if points.is_periodic(along) => [(at.rem_euclid(period), 1.0), (0, 0.0)],
            1 => [(0, 1.0), (0, 0.0)],
            end => {
                let rim = at.clamp(0, end - 1);
                let beyond = (at - rim).abs() as f64;
                [(rim, 1.0 + beyond), (rim - (at - rim).signum(), -beyond)]
            }
        };
        let [along, across] = [1, 2].map(|next| (axis + next) % 3);
        let at = |mut index: Index| {
            let (firsts, seconds) = (nearest(along, index[along]), nearest(across, index[across]));
            let pairs = firsts.into_iter().flat_map(|first| seconds.map(|second| (first, second)));
            let term = |((first, wide), (second, deep)): ((i64, f64), (i64, f64))| {
                (index[along], index[across]) = (first, second);
                let mut point = grid.point(staggering, index);
                point[axis] = level;
                wide * deep * function(point)
            };
            pairs.filter(|(first, second)| first.1 * second.1 != 0.0).map(term).sum()
        };
        side.layer(self.layout.stored()).indices().map(at).collect()
    }

    /// The stored layers that a condition with these shares sets.
    fn reflections(
        &self,
        side: BoxSide,
        [a, b]: [f64; 2],
        values: &Arc<[f64]>,
    ) -> Result<Vec<Image<T>>, String> {
        let (axis, shape) = (side.axis().index(), self.layout.shape());
        let (is_shifted, cells) =
            (shape.staggering.is_shifted(axis), self.grid().domain().region().hi[axis]);
        let (outermost, outwards) =
            ([0, cells - i64::from(!is_shifted)][side.end()], side.outwards()[axis]);
        let mut images = Vec::new();
        for depth in i64::from(!is_shifted || b != 0.0)..=shape.ghosts as i64 {
            let inside = depth - i64::from(!is_shifted);
            // The mean of a ghost and its source is the value, and their difference gives the slope.
            let [mean, slope] =
                [0.5 * a, b / ((depth + inside) as f64 * self.grid().spacing()[axis])];
            let [factor, weight] = match depth {
                0 => [0.0, 1.0 / a],
                _ => [(slope - mean) / (slope + mean), 1.0 / (slope + mean)],
            };
            if !(factor.is_finite() && weight.is_finite()) {
                return Err(format!("{a} u + {b} du/dn does not determine a ghost"));
            }
            let reflection =
                Some(Reflection { side, factor, weight, values: values.clone(), apply: reflect });
            images.push(Image {
                target: outermost + outwards * depth,
                source: outermost - outwards * inside,
                reflection,
            });
        }
        let stored = self.layout.stored().range(axis);
        images.retain(|image| stored.contains(&image.target) && stored.contains(&image.source));
        Ok(images)
    }
}

/// A factor of zero ignores the source, even if that is not finite.
///
/// # Safety
/// As for [`GhostRun::map`].
unsafe fn reflect<T: Real>(rule: &Reflection<T>, line: GhostRun<T>, place: usize) {
    let (factor, added) = (T::from_f64(rule.factor), |value: f64| T::from_f64(rule.weight * value));
    // SAFETY: the caller's promise.
    unsafe {
        match (&rule.values[..], rule.factor) {
            (&[value], 0.0) => line.map(|_, _| added(value)),
            (&[value], _) => {
                let added = added(value);
                line.map(|_, source| factor * source + added)
            }
            (values, 0.0) => line.map(|nth, _| added(values[place + nth])),
            (values, _) => line.map(|nth, source| factor * source + added(values[place + nth])),
        }
    }
}

impl<T: Pod> Field<T> {
    /// The sides of the domain that do not wrap round.
    pub fn bounded_sides(&self) -> impl Iterator<Item = BoxSide> + use<T> {
        let domain = *self.grid().domain();
        let sides = BoxSide::ALL.into_iter().take(2 * domain.dimensions());
        sides.filter(move |side| !domain.is_periodic(side.axis().index()))
    }

    /// Applies its boundary conditions to the values and the ghosts that it holds now.
    pub fn apply_boundaries(&mut self) {
        // SAFETY: the storage is this field's, and is borrowed.
        unsafe { self.images.write(self.values.as_mut_ptr(), self.images.real()) };
        self.note_images();
    }
}
