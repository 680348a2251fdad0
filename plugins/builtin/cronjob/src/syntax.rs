//! The text of a schedule.
//!
//! The cron crates differ from Kubernetes in the numbers of the weekdays, in what restricts a day, and in `@every`.

use std::time::Duration;

use jiff::civil::Date;
use trimtab_plugin_common::go_duration;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

pub enum Pattern {
    Fields(Fields),
    /// In whole seconds, and at least one.
    Every(Duration),
}

pub struct Fields {
    pub minutes: Field,
    pub hours: Field,
    days: Field,
    months: Field,
    weekdays: Field,
}

/// The values that one field takes.
#[derive(Clone, Copy, Default)]
pub struct Field {
    bits: u64,
    /// It has `*` or `?`, with no step above 1.
    is_open: bool,
}

pub fn parse(text: &str) -> Result<Pattern, String> {
    let text = match text {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        text => text,
    };
    if let Some(period) = text.strip_prefix("@every ") {
        let period = go_duration::parse(period).ok_or_else(|| format!("{period:?} is no duration such as 1h30m"))?;
        return Ok(Pattern::Every(Duration::from_secs(period.as_secs().max(1))));
    }
    let [minutes, hours, days, months, weekdays] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err(format!("{text:?} has neither five fields nor a name such as @daily"));
    };
    Ok(Pattern::Fields(Fields {
        minutes: Field::parse(minutes, 0, 59, &[])?,
        hours: Field::parse(hours, 0, 23, &[])?,
        days: Field::parse(days, 1, 31, &[])?,
        months: Field::parse(months, 1, 12, &MONTHS)?,
        weekdays: Field::parse(weekdays, 0, 6, &WEEKDAYS)?,
    }))
}

impl Fields {
    /// If both the day of the month and the day of the week are restricted, either may match.
    pub fn has_day(&self, date: Date) -> bool {
        let matches = [self.days.has(date.day()), self.weekdays.has(date.weekday().to_sunday_zero_offset())];
        let needs_both = self.days.is_open || self.weekdays.is_open;
        self.months.has(date.month()) && if needs_both { matches == [true; 2] } else { matches.contains(&true) }
    }
}

impl Field {
    fn parse(text: &str, least: usize, most: usize, names: &[&str]) -> Result<Self, String> {
        let number = |word: &str| usize::try_from(word.parse::<i64>().ok()?).ok();
        let value = |word: &str| {
            let named = names.iter().position(|name| *name == word.to_lowercase()).map(|place| place + least);
            named.or_else(|| number(word)).filter(|value| (least..=most).contains(value))
        };
        let with_item = |field: Self, item: &str| {
            let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
            let (first, last) = range.split_once('-').map_or((range, None), |(first, last)| (first, Some(last)));
            let is_star = matches!(first, "*" | "?");
            let range = match last {
                _ if is_star => least..=most,
                Some(last) => value(first)?..=value(last)?,
                None if step.is_some() => value(first)?..=most,
                None => value(first)?..=value(first)?,
            };
            let step = step.map_or(Some(1), number).filter(|step| *step > 0 && !range.is_empty())?;
            let bits = range.step_by(step).fold(field.bits, |bits, value| bits | 1 << value);
            Some(Self { bits, is_open: field.is_open || (is_star && step == 1) })
        };
        let field = text.split(',').filter(|item| !item.is_empty()).try_fold(Self::default(), with_item);
        field.ok_or_else(|| format!("{text:?} is no list of values or ranges from {least} to {most}"))
    }

    fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }

    pub fn values(self) -> impl Iterator<Item = i8> {
        (0..60).filter(move |value| self.has(*value))
    }
}
