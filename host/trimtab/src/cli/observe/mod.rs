//! `trimtab observe`: runs a command for each object of a kind, and for each change.

mod commands;
mod objects;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::future::OptionFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::sleep_until;
use trimtab_client::{ApiRequest, Client, LogDedup, Login, Reflector, Resource, WatchSpec};
use trimtab_core::api::{ApiResource, Discovery, Key, Kind};
use trimtab_core::cache::WatchEvent;
use trimtab_core::json::FieldSet;
use trimtab_core::text::one_line;

use self::commands::{JsonPath, call, known_names};
use self::objects::{Call, Observed};
use super::dev::unless_interrupted;
use super::output::{say, shell_word};
use super::parse;

/// The arguments of `trimtab observe`.
#[derive(clap::Args)]
pub struct Args {
    /// The kind, as kubectl takes it: services, svc or deployments.apps.
    kind: String,
    /// The namespace [default: the kubeconfig's].
    #[arg(long, short, value_name = "NAME", value_parser = parse::label)]
    namespace: Option<String>,
    /// Every namespace.
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Only the objects with these labels. One that loses them counts as deleted.
    #[arg(long, short = 'l', value_name = "LABELS")]
    selector: Option<String>,
    /// Go through the objects that exist now, and exit.
    #[arg(long, conflicts_with = "resync_period")]
    once: bool,
    /// A JSONPath, such as {.spec.clusterIP}, whose value is passed after the name; may be repeated.
    #[arg(long, short, value_name = "PATH", value_parser = JsonPath::parse)]
    argument: Vec<JsonPath>,
    /// The command for an object that is gone. Repeat the flag for each of its arguments.
    #[arg(long, short, value_name = "WORD", allow_hyphen_values = true)]
    delete: Vec<OsString>,
    /// A command that prints the known objects as NAMESPACE/NAME lines. Those that are gone are reported as deleted.
    #[arg(long, value_name = "WORD", allow_hyphen_values = true, requires = "delete")]
    names: Vec<OsString>,
    /// Run the command for every object again, and the one of --names, this often.
    #[arg(long, value_name = "DURATION", value_parser = parse::long_duration)]
    resync_period: Option<Duration>,
    /// How often a command that fails is tried again.
    #[arg(long, value_name = "N", default_value_t = 2)]
    retry_count: u32,
    /// The kubeconfig file [default: $KUBECONFIG, else the Pod's service account, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The command, which gets each object's namespace, if it has one, and name. Without one, they are printed.
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Runs until it is interrupted or, with `--once`, has been through every object.
pub async fn run(args: Args) -> Result<()> {
    let is_once = args.once;
    let finished = unless_interrupted(observe(args)).await?;
    ensure!(finished.is_some() || !is_once, "it was interrupted");
    Ok(())
}

async fn observe(mut args: Args) -> Result<()> {
    let login = Login::load(args.kubeconfig.as_deref(), None).await?;
    let namespace = args.namespace.take().unwrap_or_else(|| login.config.default_namespace.clone());
    let client = Client::new(login)?;
    let kind = find_kind(&client.discover(&Discovery::default()).await?, &args.kind)?;
    let resource = client.resolve(&kind).await?;
    args.namespace = Some(namespace).filter(|_| resource.namespaced && !args.all_namespaces);
    let all = ApiRequest::get(resource.collection(args.namespace.as_deref()));
    let request = args.selector.iter().fold(all, |request, labels| request.with("labelSelector", labels));
    // The reflector would try a wrong selector or a missing right for ever.
    client
        .send(&request.clone().with("limit", "1"))
        .await
        .into_result()
        .with_context(|| format!("cannot list {kind}"))?;

    let (observed, changed, failures) = (Mutex::new(Observed::default()), Notify::new(), LogDedup::default());
    let sink = |events: Vec<WatchEvent>| {
        let mut observed = observed.lock();
        for event in events {
            match event {
                _ if args.once && observed.has_listed => {}
                WatchEvent::Failed(cause) if failures.is_new(cause.clone()) => {
                    eprintln!("warning: {}", one_line(&cause))
                }
                event => observed.handle(event, Instant::now()),
            }
        }
        changed.notify_one();
    };
    let fields = if args.argument.is_empty() { FieldSet::of([]) } else { FieldSet::whole() };
    let specs = watch::Sender::new(WatchSpec { fields: fields.into(), not_before: None });
    tokio::select! {
        () = Reflector::new(&client, &resource, request, sink).run(specs.subscribe()) => bail!("{kind} is no longer served"),
        result = args.work(&resource, &observed, &changed) => result,
    }
}

impl Args {
    /// Runs one command at a time.
    async fn work(&self, resource: &Resource, observed: &Mutex<Observed>, changed: &Notify) -> Result<()> {
        while !observed.lock().has_listed {
            changed.notified().await;
        }
        let (mut resync_at, mut is_first, mut given_up) = (Some(Instant::now()), true, 0);
        loop {
            if resync_at.is_some_and(|time| time <= Instant::now()) {
                self.resync(resource, observed, std::mem::take(&mut is_first)).await?;
                resync_at = self.resync_period.filter(|period| !period.is_zero()).map(|period| Instant::now() + period);
            }
            let next = observed.lock().next(Instant::now());
            if let Some(call) = next {
                let (result, key) = (self.call(&resource.kind, &call).await?, call.key.clone());
                let is_retried = observed.lock().finish(call, result.is_err(), self.retry_count, Instant::now());
                if let Err(cause) = result {
                    eprintln!(
                        "error: the command for {key} failed ({cause}); {}",
                        if is_retried { "trying again" } else { "giving up" }
                    );
                    given_up += usize::from(!is_retried);
                }
                continue;
            }
            let due = observed.lock().next_due(Instant::now());
            if self.once && due.is_none() {
                ensure!(given_up == 0, "{given_up} of the commands failed");
                return Ok(());
            }
            let timer = due.into_iter().chain(resync_at).min().map(|time| sleep_until(time.into()));
            tokio::select! {
                () = changed.notified() => {}
                Some(()) = OptionFuture::from(timer) => {}
            }
        }
    }

