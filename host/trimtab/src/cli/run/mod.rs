//! `trimtab run`.

mod args;
pub mod controller_manager;
mod files;
mod host;
mod upstream;
mod webhooks;

use anyhow::Result;
use trimtab_manager::Identities;

pub use self::args::Args;
use self::host::Host;
use crate::logging;

/// Runs the host.
pub async fn run(args: Args) -> Result<()> {
    logging::init(args.verbosity, args.logging_format);
    let mut host = Host::new(&args, Identities::of_host).await?;
    host.listen(&args).await?;
    host.run(&args).await
}
