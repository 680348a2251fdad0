//! Which of the WIT's worlds a project is built for.

use std::str::FromStr;

use anyhow::{Context, Error, Result};

/// What a component exports. In Rust, the `export!` macro says it instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum World {
    /// `describe` and `reconcile`.
    #[default]
    Reconciler,
    /// Those, and `webhook`.
    WebhookServer,
}

impl World {
    /// What the WIT and `trimtab.yaml` call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reconciler => "reconciler",
            Self::WebhookServer => "webhook-server",
        }
    }
}

impl FromStr for World {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = [Self::Reconciler, Self::WebhookServer].into_iter().find(|world| world.name() == name);
        found.with_context(|| format!("{name:?} is not a known world; choose reconciler or webhook-server"))
    }
}
