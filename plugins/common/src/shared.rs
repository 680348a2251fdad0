//! Several small plugins in one component, whose code the host then maps only once.

/// Defines and exports the plugin that is whichever of these the member `plugin` of its configuration names.
///
/// Each of them needs `#[serde(deny_unknown_fields)]`, since the SDK cannot see into a tagged enum.
#[macro_export]
macro_rules! shared_component {
    ($component:ident { $($name:literal => $module:ident::$plugin:ident),* $(,)? }) => {
        /// The component. The member `plugin` of its configuration names the plugin that it is to be.
        #[derive(serde::Deserialize)]
        #[serde(tag = "plugin")]
        pub enum $component {
            $(
                #[doc = $name]
                #[serde(rename = $name)]
                $plugin($module::$plugin),
            )*
        }

        impl trimtab_sdk::Plugin for $component {
            fn describe(&self) -> trimtab_sdk::Result<trimtab_sdk::Manifest> {
                match self {
                    $(Self::$plugin(plugin) => plugin.describe(),)*
                }
            }

            fn reconcile(&self, snapshot: &trimtab_sdk::Snapshot, plan: &mut trimtab_sdk::Plan) -> trimtab_sdk::Result {
                match self {
                    $(Self::$plugin(plugin) => plugin.reconcile(snapshot, plan),)*
                }
            }
        }

        trimtab_sdk::export!($component);
    };
}
