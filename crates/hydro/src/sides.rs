//! What the points beyond a side of the domain hold.

/// How a bounded side fills its ghosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum GhostRule {
    Mirror,
    /// CloverLeaf's wall, whose image of a flux along the wall skips a row. It leaks a little.
    SkewedMirror,
    /// Nothing varies across the side but the stress, which lets waves out.
    Outlet,
}

/// What a quantity is, seen along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Centring {
    Cell,
    /// A cell's stress, in a stage that next writes its impedance along x and along y.
    Stress,
    /// On faces that this axis runs along.
    CrossFlux,
    NormalFlux,
    CrossVelocity,
    NormalVelocity,
    /// It has no image: its formula is evaluated at the ghosts too.
    Derived,
}

/// The bounded sides of one axis, each with the index of the nodes that lie on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ends {
    pub low: Option<(i64, GhostRule)>,
    pub high: Option<(i64, GhostRule)>,
}

/// The point whose value a ghost takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GhostSource {
    pub source: i64,
    pub is_negated: bool,
    /// Whether the source's impedance along this axis is added.
    pub is_impeded: bool,
}

impl Ends {
    /// The ends as seen from `cells`, counted from their first, without those further than `reach`.
    pub fn near(self, cells: &std::ops::Range<i64>, reach: i64) -> Self {
        let seen = cells.start - reach..=cells.end + reach;
        let near = |(node, rule)| seen.contains(&node).then_some((node - cells.start, rule));
        Self { low: self.low.and_then(near), high: self.high.and_then(near) }
    }

    pub fn has_outlet(self) -> bool {
        [self.low, self.high].into_iter().flatten().any(|(_, rule)| rule == GhostRule::Outlet)
    }

    /// Where the point at `index` gets its value, unless it is computed.
    pub fn image(self, centring: Centring, index: i64) -> Option<GhostSource> {
        let shift = match centring {
            Centring::Derived => return None,
            Centring::Cell | Centring::Stress | Centring::CrossFlux => 1,
            Centring::NormalFlux | Centring::CrossVelocity | Centring::NormalVelocity => 0,
        };
        let first = self.low.map_or(i64::MIN, |(node, _)| node);
        let last = self.high.map_or(i64::MAX, |(node, _)| node - shift);
        let (edge, rule) = match (self.low, self.high) {
            (Some((_, rule)), _) if index < first => (first, rule),
            (_, Some((_, rule))) if index > last => (last, rule),
            _ => return None,
        };
        let source = match (rule, centring) {
            (GhostRule::Outlet, _) => edge,
            (_, Centring::Cell | Centring::Stress) | (GhostRule::Mirror, Centring::CrossFlux) => {
                2 * edge - index + (index - edge).signum()
            }
            _ => 2 * edge - index,
        };
        let is_normal = matches!(centring, Centring::NormalFlux | Centring::NormalVelocity);
        // On an axis of one or two cells, the image can lie beyond the other side.
        Some(GhostSource {
            source: source.clamp(first, last),
            is_negated: is_normal && rule != GhostRule::Outlet,
            is_impeded: (centring, rule) == (Centring::Stress, GhostRule::Outlet),
        })
    }
}
