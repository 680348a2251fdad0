//! Which version of which plugin answers each webhook.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use trimtab_client::Fence;
use trimtab_core::api::{WebhookSpec, WebhookType};
use trimtab_runtime::{PluginLog, StandbyVersion};

use crate::spec::Mode;

/// The API server may go on calling a webhook for this long after it was taken away.
const GRACE: Duration = Duration::from_secs(60);

/// One plugin, as this replica has it.
#[derive(Clone)]
pub(super) struct ServedPlugin {
    /// Absent while none may run.
    pub version: Option<StandbyVersion>,
    pub mode: Mode,
    /// Present while this replica leads it.
    pub fence: Option<Arc<Fence>>,
    pub log: Arc<PluginLog>,
}

impl ServedPlugin {
    /// The webhooks that it is to have, unless that is unknown. A conversion cannot be tried out, so none is shadowed.
    pub fn webhooks(&self) -> Option<Vec<&WebhookSpec>> {
        if self.mode == Mode::Paused {
            return Some(Vec::new());
        }
        let all = self.version.as_ref()?.plugin.manifest.webhooks.iter();
        Some(all.filter(|webhook| self.mode == Mode::Active || webhook.r#type != WebhookType::Conversion).collect())
    }
}

#[derive(Default)]
pub(super) struct Routes {
    pub plugins: BTreeMap<String, ServedPlugin>,
    /// When each admission webhook was taken away, by the names of the plugin and of the webhook.
    retired: BTreeMap<(String, String), Instant>,
}

pub(super) enum Route {
    Served(ServedPlugin, WebhookSpec),
    Retired,
}

impl Routes {
    /// With `None`, the plugin has been removed.
    pub fn set(&mut self, name: &str, plugin: Option<ServedPlugin>, now: Instant) {
        // A version that is stopped leaves its webhooks to fail, since they may guard something.
        let left = plugin.as_ref().map_or(Some(Vec::new()), ServedPlugin::webhooks);
        let before = self.plugins.get(name).and_then(ServedPlugin::webhooks).unwrap_or_default();
        self.retired.retain(|_, since| now < *since + GRACE);
        for webhook in before.iter().filter(|webhook| webhook.r#type != WebhookType::Conversion) {
            let route = (name.to_owned(), webhook.name.clone());
            match &left {
                Some(left) if left.iter().all(|other| other.name != webhook.name) => self.retired.insert(route, now),
                _ => self.retired.remove(&route),
            };
        }
        match plugin {
            Some(plugin) => self.plugins.insert(name.to_owned(), plugin),
            None => self.plugins.remove(name),
        };
    }

    pub fn find(&self, plugin: &str, webhook: &str, now: Instant) -> Option<Route> {
        let served = self.plugins.get(plugin).and_then(|served| {
            let spec = served.webhooks()?.into_iter().find(|spec| spec.name == webhook)?;
            Some(Route::Served(served.clone(), spec.clone()))
        });
        let retired =
            || self.retired.get(&(plugin.to_owned(), webhook.to_owned())).filter(|since| now < **since + GRACE);
        served.or_else(|| retired().map(|_| Route::Retired))
    }
}
