//! The two controller managers.

/// Who runs the controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Manager {
    /// The host under test.
    Trimtab,
    /// The real kube-controller-manager.
    Upstream,
}
