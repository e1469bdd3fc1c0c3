//! Disjoint sets, for connected components.

/// Union-find over the numbers below a count. A set is known by its least member.
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    /// Each number in a set of its own.
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// The least member of a number's set.
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let above = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = above;
            member = above;
        }
        member
    }

    /// Merges the sets of two numbers.
    pub fn join(&mut self, one: u32, other: u32) {
        let (one, other) = (self.find(one), self.find(other));
        self.0[one.max(other) as usize] = one.min(other);
    }

    /// The set of each number, counted in order of their least members, and how many sets there are.
    pub fn labels(self) -> (Vec<u32>, usize) {
        let (mut labels, mut count) = (self.0, 0);
        for member in 0..labels.len() {
            // A parent is less than its child, so it has its label already.
            let parent = labels[member] as usize;
            labels[member] = if parent == member { count } else { labels[parent] };
            count += u32::from(parent == member);
        }
        (labels, count as usize)
    }
}
