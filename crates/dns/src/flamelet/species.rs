//! What is known of a species from its name.

/// The species of air, with their weights in kg/kmol. All others in a fresh mixture count as fuel.
pub(super) const AIR: [(&str, f64); 3] = [("O2", 31.998), ("N2", 28.014), ("AR", 39.95)];

/// The mass of oxygen that burns a unit mass of the species, if its name is a formula such as `C3H8`.
pub(super) fn oxygen_demand(name: &str) -> Option<f64> {
    let (mut rest, mut weight, mut molecules) = (name, 0.0, 0.0);
    while let Some(element) = rest.chars().next() {
        let (atomic_weight, demand) = match element {
            'C' => (12.011, 1.0),
            'H' => (1.008, 0.25),
            'O' => (15.999, -0.5),
            // A leading N, as in NC7H16, marks a straight chain.
            'N' if !name.starts_with("NC") => (14.007, 0.0),
            _ => return None,
        };
        let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
        let count = if digits == 0 { 1.0 } else { rest[1..=digits].parse().ok()? };
        (weight, molecules) = (weight + count * atomic_weight, molecules + count * demand);
        rest = &rest[1 + digits..];
    }
    (weight > 0.0).then(|| molecules * AIR[0].1 / weight)
}

#[cfg(test)]
mod tests {
    use super::oxygen_demand;

    #[test]
    fn formulas_give_the_oxygen_that_burns_them() {
        for (name, right) in
            [("H2", 7.936), ("CO", 0.571), ("CH3OH", 1.498), ("C3H8", 3.628), ("CO2", 0.0)]
        {
            assert!((oxygen_demand(name).unwrap() - right).abs() < 1e-3, "{name}");
        }
        assert_eq!(["IC8H18", "NC7H16", "HE", ""].map(oxygen_demand), [None; 4]);
    }
}