    async fn resync(&self, resource: &Resource, observed: &Mutex<Observed>, is_first: bool) -> Result<()> {
        if !self.names.is_empty() {
            let mut known = known_names(&self.names, resource.namespaced).await?;
            // Of other namespaces nothing is known.
            known.retain(|key: &Key| self.namespace.is_none() || key.namespace.as_deref() == self.namespace.as_deref());
            observed.lock().expect(known, Instant::now());
        }
        if !is_first {
            observed.lock().resync();
        }
        Ok(())
    }

    async fn call(&self, kind: &Kind, Call { key, is_deletion, object }: &Call) -> Result<Result<()>> {
        let object =
            object.iter().flat_map(|object| serde_json::from_str(&object.view(kind, &FieldSet::whole()))).next();
        let object: Value = object.unwrap_or_default();
        let further: Vec<_> = self.argument.iter().map(|path| path.value(&object)).collect();
        match if *is_deletion { &self.delete } else { &self.command } {
            words if !words.is_empty() => return call(words, key, &further).await,
            _ if self.command.is_empty() => {
                let words = key.namespace.as_deref().into_iter().chain([&*key.name]);
                let words = words.chain(further.iter().map(String::as_str)).map(shell_word);
                say(&one_line(&format!(
                    "{} {}",
                    if *is_deletion { "deleted" } else { "sync" },
                    Vec::from_iter(words).join(" ")
                )));
            }
            _ => {}
        }
        Ok(Ok(()))
    }
}

/// As kubectl does, this takes the core group's kind if several have the name.
fn find_kind(discovery: &Discovery, word: &str) -> Result<Kind> {
    let word = word.to_lowercase();
    let (name, group) = word.split_once('.').map_or((&*word, None), |(name, group)| (name, Some(group)));
    let is_named = |(kind, resource): &(&Kind, &ApiResource)| {
        let is_in_group = match group {
            Some(group) if group == format!("{}.{}", kind.version(), kind.group()) => true,
            group => resource.is_preferred && group.is_none_or(|group| group == kind.group()),
        };
        let has_name = kind.kind.to_lowercase() == name
            || resource.plural == name
            || resource.short_names.iter().any(|it| it == name);
        is_in_group && has_name && resource.is_watchable()
    };
    let found: Vec<_> = discovery.resources.iter().filter(is_named).map(|(kind, _)| kind).collect();
    match (found.iter().find(|kind| kind.group().is_empty()), &found[..]) {
        (Some(kind), _) | (None, [kind]) => Ok((*kind).clone()),
        (None, []) => bail!("the cluster has no kind {word:?} that can be watched; `kubectl api-resources` lists them"),
        (None, [first, ..]) => bail!("several groups have {word:?}; add one, as in {name}.{}", first.group()),
    }
}
