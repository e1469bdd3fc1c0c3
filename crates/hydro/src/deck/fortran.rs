//! Numbers as Fortran reads and writes them.

/// A finite real in lower case. Its exponent may follow `e`, `d` or `q`, or only its own sign.
pub(super) fn parse_real(word: &str) -> Option<f64> {
    let digits = word.trim_start_matches(['+', '-']);
    let mantissa_len =
        word.len() - digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').len();
    let (mantissa, exponent) = word.split_at(mantissa_len);
    let exponent = match exponent.strip_prefix(['e', 'd', 'q']) {
        Some(exponent) => exponent,
        None if exponent.is_empty() => "0",
        None => exponent,
    };
    format!("{mantissa}e{exponent}").parse().ok().filter(|value: &f64| value.is_finite())
}

/// The format `E`, with this many digits after a leading `0.`.
pub(super) fn exponential(value: f64, digits: usize) -> String {
    let Some((mantissa, exponent)) = split(value, digits - 1) else { return value.to_string() };
    let sign = if value < 0.0 { "-" } else { "" };
    let exponent = exponent_field(exponent + i32::from(value != 0.0));
    format!("{sign}0.{}{exponent}", mantissa.replace(['-', '.'], ""))
}

/// The format `ES`, with this many digits after the point.
pub(super) fn scientific(value: f64, digits: usize) -> String {
    split(value, digits)
        .map_or(value.to_string(), |(mantissa, exponent)| mantissa + &exponent_field(exponent))
}

/// A double in list-directed output, with its padding.
pub(super) fn listed(value: f64) -> String {
    match split(value, 16) {
        Some((_, exponent @ -1..=16)) => format!("{value:21.0$}     ", (16 - exponent) as usize),
        Some((mantissa, exponent)) => format!("{mantissa:>21}E{exponent:+04}"),
        None => format!("{value:>26}"),
    }
}

fn split(value: f64, digits: usize) -> Option<(String, i32)> {
    let text = format!("{value:.digits$e}");
    let (mantissa, exponent) = text.split_once('e')?;
    Some((mantissa.to_owned(), exponent.parse().ok()?))
}

/// Fortran drops the letter from an exponent of three digits. It stays, since scripts need it.
fn exponent_field(exponent: i32) -> String {
    format!("E{exponent:+03}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_read_in_all_their_forms() {
        for word in [
            "0.01", ".01", "+0.01", "1.e-2", "1.0d-2", "1.0q-2", "1.0-2", "1e-2", "1d-2", "0.001+1",
        ] {
            assert_eq!(parse_real(word), Some(0.01), "{word}");
        }
        assert_eq!([parse_real("-1."), parse_real("3")], [Some(-1.0), Some(3.0)]);
        for word in
            ["", ".", "-", "e5", "1e", "1.2.3", "--1", "1e400", "nan", "inf", "1x", "1e-2.5", "é"]
        {
            assert_eq!(parse_real(word), None, "{word}");
        }
    }

    #[test]
    fn numbers_are_written_as_gfortran_does() {
        assert_eq!(exponential(20.0, 4), "0.2000E+02");
        assert_eq!(exponential(0.0, 4), "0.0000E+00");
        assert_eq!(exponential(-0.019_629_9, 4), "-0.1963E-01");
        assert_eq!(exponential(0.999_96, 4), "0.1000E+01");
        assert_eq!(scientific(0.04, 2), "4.00E-02");
        assert_eq!(listed(0.0), "   0.0000000000000000     ");
        assert_eq!(listed(0.12), "  0.12000000000000000     ");
        assert_eq!(listed(3.000_000_000_000_001_8), "   3.0000000000000018     ");
        assert_eq!(listed(0.001_337_051_391_601_562_5), "   1.3370513916015625E-003");
    }
}
