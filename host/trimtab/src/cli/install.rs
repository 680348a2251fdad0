//! `trimtab install`: from a published plugin to one that runs in a cluster.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};
use trimtab_client::{ApiRequest, Client, Login};
use trimtab_core::api::{Grant, Key, Kind, Limits, Manifest};
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_core::text::one_line;
use trimtab_manager::{API_VERSION, Artifact, Document, Reference, SignaturePolicy, Source, Spec, Status};
use trimtab_manager::{defined_crds, describe, rbac_objects};
use trimtab_yaml as yaml;

use super::apply::{FieldManager, apply};
use super::compiled::CacheArgs;
use super::output::say;
use super::transfer::Remote;
use super::{inspect, parse};
use crate::case::is_crd;

/// What somebody else has set, such as another operator's CRD, is reported and not overwritten.
const MANAGER: FieldManager = FieldManager { name: "trimtab-install", force: false };
const RBAC: &str = "rbac.authorization.k8s.io";

/// The arguments of `trimtab install`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    remote: Remote,
    /// The name to run it under [default: its own].
    #[arg(long, value_parser = parse::label)]
    name: Option<String>,
    /// Its configuration, as YAML or JSON text.
    #[arg(long, value_name = "TEXT", value_parser = parse::parse_config)]
    config: Option<Map<String, Value>>,
    /// Its grant, likewise, if it needs credentials [default: what it asks for].
    #[arg(long, value_name = "TEXT", value_parser = parse::parse_document::<Grant>)]
    grant: Option<Grant>,
    /// Grant only this namespace; may be repeated.
    #[arg(long, short, value_name = "NAME", value_parser = parse::label)]
    namespace: Vec<String>,
    /// The account that the host runs as, to which the roles are bound.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = parse::reference, default_value = "trimtab-system/trimtab")]
    host_account: Reference,
    /// Create this account, and have the plugin write as it.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = parse::reference)]
    service_account: Option<Reference>,
    /// The Secret with which the host is to log in to the registry.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = parse::reference)]
    pull_secret: Option<Reference>,
    /// Take over the fields of an earlier operator's field manager; may be repeated.
    #[arg(long, value_name = "NAME")]
    replace_field_manager: Vec<String>,
    /// Go on only if the plugin is signed as this file demands.
    #[arg(long, value_name = "FILE")]
    signature_policy: Option<PathBuf>,
    /// The cluster's kubeconfig [default: $KUBECONFIG, else ~/.kube/config].
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Do not ask before applying.
    #[arg(long, short)]
    yes: bool,
    /// Print the objects, and apply nothing.
    #[arg(long)]
    dry_run: bool,
    /// How long to wait until the plugin is ready; 0 not to wait.
    #[arg(long, value_name = "DURATION", value_parser = parse::duration, default_value = "5m")]
    timeout: Duration,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Shows what the plugin asks for and, once that is agreed to, applies its CRDs, its RBAC and its Plugin.
