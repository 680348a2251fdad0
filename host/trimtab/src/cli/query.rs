//! `trimtab explain` and `trimtab status`: questions to a running host.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use trimtab_core::controller::Explanation;
use trimtab_core::text::one_line;
use trimtab_runtime::now_ms;

use super::history::{describe_plans, save_recording};
use super::output::say;
use super::question::{Output, Place, Question};
use crate::server::Overview;

/// How many of an object's latest plans `explain` shows.
const PLANS_SHOWN: usize = 3;

/// The arguments of `trimtab explain`.
#[derive(clap::Args)]
pub struct Explain {
    /// The target, as in rs/web; for a controller without one, controller/NAME.
    #[arg(value_name = "KIND/NAME")]
    object: String,
    #[command(flatten)]
    place: Place,
    /// Only this plugin's controllers.
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// Only the controllers of this name.
    #[arg(long, value_name = "NAME")]
    controller: Option<String>,
    /// Save a reconcile as a case: the last one if that trapped or was refused, else one of this moment.
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Record the key's latest failure, even if it has recovered.
    #[arg(long, requires = "record")]
    failed: bool,
    /// Keep Secrets' values and the random seed in the recording. The host must run with --allow-recording-secrets.
    #[arg(long, requires = "record")]
    with_secrets: bool,
    #[command(flatten)]
    question: Question,
}

/// Says where a key stands, or records it.
pub async fn explain(args: Explain) -> Result<()> {
    let (kind, name) = args.object.split_once('/').context("name the target as KIND/NAME, for example rs/web")?;
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs([("kind", kind), ("namespace", &args.place.namespace), ("name", name)]);
    query.extend_pairs(
        args.plugin.iter().map(|name| ("plugin", name)).chain(args.controller.iter().map(|name| ("controller", name))),
    );
    query.extend_pairs(
        [("failed", args.failed), ("secrets", args.with_secrets)]
            .into_iter()
            .filter(|flag| flag.1)
            .map(|flag| (flag.0, "true")),
    );
    query.extend_pairs(args.place.cluster.iter().map(|name| ("cluster", name)));
    let query = query.finish();

    if let Some(file) = &args.record {
        save_recording(&args.question, &query, file).await?;
    }
    // An older host has no history.
    let history = args.question.ask(&format!("/debug/v1/history?{query}")).await.unwrap_or_default();
    let plans = history["items"].as_array().map_or(&[][..], |plans| &plans[plans.len().saturating_sub(PLANS_SHOWN)..]);
    let mut answer = match args.question.ask(&format!("/debug/v1/explain?{query}")).await {
        // No controller has it for a target, but some plan wrote to it.
        Err(_) if !plans.is_empty() => json!({"version": 1, "items": []}),
        answer => answer?,
    };
    answer["history"] = plans.into();
    if args.question.output == Output::Json {
        say(&format!("{answer:#}"));
        return Ok(());
    }
    let explanations: Vec<Explanation> = serde_json::from_value(answer["items"].clone())?;
    let history = describe_plans(&answer["history"])?;
    say(&explanations.iter().map(describe).chain(history).collect::<Vec<_>>().join("\n\n"));
    Ok(())
}

/// Prints the host's plugins.
pub async fn status(question: Question) -> Result<()> {
    let answer = question.ask("/debug/v1/status").await?;
    if question.output == Output::Json {
        say(&format!("{answer:#}"));
        return Ok(());
    }
    let mut rows = vec![
        ["NAME", "FROM", "STATE", "VERSION", "DIGEST", "KEYS", "QUEUED", "FAILING", "LAST ERROR"].map(String::from),
    ];
    for Overview { name, origin, state, keys, queued, failing, status } in
        serde_json::from_value::<Vec<_>>(answer["items"].clone())?
    {
        let digest = status.digest.map(|digest| format!("{digest:.19}"));
        let [version, digest, error] =
            [status.version, digest, status.last_error].map(|text| text.unwrap_or("-".to_owned()));
        let row =
            [name, origin, state, version, digest, keys.to_string(), queued.to_string(), failing.to_string(), error];
        rows.push(row.map(|cell| one_line(&cell)));
    }
    let widths: Vec<_> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    for row in rows {
        say(row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>().trim_end());
    }
    Ok(())
}

fn describe(explanation: &Explanation) -> String {
    let Explanation {
        plugin,
        controller,
        is_wildcard: _,
        key,
        state,
        failures,
        due_in_ms,
        awaiting,
        woken_by,
        reads,
        last_run,
        outcomes,
    } = explanation;
    let mut lines = vec![format!("{key}, in the controller {controller} of the plugin {plugin}")];
    let mut add = |title: &str, items: &[String]| {
        lines.extend(
            items.iter().enumerate().map(|(place, item)| format!("  {:11}{item}", if place == 0 { title } else { "" })),
        );
    };
    let mut state = state.replace('-', " ");
    if *failures > 0 {
        state += &format!(", {failures} failed in a row");
    }
    if let Some(ms) = due_in_ms.filter(|ms| *ms > 0) {
        state += &format!(", runs again in {:.1} s", ms as f64 / 1000.0);
    }
    add("State", &[state]);
    add("Awaiting", awaiting);
    add("Woken by", woken_by.as_slice());
    add("Read", reads);
    if let Some(run) = last_run {
        add(
            "Last run",
            &[format!("{:.1} s ago, by {}", now_ms().saturating_sub(run.at_ms) as f64 / 1000.0, run.digest)],
        );
        add("Plan", &if run.actions.is_empty() { vec!["no action".to_owned()] } else { run.actions.clone() });
        add("Writes", &run.writes);
        add("Problem", &run.problem.iter().flat_map(|problem| problem.lines()).map(str::to_owned).collect::<Vec<_>>());
    }
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let outcome = |outcome: &Value| {
        format!("action {} {} {}", outcome["index"], text(&outcome["state"]), text(&outcome["status"]["message"]))
    };
    add("Outcomes", &outcomes.iter().map(outcome).collect::<Vec<_>>());
    lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
}
