//! Amounts of a resource, such as `1Gi` or `250m`.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::Sum;
use std::ops::{Add, Sub};

/// The decimal places that Kubernetes keeps.
const PLACES: i64 = 9;
const NANOS_IN_A_UNIT: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Kubernetes caps a quantity with a binary suffix here.
const MOST_BINARY: i128 = i64::MAX as i128 * NANOS_IN_A_UNIT;

/// A Kubernetes quantity. It is exact, and compares by value: `1Gi` equals `1073741824`.
///
/// It is written in Kubernetes' canonical form. A sum or a difference has the format of its first term that is not
/// zero, and saturates.
///
/// ```
/// use trimtab_sdk::Quantity;
///
/// assert_eq!(Quantity::parse("1Gi"), Quantity::parse("1073741824"));
/// assert_eq!(Quantity::parse("0.25").map(Quantity::millis), Some(250));
/// assert_eq!(Quantity::parse("1.5Gi").map(|size| (size + size).to_string()).as_deref(), Some("3Gi"));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    format: Format,
}

/// The kind of suffix that a quantity is written with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Format {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    /// This many whole units, in the decimal format.
    pub const fn from_units(units: i64) -> Self {
        Self { nanos: units as i128 * NANOS_IN_A_UNIT, format: Format::Decimal }
    }

    /// Reads a number with a decimal suffix, a binary one or an exponent. As in Kubernetes, what is finer than `1n` is
    /// rounded away from zero. Gives `None` for any other text, and beyond about 10^29.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
        let number = unsigned.strip_suffix(suffix)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        // The least significant first.
        let digits = whole.chars().chain(fraction.chars()).rev().map(|digit| digit.to_digit(10));
        let mut digits = digits.collect::<Option<Vec<u32>>>().filter(|digits| !digits.is_empty())?;

        let (mut exponent, mut most, mut format) = (0, i128::MAX, Format::Decimal);
        if let Some(place) = BINARY.iter().position(|known| *known == suffix) {
            (0..=place).for_each(|_| multiply(&mut digits, 1024));
            (most, format) = (MOST_BINARY, Format::Binary);
        } else if let Some(place) = DECIMAL.iter().position(|known| *known == suffix) {
            exponent = 3 * place as i64 - PLACES;
        } else {
            exponent = suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into();
            format = Format::Exponent;
        }
        let nanos = shifted(&digits, exponent + PLACES - fraction.len() as i64);
        let nanos = nanos.or((most == MOST_BINARY).then_some(most))?.min(most);
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, format })
    }

    /// In whole units, such as bytes, rounded away from zero.
    pub fn units(self) -> i128 {
        self.in_steps_of(NANOS_IN_A_UNIT)
    }

    /// In thousandths, such as millicores, rounded away from zero.
    pub fn millis(self) -> i128 {
        self.in_steps_of(1_000_000)
    }

    /// In billionths, which is exact.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    fn in_steps_of(self, nanos: i128) -> i128 {
        self.nanos / nanos + (self.nanos % nanos).signum()
    }

    fn format_with(self, other: Self) -> Format {
        if self.nanos == 0 { other.format } else { self.format }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Quantity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos), format: self.format_with(other) }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos), format: self.format_with(other) }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let units = self.nanos / NANOS_IN_A_UNIT;
        // A fraction, or less than 1Ki, is written as a decimal.
        if self.format == Format::Binary && self.nanos % NANOS_IN_A_UNIT == 0 && units.abs() >= 1024 {
            let (number, steps) = reduced(units, 1024, BINARY.len());
            return write!(f, "{number}{}", steps.checked_sub(1).map_or("", |place| BINARY[place]));
        }
        let most_steps = if self.format == Format::Exponent { usize::MAX } else { DECIMAL.len() - 1 };
        let (number, steps) = reduced(self.nanos, 1000, most_steps);
        match (self.format, 3 * steps as i64 - PLACES) {
            (_, 0) => write!(f, "{number}"),
            (Format::Exponent, exponent) => write!(f, "{number}e{exponent}"),
            _ => write!(f, "{number}{}", DECIMAL[steps]),
        }
    }
}

/// A number other than zero, divided by `base` as often as leaves it whole, and how often that was.
fn reduced(mut number: i128, base: i128, most_steps: usize) -> (i128, usize) {
    let mut steps = 0;
    while steps < most_steps && number % base == 0 {
        number /= base;
        steps += 1;
    }
    (number, steps)
}

fn multiply(digits: &mut Vec<u32>, factor: u32) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        carry += *digit * factor;
        (*digit, carry) = (carry % 10, carry / 10);
    }
    while carry > 0 {
        digits.push(carry % 10);
        carry /= 10;
    }
}

/// The number times ten to the `power`, rounded up.
fn shifted(digits: &[u32], power: i64) -> Option<i128> {
    let (dropped, kept) = digits.split_at((-power).clamp(0, digits.len() as i64) as usize);
    let number = kept.iter().rev().try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((*digit).into()))?;
    match number.checked_add(dropped.iter().any(|digit| *digit > 0).into())? {
        0 => Some(0),
        number => number.checked_mul(10_i128.checked_pow(power.max(0).try_into().ok()?)?),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Quantity;

    fn read(text: &str) -> Quantity {
        Quantity::parse(text).unwrap()
    }

    #[test]
    fn a_quantity_is_written_in_canonical_form() {
        for (text, canonical) in [
            ("0Gi", "0"),
            ("1.5", "1500m"),
            ("1000", "1k"),
            ("1024", "1024"),
            ("0.1n", "1n"),
            ("1000E", "1000E"),
            ("1.5Gi", "1536Mi"),
            ("-2048Ki", "-2Mi"),
            ("1.953125Ki", "2000"),
            ("0.9765625Ki", "1k"),
            ("1.1Ki", "1126400m"),
            ("8Ei", "9223372036854775807"),
            ("12e5", "1200e3"),
            ("5e-1", "500e-3"),
            ("1e1", "10"),
            ("1e24", "1e24"),
        ] {
            assert_eq!(read(text).to_string(), canonical, "{text}");
            assert_eq!(read(canonical), read(text), "{text}");
        }
        assert_eq!(Quantity::from_units(-2000).to_string(), "-2k");
    }

    #[test]
    fn a_sum_has_the_format_of_its_first_term_that_is_not_zero() {
        let sum = |terms: [&str; 3]| terms.into_iter().map(read).sum::<Quantity>().to_string();
        assert_eq!(sum(["0", "1Gi", "1073741824"]), "2Gi");
        assert_eq!(sum(["0Gi", "1073741824", "1Gi"]), "2147483648");
        assert_eq!(sum(["100m", "0.2", "700m"]), "1");
        assert_eq!((read("1Gi") - read("1048576")).to_string(), "1023Mi");
    }

    #[test]
    fn arithmetic_saturates() {
        let (most, least) = (read("1e29") + read("1e29"), read("-1e29") - read("1e29"));
        assert_eq!(most + read("1"), most);
        assert_eq!(least - read("1"), least);
        assert_eq!(read(&most.to_string()), most);
        assert!(least.to_string().starts_with('-'));
    }

    #[test]
    fn the_format_is_no_part_of_the_value() {
        assert_eq!(HashSet::from(["1Ki", "1024", "1024e0"].map(read)).len(), 1);
        assert!(read("1Ki").cmp(&Quantity::from_units(1024)).is_eq());
    }
}
