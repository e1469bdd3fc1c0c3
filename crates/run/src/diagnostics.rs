/// Named measures of the solution at one step. The names are the same at every step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostics(pub Vec<(String, f64)>);

impl Diagnostics {
    /// The measure with this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }
}

impl<S: Into<String>> Extend<(S, f64)> for Diagnostics {
    fn extend<I: IntoIterator<Item = (S, f64)>>(&mut self, measures: I) {
        self.0.extend(measures.into_iter().map(|(name, value)| (name.into(), value)));
    }
}

impl<S: Into<String>> FromIterator<(S, f64)> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = (S, f64)>>(measures: I) -> Self {
        let mut all = Self::default();
        all.extend(measures);
        all
    }
}
