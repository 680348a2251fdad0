//! Label selectors as kubectl takes them.

use crate::query::Requirement;
use crate::{Error, Is, Result, Selector};

impl Selector {
    /// Reads one such as `app=web,tier in (a,b),!old`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut is_in_set = false;
        let terms = text.split(|next| {
            is_in_set = next == '(' || (is_in_set && next != ')');
            next == ',' && !is_in_set
        });
        let requirements: Option<_> = terms.filter(|_| !text.trim().is_empty()).map(|it| term(it.trim())).collect();
        requirements.map(Self).ok_or_else(|| Error::terminal(format!("{text:?} is not a label selector")))
    }

    /// Writes it so, as for a `scale` subresource or a live list. Fails for a key or value that no label could have.
    pub fn to_text(&self) -> Result<String> {
        let write = |requirement @ Requirement { key, is }: &Requirement| match is {
            _ if !is_valid(requirement) => Err(Error::terminal(format!("the test of {key:?} fits no label selector"))),
            Is::OneOf(values) if values.len() == 1 => Ok(format!("{key}={}", values[0])),
            Is::NoneOf(values) if values.len() == 1 => Ok(format!("{key}!={}", values[0])),
            Is::OneOf(values) => Ok(format!("{key} in ({})", values.join(","))),
            Is::NoneOf(values) => Ok(format!("{key} notin ({})", values.join(","))),
            Is::Present => Ok(key.clone()),
            Is::Absent => Ok(format!("!{key}")),
        };
        Ok(self.0.iter().map(write).collect::<Result<Vec<_>>>()?.join(","))
    }
}

fn term(text: &str) -> Option<Requirement> {
    let (key, is) = if let Some((head, set)) = text.split_once('(') {
        let values = set.strip_suffix(')')?.split(',').map(str::trim);
        match head.split_whitespace().collect::<Vec<_>>()[..] {
            [key, "in"] => (key, Is::one_of(values)),
            [key, "notin"] => (key, Is::none_of(values)),
            _ => return None,
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Is::none_of([value.trim()]))
    } else if let Some((key, value)) = text.split_once("==").or(text.split_once('=')) {
        (key, Is::equal(value.trim()))
    } else {
        text.strip_prefix('!').map_or((text, Is::Present), |key| (key, Is::Absent))
    };
    Some(Requirement { key: key.trim().to_owned(), is }).filter(is_valid)
}

fn is_valid(Requirement { key, is }: &Requirement) -> bool {
    let is_word = |text: &String| text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
    let has_values = match is {
        Is::OneOf(values) | Is::NoneOf(values) => !values.is_empty() && values.iter().all(is_word),
        Is::Present | Is::Absent => true,
    };
    !key.is_empty() && is_word(key) && has_values
}
