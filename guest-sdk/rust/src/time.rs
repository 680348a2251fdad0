//! Instants as Kubernetes writes them. A calendar crate would outweigh most plugins.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, to the millisecond. It is read from any RFC 3339 text and written in whole seconds
/// of UTC, as the API server stores it. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

/// From 0000-03-01 to 1970-01-01. Years that begin in March have their leap day last.
const EPOCH_DAY: i64 = 719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

impl Time {
    /// From milliseconds since the Unix epoch.
    pub const fn from_unix_ms(ms: i64) -> Self {
        Self(ms)
    }

    /// Milliseconds since the Unix epoch.
    pub const fn unix_ms(self) -> i64 {
        self.0
    }

    /// The instant as it would come back from the API server.
    pub const fn whole_seconds(self) -> Self {
        Self(self.0.saturating_sub(self.0.rem_euclid(1000)))
    }

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// Reads RFC 3339 text such as `2025-01-31T12:00:00Z`.
    pub fn parse(text: &str) -> Option<Self> {
        let (stamp, rest) = text.as_bytes().split_at_checked(19)?;
        if !matches!([stamp[4], stamp[7], stamp[10], stamp[13], stamp[16]], [b'-', b'-', b'T' | b't', b':', b':']) {
            return None;
        }
        let pair = |at: usize, max: i64| number(&stamp[at..at + 2]).filter(|&value| value <= max);
        let date = (number(&stamp[..4])?, pair(5, 12)?, pair(8, 31)?);
        let day = day_of(date);
        if date_of(day) != date {
            return None;
        }
        let (ms, zone) = match rest {
            [b'.', rest @ ..] => {
                let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
                let kept = digits.min(3);
                (number(&rest[..kept])? * 10_i64.pow(3 - kept as u32), &rest[digits..])
            }
            _ => (0, rest),
        };
        let offset_minutes = match zone {
            [b'Z' | b'z'] => 0,
            [sign @ (b'+' | b'-'), _, _, b':', _, _] => {
                (number(&zone[1..3])? * 60 + number(&zone[4..])?) * if *sign == b'+' { 1 } else { -1 }
            }
            _ => return None,
        };
        let minutes = (day * 24 + pair(11, 23)?) * 60 + pair(14, 59)? - offset_minutes;
        Some(Self((minutes * 60 + pair(17, 60)?) * 1000 + ms))
    }
}

fn number(digits: &[u8]) -> Option<i64> {
    digits.first()?;
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0')))
}

fn day_of((year, month, day): (i64, i64, i64)) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 1 - EPOCH_DAY
}

fn date_of(day: i64) -> (i64, i64, i64) {
    let estimate = ((day + EPOCH_DAY) * 400).div_euclid(DAYS_IN_400_YEARS);
    let year = if day_of((estimate + 1, 3, 1)) <= day { estimate + 1 } else { estimate };
    let year = if day_of((year, 3, 1)) > day { year - 1 } else { year };
    let in_year = day - day_of((year, 3, 1));
    let month = (5 * in_year + 2) / 153;
    let day = in_year - (153 * month + 2) / 5 + 1;
    if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, duration: Duration) -> Time {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.div_euclid(1000);
        let (year, month, day) = date_of(seconds.div_euclid(86_400));
        let clock = seconds.rem_euclid(86_400);
        write!(f, "{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}Z", clock / 3600, clock / 60 % 60, clock % 60)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;

        impl de::Visitor<'_> for Text {
            type Value = Time;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an RFC 3339 time")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                Time::parse(text).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
            }
        }

        deserializer.deserialize_str(Text)
    }
}
