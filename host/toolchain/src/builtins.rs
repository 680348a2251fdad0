//! The plugins that the `trimtab` binary embeds, as their folders declare them.
//!
//! The plugin `NAME` is the package `trimtab-plugin-NAME` in `plugins/builtin/NAME`. The `builtin.toml` there has the
//! other members of a [`BuiltinDeclaration`].

/// The built-in plugins, sorted by name.
pub const BUILTINS: &[BuiltinDeclaration] = include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
/// The names of [`BUILTINS`].
pub const BUILTIN_PLUGINS: &[&str] = include!(concat!(env!("OUT_DIR"), "/builtin_names.rs"));

/// What ties a built-in plugin to its counterpart in kube-controller-manager.
#[derive(Clone, Copy, Debug)]
pub struct BuiltinDeclaration {
    /// The name of its folder.
    pub name: &'static str,
    /// Its name in kube-controller-manager's `--controllers`.
    pub upstream: &'static str,
    /// Further names for `--controllers`. Every name works with and without `-controller`.
    pub aliases: &'static [&'static str],
    /// Whether `*` in `--controllers` leaves it out. An upgrade must not start a controller that upstream still runs.
    pub opt_in: bool,
    /// The members of its spec's `limits` that differ from the usual ones, unless a flag sets them.
    pub limits: &'static [(&'static str, i64)],
    /// The flags that it adds to `trimtab run`.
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
}

/// A field of a Plugin spec.
#[derive(Clone, Copy, Debug)]
pub enum SpecField {
    /// `"limits.MEMBER"`.
    Limits(&'static str),
    /// `"config.MEMBER"`.
    Config(&'static str),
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

/// The cargo packages of these built-in plugins, in the same order.
pub fn builtin_packages(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("trimtab-plugin-{name}")).collect()
}

/// The built-in plugins that `*` stands for in `--controllers`.
pub fn default_plugins() -> Vec<&'static str> {
    BUILTINS.iter().filter(|builtin| !builtin.opt_in).map(|builtin| builtin.name).collect()
}

fn stem(name: &str) -> &str {
    name.strip_suffix("-controller").unwrap_or(name)
}
