//! kube-controller-manager's flags for leader election and for the built-in controllers.
//!
//! They only fill in Plugin specs, so a document can say all that they can. Each plugin declares its own flags,
//! in `plugins/builtin/NAME/builtin.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::TypedValueParser;
use clap::builder::ValueParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde_json::{Map, Value};
use trimtab_client::ElectionSettings;
use trimtab_manager::{LimitsSpec, Reference, Source, Spec};
use trimtab_toolchain::{BUILTINS, BuiltinDeclaration, Flag, FlagType, SpecField};

use crate::cli::parse::{duration, label, long_duration};

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct Election {
    /// Whether to act for a plugin only while holding its Lease.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true", action = ArgAction::Set)]
    leader_elect: bool,
    /// How long others wait for a leader that has stopped renewing.
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader goes on writing after its last renewal.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// How often a Lease is renewed, or looked at.
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,
    /// The kind of lock.
    #[arg(long, value_name = "KIND", default_value = "leases", value_parser = ["leases"])]
    leader_elect_resource_lock: String,
    /// Each plugin has the Lease NAME-PLUGIN.
    #[arg(long, value_name = "NAME", default_value = "trimtab", value_parser = label)]
    leader_elect_resource_name: String,
    /// Run all plugins under the one Lease NAME instead. With NAME kube-controller-manager, that program stands by.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", action = ArgAction::Set)]
    leader_elect_single_lease: bool,
    /// The namespace of the Leases.
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = label)]
    leader_elect_resource_namespace: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Built-in controllers")]
pub struct Tuning {
    /// Have each built-in controller act as the service account trimtab-plugin-NAME.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", action = ArgAction::Set)]
    use_service_account_credentials: bool,
    /// The namespace of those accounts.
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = label)]
    service_account_namespace: String,
    #[command(flatten)]
    declared: DeclaredFlags,
}

