//! Label selectors as text, which is how a scale gives one and the metrics APIs take one.

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;

/// Reads a selector such as `app=web,tier in (a,b),!canary`.
pub fn parse(text: &str) -> Option<Selector> {
    let mut is_in_set = false;
    let ends_requirement = |character: char| {
        is_in_set = (is_in_set || character == '(') && character != ')';
        character == ',' && !is_in_set
    };
    let expressions: Option<Vec<Value>> = text.split(ends_requirement).map(requirement).collect();
    Selector::deserialize(json!({"matchExpressions": expressions?})).ok()
}

fn requirement(text: &str) -> Option<Value> {
    let (key, operator, values) = if let Some((head, set)) = text.split_once('(') {
        let (key, operator) = head.trim().split_once(char::is_whitespace)?;
        let operator = [("in", "In"), ("notin", "NotIn")].into_iter().find(|(word, _)| *word == operator.trim())?.1;
        (key, operator, set.trim_end().strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, "In", vec![value])
    } else {
        let absent = text.trim_start().strip_prefix('!');
        (absent.unwrap_or(text), if absent.is_some() { "DoesNotExist" } else { "Exists" }, Vec::new())
    };
    let (key, values) = (key.trim(), Vec::from_iter(values.into_iter().map(str::trim)));
    (!key.is_empty() && is_plain(key) && values.iter().all(|value| is_plain(value)))
        .then(|| json!({"key": key, "operator": operator, "values": values}))
}

/// Writes a selector that an object holds. None if a key or value would change the meaning of the text.
pub fn write(selector: &Value) -> Option<String> {
    let plain = |value: &Value| value.as_str().filter(|text| is_plain(text)).map(str::to_owned);
    let labels = selector["matchLabels"].as_object().into_iter().flatten();
    let labels = labels.map(|(key, value)| Some(format!("{}={}", is_plain(key).then_some(key)?, plain(value)?)));
    let expressions = selector["matchExpressions"].as_array().into_iter().flatten().map(|expression| {
        let key = plain(&expression["key"])?;
        let values = expression["values"].as_array().into_iter().flatten().map(plain).collect::<Option<Vec<_>>>()?;
        match expression["operator"].as_str()? {
            "In" => Some(format!("{key} in ({})", values.join(","))),
            "NotIn" => Some(format!("{key} notin ({})", values.join(","))),
            "Exists" => Some(key),
            "DoesNotExist" => Some(format!("!{key}")),
            _ => None,
        }
    });
    Some(labels.chain(expressions).collect::<Option<Vec<_>>>()?.join(","))
}

fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_is_read_back_from_its_text() {
        let expression = |key, operator, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
        let written = json!({
            "matchLabels": {"example.com/app": "web"},
            "matchExpressions": [
                expression("a", "In", &["x", "y"]),
                expression("b", "NotIn", &["z"]),
                expression("c", "Exists", &[]),
                expression("d", "DoesNotExist", &[]),
            ],
        });
        let selector = Selector::deserialize(&written).ok();
        assert_eq!(write(&written).unwrap(), "example.com/app=web,a in (x,y),b notin (z),c,!d");
        assert_eq!(parse(&write(&written).unwrap()), selector);
        assert_eq!(parse(" example.com/app == web , a in( x, y ) ,b!=z, c, ! d"), selector);
    }

    #[test]
    fn text_that_is_no_selector_is_refused() {
        for text in ["a in (b", "a,,b", "=b", "a b", "a=b=c", "a within (b)", "map[app:web]"] {
            assert_eq!(parse(text), None, "{text}");
        }
        assert_eq!(write(&json!({"matchLabels": {"a": "b,c=d"}})), None);
    }
}
