//! A number of Pods, given outright or as a percentage.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

/// Kubernetes' `IntOrString`, as in `maxUnavailable`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum Amount {
    /// This many.
    Count(i32),
    /// A share such as `25%`.
    Percent(String),
}

impl Default for Amount {
    fn default() -> Self {
        Amount::Count(0)
    }
}

impl Amount {
    /// How many of `total` it is, rounded up.
    pub fn rounded_up(&self, total: i32) -> Result<i32> {
        self.of(total, 99)
    }

    /// How many of `total` it is, rounded down.
    pub fn rounded_down(&self, total: i32) -> Result<i32> {
        self.of(total, 0)
    }

    fn of(&self, total: i32, bias: i64) -> Result<i32> {
        let text = match self {
            Amount::Count(count) => return Ok(*count),
            Amount::Percent(text) => text,
        };
        let Some(percent) = text.strip_suffix('%').and_then(|digits| digits.parse::<i64>().ok()) else {
            return Err(Error::terminal(format!("{text:?} is no percentage; write a number, or one such as \"25%\"")));
        };
        let share = percent.saturating_mul(total.into()).saturating_add(bias).div_euclid(100);
        Ok(share.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both_ways(amount: serde_json::Value, total: i32) -> Option<(i32, i32)> {
        let amount: Amount = serde_json::from_value(amount).unwrap();
        amount.rounded_down(total).ok().zip(amount.rounded_up(total).ok())
    }

    #[test]
    fn only_a_share_that_is_not_whole_is_rounded() {
        assert_eq!(both_ways(json!(3), 1), Some((3, 3)));
        assert_eq!(both_ways(json!("25%"), 10), Some((2, 3)));
        assert_eq!(both_ways(json!("50%"), 10), Some((5, 5)));
        assert_eq!(both_ways(json!("1%"), 0), Some((0, 0)));
    }

    #[test]
    fn a_huge_share_saturates_and_other_text_is_an_error() {
        assert_eq!(both_ways(json!("9000000000000000000%"), 10), Some((i32::MAX, i32::MAX)));
        assert_eq!(both_ways(json!("3"), 10), None);
        assert_eq!(both_ways(json!("%"), 10), None);
    }
}
