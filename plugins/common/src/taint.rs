//! A Node's taints, and a Pod's tolerations of them.

use std::cmp::Ordering;

use serde::Deserialize;

/// An entry of a Node's `spec.taints`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

/// An entry of a Pod's `spec.tolerations`.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct Toleration {
    /// An empty key or effect stands for any.
    #[serde(flatten)]
    pub taint: Taint,
    pub operator: String,
    pub toleration_seconds: Option<i64>,
}

impl Toleration {
    /// Whether it tolerates this taint. `Gt` and `Lt` ask for a taint whose value is above or below its own.
    pub fn covers(&self, taint: &Taint) -> bool {
        let Taint { key, value, effect } = &self.taint;
        let order = || Some(taint.value.parse::<i64>().ok()?.cmp(&value.parse().ok()?));
        (effect.is_empty() || *effect == taint.effect)
            && (key.is_empty() || *key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => *value == taint.value,
                "Gt" => order() == Some(Ordering::Greater),
                "Lt" => order() == Some(Ordering::Less),
                operator => operator == "Exists",
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gt_and_lt_compare_the_taints_number_with_the_tolerations() {
        let taint = |value: &str| Taint { key: "sla".into(), value: value.into(), effect: "NoExecute".into() };
        for (operator, covered) in [("Gt", [false, false, true, false]), ("Lt", [true, false, false, false])] {
            let toleration = Toleration { taint: taint("950"), operator: operator.into(), toleration_seconds: None };
            assert_eq!(["99", "950", "1000", "high"].map(|value| toleration.covers(&taint(value))), covered);
        }
    }
}
