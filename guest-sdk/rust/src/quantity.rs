//! Amounts of a resource, such as `1Gi` or `250m`.

/// The decimal places that Kubernetes keeps.
const PLACES: i64 = 9;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Kubernetes caps a quantity with a binary suffix here.
const MOST_BINARY: i128 = i64::MAX as i128 * 1_000_000_000;

/// A Kubernetes quantity. It is exact, and compares by value: `1Gi` equals `1073741824`.
///
/// ```
/// use trimtab_sdk::Quantity;
///
/// assert_eq!(Quantity::parse("1Gi"), Quantity::parse("1073741824"));
/// assert_eq!(Quantity::parse("0.25").map(Quantity::millis), Some(250));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    nanos: i128,
}

impl Quantity {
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

        let (mut exponent, mut most) = (0, i128::MAX);
        if let Some(place) = BINARY.iter().position(|known| *known == suffix) {
            (0..=place).for_each(|_| multiply(&mut digits, 1024));
            most = MOST_BINARY;
        } else if let Some(place) = DECIMAL.iter().position(|known| *known == suffix) {
            exponent = 3 * place as i64 - PLACES;
        } else {
            exponent = suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into();
        }
        let nanos = shifted(&digits, exponent + PLACES - fraction.len() as i64);
        let nanos = nanos.or((most == MOST_BINARY).then_some(most))?.min(most);
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } })
    }

    /// In whole units, such as bytes, rounded away from zero.
    pub fn units(self) -> i128 {
        self.in_steps_of(1_000_000_000)
    }

    /// In thousandths, such as millicores, rounded away from zero.
    pub fn millis(self) -> i128 {
        self.in_steps_of(1_000_000)
    }

    fn in_steps_of(self, nanos: i128) -> i128 {
        self.nanos / nanos + (self.nanos % nanos).signum()
    }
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