pub async fn run(args: Args) -> Result<()> {
    let policy = args.signature_policy.as_deref().map(SignaturePolicy::read).transpose()?;
    let login = Login::load(args.kubeconfig.as_deref(), None).await?;
    let (server, client) = (login.config.cluster_url.clone(), Client::new(login)?);
    let plugins = client.resolve(&Kind::new(API_VERSION, "Plugin")).await;
    let plugins = plugins.context("cannot find Plugin objects in that cluster; install Trimtab there first")?;

    let registry = args.remote.connect().await?;
    let located = registry.locate().await?;
    if let Some(policy) = policy {
        let proof = args.remote.connect_to(&located.reference).await?.proof().await?;
        policy.verify(&args.remote.reference, &located.reference, &located.layer.digest, &proof)?;
    }
    let component = args.cache.sandbox()?.load(&registry.download(&located).await?).await?;
    let config = args.config.clone().unwrap_or_default();
    let manifest = describe(&component, &config, &Limits::default()).await.context("cannot load the plugin")?;
    let name = args.name.clone().unwrap_or_else(|| manifest.name.clone());
    let grant = args.grant.clone().unwrap_or_else(|| Grant::asked_by(&manifest)).within(&args.namespace);
    ResolvedPlugin::new(&name, manifest.clone(), grant.clone(), String::new(), Limits::default())?;

    let layer = registry.download_crds(&located).await?.unwrap_or_default();
    let mut objects: Vec<_> = yaml::parse(&layer, yaml::Limit::OBJECTS)?.into_iter().map(Value::from).collect();
    ensure!(objects.iter().all(is_crd), "{} has something other than CRDs among its CRDs", located.reference);
    let is_new = |crd: &Value| objects.iter().all(|other| other["metadata"]["name"] != crd["metadata"]["name"]);
    objects.extend(Vec::from_iter(defined_crds(&manifest).into_iter().filter(is_new)));
    objects.extend(args.rbac(&client, &name, &manifest, &objects).await?);
    let artifact = Artifact {
        reference: located.reference,
        pull_secret: args.pull_secret.clone(),
        ca_bundle: args.remote.ca_bundle()?,
        plain_http: args.remote.plain_http,
    };
    let spec = Spec {
        source: Source { oci: Some(artifact), ..Source::default() },
        config,
        grant: Some(grant),
        service_account: args.service_account.clone(),
        replaces_field_managers: args.replace_field_manager.clone(),
        ..Spec::default()
    };
    objects.push(json!(Document::new(&name, spec)));

    inspect::summary(&manifest, component.digest()).iter().for_each(|line| say(&format!("# {}", one_line(line))));
    if args.dry_run {
        say(yaml::write(&objects)?.trim_end());
        return Ok(());
    }
    say(&format!("\nThese objects are to be applied to {server}:"));
    for object in &objects {
        let words = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
        say(&one_line(&format!("  {}", Vec::from_iter(words.into_iter().filter_map(Value::as_str)).join(" "))));
    }
    ensure!(args.yes || is_confirmed()?, "nothing was applied");
    for object in &objects {
        apply(&client, MANAGER, object).await.context("cannot install all of it; mend this, and install again")?;
    }
    if !args.timeout.is_zero() {
        wait_until_ready(&client, &plugins.path(&Key::new(None, &name), None), args.timeout).await?;
    }
    say(&format!("Installed {name}"));
    Ok(())
}

impl Args {
    /// The plugin's roles. They are bound to the host too, whose cache the plugin reads.
    async fn rbac(&self, client: &Client, name: &str, manifest: &Manifest, crds: &[Value]) -> Result<Vec<Value>> {
        let resources = inspect::resources(Some(client), manifest, crds).await?;
        let resources = resources.iter().map(|resource| (resource.kind.clone(), &**resource)).collect();
        let account = self.service_account.as_ref().unwrap_or(&self.host_account);
        let mut objects = rbac_objects(name, manifest, &resources, &self.namespace, Some(account));
        let host =
            json!({"kind": "ServiceAccount", "namespace": self.host_account.namespace, "name": self.host_account.name});
        if *account == self.host_account {
            objects.retain(|object| object["kind"] != "ServiceAccount");
        } else {
            let subjects = objects.iter_mut().filter_map(|object| object.get_mut("subjects")?.as_array_mut());
            subjects.for_each(|subjects| subjects.push(host.clone()));
        }
        for (object, verb, resource) in
            [(&self.service_account, "impersonate", "serviceaccounts"), (&self.pull_secret, "get", "secrets")]
        {
            let Some(Reference { namespace, name: object }) = object else { continue };
            let (role, api_version) = (format!("trimtab-host-{verb}-{name}"), format!("{RBAC}/v1"));
            let metadata = json!({"namespace": namespace, "name": role});
            let rules =
                json!([{"apiGroups": [""], "resources": [resource], "resourceNames": [object], "verbs": [verb]}]);
            objects.push(json!({"apiVersion": api_version, "kind": "Role", "metadata": metadata, "rules": rules}));
            objects.push(json!({
                "apiVersion": api_version,
                "kind": "RoleBinding",
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": role},
                "subjects": [host],
            }));
        }
        Ok(objects)
    }
}

fn is_confirmed() -> Result<bool> {
    ensure!(stdin().is_terminal(), "there is no terminal to ask at; read the above, and pass --yes");
    eprint!("Go on? [y/N] ");
    let mut answer = String::new();
    stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

async fn wait_until_ready(client: &Client, path: &str, timeout: Duration) -> Result<()> {
    let (deadline, mut said) = (tokio::time::Instant::now() + timeout, "no host has taken it up".to_owned());
    while tokio::time::Instant::now() < deadline {
        let mut plugin: Value = serde_json::from_str(&client.send(&ApiRequest::get(path)).await.into_result()?)?;
        let status: Status = serde_json::from_value(plugin["status"].take()).unwrap_or_default();
        if status.observed_generation == plugin["metadata"]["generation"].as_i64() {
            if status.state() == "Active" {
                return Ok(());
            }
            let state = one_line(&format!("it is {}: {}", status.state(), status.message()));
            if std::mem::replace(&mut said, state) != said {
                eprintln!("Waiting, since {said}");
            }
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    bail!("the plugin is installed but not ready, since {said}")
}
