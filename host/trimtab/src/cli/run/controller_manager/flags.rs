//! kube-controller-manager's command line.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches, Args as _, Command, FromArgMatches};

use super::support::SUPPORT;
use crate::cli::run::args::Args;
use crate::server::SecureServing;

/// The name of the program that the host stands in for.
pub const NAME: &str = "kube-controller-manager";

const FEATURE_GATES: &str = "feature-gates";

/// A command line that the host can follow.
pub struct Flags {
    /// Its `controllers` name each built-in plugin that is to run.
    pub run: Args,
    pub serving: SecureServing,
    /// What has no effect.
    pub warnings: Vec<String>,
}

/// All of upstream's flags, with its defaults, and those of `trimtab run`.
pub fn command() -> Command {
    let command = SecureServing::augment_args(Args::augment_args(Command::new(NAME)))
        .about("Trimtab, in the place of kube-controller-manager. See docs/replacing.md.")
        .version(concat!("(Trimtab ", env!("CARGO_PKG_VERSION"), ")"))
        .args_override_self(true)
        .next_help_heading("Flags with little or no effect")
        .arg(flag(FEATURE_GATES, false).action(clap::ArgAction::Append).value_delimiter(','))
        .mut_arg("listen", |listen| {
            listen.help("Where to serve the routes of `trimtab run` as well [default: nowhere]")
        })
        .mut_arg("controllers", |all| all.help("The controllers to run; * is all but bootstrapsigner and tokencleaner"))
        .mut_arg("use_service_account_credentials", |it| {
            it.help("Have each controller act as its own service account")
        });
    let ignored = SUPPORT.ignored.iter().flat_map(|group| {
        let flags = group.flags.iter().map(|name| flag(name, false));
        let all = flags.chain(group.switches.iter().map(|name| flag(name, true)));
        all.map(|flag| flag.help(format!("No effect, since {}", group.because)))
    });
    let restricted = SUPPORT.restricted.iter().map(|(name, values)| {
        flag(name, values[0].parse::<bool>().is_ok()).help(format!("Supported only with the values {values:?}"))
    });
    command.args(ignored).args(restricted).mut_args(|flag| {
        match flag.get_long().and_then(|name| SUPPORT.defaults.get(name)) {
            Some(default) => flag.default_value(default.as_str()),
            None => flag,
        }
    })
}

fn flag(name: &'static str, is_switch: bool) -> Arg {
    let flag = Arg::new(name).long(name).value_name("VALUE");
    if is_switch { flag.num_args(0..=1).require_equals(true).default_missing_value("true") } else { flag }
}

impl Flags {
    /// The arguments do not include the program's name.
    pub fn parse(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Self> {
        Self::of(&command().no_binary_name(true).try_get_matches_from(arguments)?)
    }

    pub fn of(matches: &ArgMatches) -> Result<Self> {
        let mut warnings = Vec::new();
        for (name, supported) in &SUPPORT.restricted {
            let Some(value) = matches.get_one::<String>(name) else { continue };
            ensure!(supported.contains(value), "--{name}={value} is not supported; remove that flag");
        }
        for entry in matches.get_many::<String>(FEATURE_GATES).into_iter().flatten().filter(|it| !it.is_empty()) {
            warnings.extend(SUPPORT.feature_gate(entry)?);
        }
        for group in &SUPPORT.ignored {
            let given = group.flags.iter().chain(&group.switches).filter(|name| matches.contains_id(name));
            warnings.extend(given.map(|name| format!("--{name} has no effect, since {}", group.because)));
        }
        let mut run = Args::from_arg_matches(matches)?;
        let mut controllers = SUPPORT.controllers(&run.controllers, &mut warnings)?;
        controllers.retain(|name| {
            let missing = run.tuning.missing_flag(name);
            warnings.extend(missing.map(|flag| format!("{name} is not run, since it needs --{flag}")));
            missing.is_none()
        });
        run.controllers = controllers.into_iter().map(str::to_owned).collect();
        Ok(Self { run, serving: SecureServing::from_arg_matches(matches)?, warnings })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Flags> {
        Flags::parse(line.split_whitespace())
    }

    #[test]
    fn the_defaults_are_upstreams() {
        let Flags { run, .. } = parse("").unwrap();
        let election = run.election.settings().unwrap().unwrap();
        assert_eq!((run.kube_api_qps, run.kube_api_burst, &*election.lease_name("job")), (20.0, 30, NAME));
        assert_eq!(run.tuning.spec("daemonset").limits.workers, Some(2));
        // Two are off by default, and three need a flag.
        assert_eq!(run.controllers.len(), 36);
    }

    #[test]
    fn controllers_are_chosen_as_upstream_chooses_them() {
        let chosen = |words: &str| parse(&format!("--controllers={words}")).unwrap().run.controllers;
        assert_eq!(chosen("job,-job,-ttl,ttl,-selinux-warning-controller,route"), ["job"]);
        assert_eq!(chosen("*,bootstrapsigner,tokencleaner,-garbagecollector").len(), 37);
    }

    #[test]
    fn what_would_change_behaviour_is_refused_by_name() {
        for (line, name) in [
            ("--enable-leader-migration", "--enable-leader-migration"),
            ("--enable-garbage-collector=false", "--enable-garbage-collector"),
            ("--cloud-provider aws", "--cloud-provider"),
            ("--feature-gates=A=true,kube:DRADeviceTaints=True", "DRADeviceTaints"),
            ("--feature-gates=JobManagedBy=false --feature-gates=A=true", "JobManagedBy"),
            ("--feature-gates=AllBeta=true", "AllBeta"),
            ("--feature-gates=Lonely", "Lonely"),
            ("--controllers=*,selinux-warning-controller", "selinux-warning-controller"),
            ("--controllers=-jobs", "jobs"),
            ("--no-such-flag", "--no-such-flag"),
        ] {
            let error = parse(line).err().unwrap_or_else(|| panic!("{line} is accepted"));
            assert!(error.to_string().contains(name), "{line}: {error}");
        }
    }

    #[test]
    fn what_cannot_matter_gets_a_warning_and_the_last_value_counts() {
        let line = "--controllers=job --profiling=false --cloud-provider=external -v=2 --v 3 \
                    --feature-gates=ImageVolume=true,JobManagedBy=true";
        let Flags { run, warnings, .. } = parse(line).unwrap();
        assert_eq!(run.verbosity, 3);
        assert!(matches!(&warnings[..], [gate, flag] if gate.contains("ImageVolume") && flag.contains("--profiling")));
    }
}
