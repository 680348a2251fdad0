//! The plugins that the `trimtab` binary embeds, as their folders declare them.
//!
//! The component `NAME` is the package `trimtab-plugin-NAME` in `plugins/builtin/NAME`. Most are one plugin of that name,
//! and their `builtin.toml` has the other members of a [`BuiltinDeclaration`]. Where small plugins share a component,
//! the file has a table `[plugins.NAME]` for each.

/// The built-in plugins, sorted by name.
pub const BUILTINS: &[BuiltinDeclaration] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
/// The names of [`BUILTINS`].
pub const BUILTIN_PLUGINS: &[&str] = include!(concat!(env!("OUT_DIR"), "/builtin_names.rs"));
/// The components that they are in, sorted by name.
pub const BUILTIN_COMPONENTS: &[&str] = include!(concat!(env!("OUT_DIR"), "/builtin_components.rs"));

/// What ties a built-in plugin to its counterpart in kube-controller-manager.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinDeclaration {
    /// Its own name.
    pub name: &'static str,
    /// The name of its folder. A shared component is told which plugin to be by the member `plugin` of its configuration.
    pub component: &'static str,
    /// Its name in kube-controller-manager's `--controllers`.
    pub upstream: &'static str,
    /// Further names for `--controllers`. Every name works with and without `-controller`.
    pub aliases: &'static [&'static str],
    /// Whether `*` in `--controllers` leaves it out. An upgrade must not start a controller that upstream still runs.
    pub opt_in: bool,
    /// Flags of which one must be given, and not as false, or it cannot run.
    pub needs: &'static [&'static str],
    /// Its spec's `configFrom`, unless a flag sets those members.
    pub config_from: &'static [(&'static str, &'static str)],
    /// The members of its spec's `limits` that differ from the usual ones, unless a flag sets them.
    pub limits: &'static [(&'static str, i64)],
    /// The flags that it adds to `trimtab run`. Two plugins may declare the same one.
    pub flags: &'static [Flag],
}

/// A flag that fills in one field of a built-in plugin's spec.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    /// Its name, without the leading dashes.
    pub name: &'static str,
    /// Other spellings, which `--help` does not show.
    pub aliases: &'static [&'static str],
    /// What `--help` says.
    pub help: &'static str,
    /// Which values it takes.
    pub r#type: FlagType,
    /// Where its value goes.
    pub sets: SpecField,
}

/// Which values a flag takes.
#[derive(Clone, Copy, Debug)]
pub enum FlagType {
    /// `{ integer = { min = 1, max = 1000 } }`: a whole number.
    Integer {
        /// The least.
        min: i64,
        /// The greatest.
        max: i64,
    },
    /// `"threshold"`: a whole number. A negative one is stored as 0.
    Threshold,
    /// `"duration"`: one as Go writes it, which is stored in milliseconds.
    Duration,
    /// `"number"`: one that may have a fraction.
    Number,
    /// `"text"`: any, which the plugin checks.
    Text,
    /// `"boolean"`: true or false. The flag alone means true.
    Boolean,
    /// `"file"`: a path.
    File,
}

/// A field of a Plugin spec.
#[derive(Clone, Copy, Debug)]
pub enum SpecField {
    /// `"limits.MEMBER"`.
    Limits(&'static str),
    /// `"config.MEMBER"`.
    Config(&'static str),
    /// `"configFrom.MEMBER"`. The host offers the file under the flag's name.
    ConfigFrom(&'static str),
    /// `"key.NAME"`: the host's signing key of that name, which is then listed in `config.signingKeys`.
    Key(&'static str),
    /// `"certificate.NAME"`: that key's certificate.
    Certificate(&'static str),
}

impl BuiltinDeclaration {
    /// The one that has this name, whether its own, upstream's or an alias.
    pub fn find(name: &str) -> Option<&'static Self> {
        BUILTINS.iter().find(|builtin| builtin.names().any(|known| stem(known) == stem(name)))
    }

    /// Its own name, upstream's, and the aliases.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name, self.upstream].into_iter().chain(self.aliases.iter().copied())
    }
}

/// The cargo packages of these built-in components, in the same order.
pub fn builtin_packages(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("trimtab-plugin-{name}")).collect()
}

/// The built-in plugins that `*` stands for in `--controllers`.
pub fn default_plugins() -> Vec<&'static str> {
    BUILTINS.iter().filter(|builtin| !builtin.opt_in).map(|builtin| builtin.name).collect()
}

/// Built-in plugins that, once loaded, have had every built-in component compiled.
pub fn one_plugin_of_each_component() -> impl Iterator<Item = &'static str> {
    let first_in = |component: &&str| BUILTINS.iter().find(|builtin| builtin.component == *component);
    BUILTIN_COMPONENTS.iter().filter_map(first_in).map(|builtin| builtin.name)
}

fn stem(name: &str) -> &str {
    name.strip_suffix("-controller").unwrap_or(name)
}
