//! `trimtab history`: a running host's latest plans that wrote.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use trimtab_core::api::abridge;
use trimtab_core::text::one_line;
use trimtab_yaml as yaml;

use super::output::{say, write_atomically};
use super::question::{Output, Place, Question};
use crate::server::PlanSummary;

/// The arguments of `trimtab history`.
#[derive(clap::Args)]
pub struct Args {
    /// Only the plans that were made for this object, or wrote to it. It need not exist any longer.
    #[arg(value_name = "KIND/NAME", conflicts_with = "plan")]
    object: Option<String>,
    #[command(flatten)]
    place: Place,
    /// Only this plugin's plans.
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// The plan to record.
    #[arg(long, value_name = "NUMBER", requires = "record")]
    plan: Option<u64>,
    /// Save that plan's reconcile as a case, for `trimtab replay`.
    #[arg(long, value_name = "FILE", requires = "plan")]
    record: Option<PathBuf>,
    /// Keep Secrets' values and the random seed in the recording. The host must run with --allow-recording-secrets.
    #[arg(long, requires = "record")]
    with_secrets: bool,
    #[command(flatten)]
    question: Question,
}

/// Lists the plans, or records one.
pub async fn run(args: Args) -> Result<()> {
    if let Some((plan, file)) = args.plan.zip(args.record) {
        let secrets = if args.with_secrets { "&secrets=true" } else { "" };
        return save_recording(&args.question, &format!("plan={plan}{secrets}"), &file).await;
    }
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(args.plugin.iter().map(|name| ("plugin", name)));
    query.extend_pairs(args.place.cluster.iter().map(|name| ("cluster", name)));
    if let Some(object) = &args.object {
        let (kind, name) = object.split_once('/').context("name the object as KIND/NAME, for example rs/web")?;
        query.extend_pairs([("kind", kind), ("namespace", &args.place.namespace), ("name", name)]);
    }
    let answer = args.question.ask(&format!("/debug/v1/history?{}", query.finish())).await?;
    match &describe_plans(&answer["items"])?[..] {
        _ if args.question.output == Output::Json => say(&format!("{answer:#}")),
        [] => eprintln!("The history has no such plan."),
        plans => say(&plans.join("\n\n")),
    }
    Ok(())
}

pub(super) async fn save_recording(question: &Question, query: &str, file: &Path) -> Result<()> {
    let case = question.ask(&format!("/debug/v1/record?{query}")).await?;
    let description = one_line(case["description"].as_str().unwrap_or_default());
    write_atomically(file, yaml::write(&[case])?.as_bytes(), 0o600)?;
    eprintln!("Wrote {}. {description}", file.display());
    Ok(())
}

/// A paragraph for each plan.
pub(super) fn describe_plans(plans: &Value) -> Result<Vec<String>> {
    let describe = |PlanSummary { id, at_ms, plugin, cluster, controller, key, digest, writes, .. }| {
        let time = jiff::Timestamp::from_millisecond(at_ms as i64).unwrap_or_default();
        let key = cluster.into_iter().fold(key, |key, cluster| format!("{key} in {cluster}"));
        let head = format!("Plan {id} for {key}, at {time}, by the controller {controller} of {plugin} ({digest:.19})");
        let writes = writes.into_iter().map(|write| {
            let changes: String = write.changes.iter().map(|change| format!("\n    {}", one_line(change))).collect();
            format!("{}: {}{changes}", one_line(&write.action), write.result)
        });
        format!("{}\n  {}", one_line(&head), abridge(&Vec::from_iter(writes)).join("\n  "))
    };
    Ok(serde_json::from_value::<Vec<_>>(plans.clone())?.into_iter().map(describe).collect())
}
