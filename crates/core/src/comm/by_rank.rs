use super::Rank;

/// A value for each of some ranks, in order of the ranks.
///
/// It is a sorted list, which suits the few peers of a rank, and compiles in a fraction of a `BTreeMap`'s time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ByRank<T>(Vec<(Rank, T)>);

impl<T> ByRank<T> {
    /// The value of `rank`, which starts as the default.
    pub fn entry(&mut self, rank: Rank) -> &mut T
    where
        T: Default,
    {
        let place = self.place(rank).unwrap_or_else(|place| {
            self.0.insert(place, (rank, T::default()));
            place
        });
        &mut self.0[place].1
    }

    /// The value of `rank`, if it has one.
    pub fn get(&self, rank: Rank) -> Option<&T> {
        self.place(rank).ok().map(|place| &self.0[place].1)
    }

    /// Takes out the value of `rank`, if it has one.
    pub fn remove(&mut self, rank: Rank) -> Option<T> {
        self.place(rank).ok().map(|place| self.0.remove(place).1)
    }

    /// Each rank with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Rank, &T)> {
        self.0.iter().map(|(rank, value)| (*rank, value))
    }

    /// The values.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|entry| &entry.1)
    }

    /// The values, to change.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|entry| &mut entry.1)
    }

    /// The values, without the ranks.
    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|entry| entry.1)
    }

    fn place(&self, rank: Rank) -> Result<usize, usize> {
        self.0.binary_search_by_key(&rank, |entry| entry.0)
    }
}

impl<T> IntoIterator for ByRank<T> {
    type Item = (Rank, T);
    type IntoIter = std::vec::IntoIter<(Rank, T)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