/// The values of those of the plugins' own flags that were given, by the flags' names.
#[derive(Default)]
struct DeclaredFlags(BTreeMap<&'static str, Value>);

impl Election {
    /// Absent if there is to be no election.
    pub fn settings(&self) -> Result<Option<ElectionSettings>> {
        let settings = ElectionSettings {
            namespace: self.leader_elect_resource_namespace.clone(),
            prefix: self.leader_elect_resource_name.clone(),
            is_single: self.leader_elect_single_lease,
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        ensure!(
            !settings.retry_period.is_zero()
                && settings.retry_period < settings.renew_deadline
                && settings.renew_deadline < settings.lease_duration,
            "--leader-elect-retry-period must be above 0 and shorter than --leader-elect-renew-deadline, and that shorter than --leader-elect-lease-duration"
        );
        Ok(self.leader_elect.then_some(settings))
    }
}

impl Tuning {
    /// The spec of a built-in plugin.
    pub fn spec(&self, plugin: &str) -> Spec {
        let (mut limits, mut config) = (Map::new(), Map::new());
        let defaults = BuiltinDeclaration::find(plugin).into_iter().flat_map(|builtin| builtin.limits);
        limits.extend(defaults.map(|&(member, value)| (member.to_owned(), value.into())));
        let files = BuiltinDeclaration::find(plugin).into_iter().flat_map(|builtin| builtin.config_from);
        let mut config_from: BTreeMap<_, _> = files.map(|&(member, file)| (member.into(), file.into())).collect();
        let mut keys = Vec::new();
        for flag in BuiltinDeclaration::find(plugin).into_iter().flat_map(|builtin| builtin.flags) {
            let Some(value) = self.given(flag.name) else { continue };
            match flag.sets {
                SpecField::Limits(member) => drop(limits.insert(member.to_owned(), value.clone())),
                SpecField::Config(member) => drop(config.insert(member.to_owned(), value.clone())),
                SpecField::ConfigFrom(member) => drop(config_from.insert(member.to_owned(), flag.name.to_owned())),
                SpecField::Key(name) => keys.push(name),
                SpecField::Certificate(_) => {}
            }
        }
        config.extend((!keys.is_empty()).then(|| ("signingKeys".to_owned(), keys.into())));
        let limits: LimitsSpec = serde_json::from_value(limits.into()).expect("a test sets every declared limit");
        let account =
            Reference { namespace: self.service_account_namespace.clone(), name: format!("trimtab-plugin-{plugin}") };
        Spec {
            source: Source { builtin: Some(plugin.to_owned()), ..Source::default() },
            config,
            config_from,
            service_account: self.use_service_account_credentials.then_some(account),
            limits,
            ..Spec::default()
        }
    }

    /// Whether the controllers are to have accounts of their own. From now on, their specs name none.
    pub fn take_service_account_credentials(&mut self) -> bool {
        std::mem::take(&mut self.use_service_account_credentials)
    }

    /// For a run on another machine than the flags were written for. The plugins' default files take their place.
    pub fn drop_missing_config_files(&mut self) {
        let files: Vec<_> = self.files().filter(|(flag, _)| matches!(flag.sets, SpecField::ConfigFrom(_))).collect();
        self.declared.0.retain(|name, _| !files.iter().any(|(flag, file)| flag.name == *name && !file.exists()));
    }

    /// A flag without which this plugin cannot run, if one is missing.
    pub fn missing_flag(&self, plugin: &str) -> Option<&'static str> {
        let needs = BuiltinDeclaration::find(plugin)?.needs;
        let is_set = |flag: &&str| self.given(flag).is_some_and(|value| *value != false);
        needs.first().copied().filter(|_| !needs.iter().any(is_set))
    }

    /// The files that the plugins' flags name.
    pub fn files(&self) -> impl Iterator<Item = (&'static Flag, PathBuf)> {
        let flags = declared_flags().filter(|flag| matches!(flag.r#type, FlagType::File));
        flags.filter_map(|flag| Some((flag, self.given(flag.name)?.as_str()?.into())))
    }

    /// As upstream has it, an empty path is none.
    fn given(&self, name: &str) -> Option<&Value> {
        let is_file = || declared_flags().any(|flag| flag.name == name && matches!(flag.r#type, FlagType::File));
        self.declared.0.get(name).filter(|value| **value != "" || !is_file())
    }
}

impl clap::Args for DeclaredFlags {
    fn augment_args(command: Command) -> Command {
        command.args(declared_flags().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for DeclaredFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(
            declared_flags().filter_map(|flag| Some((flag.name, matches.get_one::<Value>(flag.name)?.clone()))),
        );
        Ok(())
    }
}

fn declared_flags() -> impl Iterator<Item = &'static Flag> {
    let mut names = BTreeSet::new();
    BUILTINS.iter().flat_map(|builtin| builtin.flags).filter(move |flag| names.insert(flag.name))
}

fn argument(flag: &Flag) -> Arg {
    let (value_name, parser): (_, ValueParser) = match flag.r#type {
        FlagType::Integer { min, max } => ("N", value_parser!(i64).range(min..=max).map(Value::from).into()),
        FlagType::Threshold => ("N", value_parser!(i32).map(|count| Value::from(count.max(0))).into()),
        FlagType::Duration => {
            ("DURATION", long_duration.map(|period: Duration| Value::from(period.as_millis() as i64)).into())
        }
        FlagType::Number => ("N", (|text: &str| text.parse::<f64>().map(Value::from)).into()),
        FlagType::Text => ("TEXT", clap::builder::StringValueParser::new().map(Value::from).into()),
        FlagType::Boolean => ("BOOL", clap::builder::BoolValueParser::new().map(Value::from).into()),
        FlagType::File => ("FILE", clap::builder::StringValueParser::new().map(Value::from).into()),
    };
    let mut argument = Arg::new(flag.name).long(flag.name).aliases(flag.aliases).help(flag.help);
    if let FlagType::Boolean = flag.r#type {
        argument = argument.num_args(0..=1).require_equals(true).default_missing_value("true");
    }
    argument.value_name(value_name).value_parser(parser).allow_negative_numbers(value_name == "N")
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        tuning: Tuning,
    }

    #[test]
    fn upstreams_flags_reach_their_own_plugin_only() {
        let flags = [
            "",
            "--concurrent-service-endpoint-syncs=9",
            "--endpointslice-updates-batch-period=1m0.5s",
            "--max-endpoints-per-slice=7",
        ];
        let Flags { tuning } = Flags::parse_from(flags);
        let slices = tuning.spec("endpointslice");
        assert_eq!(
            (slices.limits.workers, json!(slices.config)),
            (Some(9), json!({"batchMs": 60_500, "maxEndpointsPerSlice": 7}))
        );
        assert_eq!(json!(tuning.spec("endpoints")), json!({"source": {"builtin": "endpoints"}, "mode": "active"}));
    }

    #[test]
    fn every_declared_flag_reaches_its_field_of_the_spec() {
        for (builtin, flag) in BUILTINS.iter().flat_map(|builtin| builtin.flags.iter().map(move |flag| (builtin, flag)))
        {
            let cases = match flag.r#type {
                FlagType::Integer { min, max } => [min, max].map(|value| (value.to_string(), json!(value))),
                FlagType::Threshold => [("-1".to_owned(), json!(0)), ("7".to_owned(), json!(7))],
                FlagType::Duration => [("0".to_owned(), json!(0)), ("2s".to_owned(), json!(2000))],
                FlagType::Number => [0.0, 0.25].map(|value| (value.to_string(), json!(value))),
                FlagType::Text => ["7", "a b"].map(|value| (value.to_owned(), json!(value))),
                FlagType::Boolean => [true, false].map(|value| (value.to_string(), json!(value))),
                FlagType::File => continue,
            };
            let (part, member) = match flag.sets {
                SpecField::Limits(member) => ("limits", member),
                SpecField::Config(member) => ("config", member),
                other => panic!("--{} is no file, and sets {other:?}", flag.name),
            };
            for name in flag.aliases.iter().chain([&flag.name]) {
                for (text, value) in &cases {
                    let Flags { tuning } = Flags::try_parse_from(["", &format!("--{name}={text}")]).unwrap();
                    let mut expected = json!(Flags::parse_from([""]).tuning.spec(builtin.name))[part].take();
                    expected[member] = json!(value);
                    assert_eq!(json!(tuning.spec(builtin.name))[part], expected, "--{name}");
                }
            }
        }
    }

    #[test]
    fn a_file_reaches_a_spec_only_by_its_name() {
        let spec = |flags: &[&str]| json!(Flags::parse_from(flags).tuning.spec("serviceaccount-token"));
        let given = spec(&["", "--service-account-private-key-file=/pki/sa.key", "--root-ca-file=/pki/ca.crt"]);
        assert_eq!(given["config"], json!({"signingKeys": ["service-account"]}));
        assert_eq!(given["configFrom"], json!({"rootCa": "root-ca-file"}));
        assert_eq!(spec(&["", "--root-ca-file="])["configFrom"], json!({"rootCa": "cluster-ca"}));
    }

    #[test]
    fn a_plugin_that_needs_a_flag_has_it_only_if_it_is_true_or_names_a_file() {
        for (plugin, flag, is_missing) in [
            ("node-ipam", "--allocate-node-cidrs", false),
            ("node-ipam", "--allocate-node-cidrs=false", true),
            ("certificatesigningrequest-signing", "--cluster-signing-kubelet-serving-key-file=a", false),
            ("certificatesigningrequest-signing", "--cluster-signing-key-file=", true),
        ] {
            assert_eq!(Flags::parse_from(["", flag]).tuning.missing_flag(plugin).is_some(), is_missing, "{flag}");
        }
    }

    #[test]
    fn the_released_alias_works_and_a_value_out_of_range_is_refused() {
        let Flags { tuning } = Flags::try_parse_from(["", "--concurrent_rc_syncs=3"]).unwrap();
        assert_eq!(tuning.spec("replicationcontroller").limits.workers, Some(3));
        for flag in ["--concurrent-job-syncs=0", "--max-endpoints-per-slice=1001", "--endpoint-updates-batch-period=5"]
        {
            assert!(Flags::try_parse_from(["", flag]).is_err(), "{flag}");
        }
    }
}
