//! `trimtab inspect`: what a plugin asks for, and the document and RBAC that give it exactly that.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use trimtab_client::{Client, Login, Resource};
use trimtab_core::api::{Grant, Limits, Manifest, Permission, Read, Rule, WebhookType, validate_label};
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_core::text::one_line;
use trimtab_core::validate::DiscoveryError;
use trimtab_manager::{
    Artifact, ConfigMapEntry, Document, Reference, Source, Spec, defined_crds, describe, guess_resource, named_kinds,
    rbac_objects,
};
use trimtab_yaml as yaml;

use super::compiled::{CacheArgs, read_component};
use super::output::say;
use super::parse::parse_config;
use crate::builtins;

/// The arguments of `trimtab inspect`.
#[derive(clap::Args)]
pub struct Args {
    /// A component, or the name of a built-in plugin.
    file: PathBuf,
    /// Print only the Plugin document.
    #[arg(long, group = "only")]
    document: bool,
    /// Print only the RBAC objects.
    #[arg(long, group = "only")]
    rbac: bool,
    /// Print only the manifest, as JSON.
    #[arg(long, group = "only")]
    manifest: bool,
    /// The name to run it under [default: the file's].
    #[arg(long)]
    name: Option<String>,
    /// Its configuration, as YAML or JSON text. What it asks for may depend on it.
    #[arg(long, value_name = "TEXT", value_parser = parse_config)]
    config: Option<Map<String, Value>>,
    /// Grant only this namespace; may be repeated.
    #[arg(long, short, value_name = "NAME", value_parser = super::parse::label)]
    namespace: Vec<String>,
    /// Run it as this account, and bind the roles to it.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = super::parse::reference)]
    service_account: Option<Reference>,
    /// Have the document load it from this ConfigMap.
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = super::parse::reference, group = "source")]
    config_map: Option<Reference>,
    /// Have the document load it from this registry reference.
    #[arg(long, value_name = "REFERENCE", group = "source")]
    oci: Option<String>,
    /// Ask this cluster for the kinds' resource names and scopes, instead of going by convention.
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Prints the report.
pub async fn run(args: Args) -> Result<()> {
    let (bytes, builtin) = read_component(&args.file)?;
    let mut config = args.config.clone().unwrap_or_default();
    let inspected = async {
        let component = args.cache.sandbox()?.load(&bytes).await?;
        let mut whole_config = config.clone();
        whole_config.extend(builtin.map(builtins::implied_config).unwrap_or_default());
        let manifest = describe(&component, &whole_config, &Limits::default()).await?;
        let grant = Grant {
            // Roles alone need no grant that fits.
            namespaces: Some(args.namespace.clone()).filter(|names| !names.is_empty() && !args.rbac),
            ..Grant::asked_by(&manifest)
        };
        let name = args.name.clone().or(builtin.map(str::to_owned)).unwrap_or_else(|| name_for(&args.file, &manifest));
        let plugin = ResolvedPlugin::new(&name, manifest, grant, String::new(), Limits::default())?;
        anyhow::Ok((component, plugin))
    };
    let (component, ResolvedPlugin { name, manifest, grant, .. }) =
        inspected.await.with_context(|| format!("cannot inspect {}", args.file.display()))?;
    if args.manifest {
        say(&format!("{:#}", json!(manifest)));
        return Ok(());
    }

    let mut documents = Vec::new();
    if !args.document {
        let client = match &args.kubeconfig {
            Some(file) => Some(Client::new(Login::load(Some(file), None).await?)?),
            None => None,
        };
        let resources = resources(client.as_ref(), &manifest, &[]).await?;
        let resources = resources.iter().map(|resource| (resource.kind.clone(), &**resource)).collect();
        documents = rbac_objects(&name, &manifest, &resources, &args.namespace, args.service_account.as_ref());
    }
    if !args.rbac {
        let source = Source {
            builtin: builtin.filter(|_| args.config_map.is_none() && args.oci.is_none()).map(str::to_owned),
            config_map: args.config_map.map(|Reference { namespace, name }| ConfigMapEntry {
                namespace,
                name,
                key: None,
            }),
            oci: args.oci.map(|reference| Artifact {
                reference,
                pull_secret: None,
                ca_bundle: None,
                plain_http: false,
            }),
            ..Source::default()
        };
        if source.builtin.is_none() {
            config.extend(builtin.map(builtins::implied_config).unwrap_or_default());
        }
        let spec =
            Spec { source, config, grant: Some(grant), service_account: args.service_account, ..Spec::default() };
        documents.push(json!(Document::new(&name, spec)));
    }
    if !args.document && !args.rbac {
        summary(&manifest, component.digest()).iter().for_each(|line| say(&format!("# {}", one_line(line))));
    }
    say(yaml::write(&documents)?.trim_end());
    Ok(())
}

/// Where each kind of a manifest is kept: as one of these CRDs or its own says, or the cluster, or else convention.
pub(super) async fn resources(
    client: Option<&Client>,
    manifest: &Manifest,
    crds: &[Value],
) -> Result<Vec<Arc<Resource>>> {
    let (defined, mut resources) = (defined_crds(manifest), Vec::new());
    for kind in named_kinds(manifest) {
        let mut specs = crds.iter().chain(&defined).map(|crd| &crd["spec"]);
        let own = specs.find(|spec| spec["group"] == kind.group() && spec["names"]["kind"] == kind.kind);
        let is_optional = manifest.reads.iter().any(|read| read.optional && read.kind == kind.kind);
        resources.push(match (own, client) {
            (Some(spec), _) => {
                let plural = spec["names"]["plural"].as_str().unwrap_or_default().to_owned();
                Resource { plural, namespaced: spec["scope"] != "Cluster", ..guess_resource(&kind) }.into()
            }
            (None, Some(client)) if kind.kind != "*" => match client.resolve(&kind).await {
                Err(DiscoveryError::Unknown(_)) if is_optional => guess_resource(&kind).into(),
                resolved => resolved?,
            },
            _ => guess_resource(&kind).into(),
        });
    }
    Ok(resources)
}

/// In a folder, the document must be named as the file is.
fn name_for(file: &Path, manifest: &Manifest) -> String {
    let stem = file.file_stem().and_then(|stem| stem.to_str());
    stem.filter(|stem| validate_label("name", stem).is_ok()).unwrap_or(&manifest.name).to_owned()
}

pub(super) fn summary(manifest: &Manifest, digest: &str) -> Vec<String> {
    let mut lines = vec![format!("{} {}, {digest}", manifest.name, manifest.version)];
    for controller in &manifest.controllers {
        let target = match &controller.target {
            Some(kind) if kind.is_wildcard() => "each object of EVERY KIND".to_owned(),
            Some(kind) => format!("each {kind}"),
            None => "no target".to_owned(),
        };
        lines.push(format!("runs   {}, for {target}", controller.name));
    }
    lines.extend(manifest.defines.iter().map(|resource| format!("has    a CRD for {}", resource.target())));
    lines.extend(manifest.reads.iter().map(describe_read));
    let mut requests = Grant::asked_by(manifest).rules;
    requests.iter_mut().for_each(|rule| rule.verbs.retain(|verb| *verb != Permission::Watch && !verb.is_for_webhook()));
    lines.extend(requests.iter().filter(|rule| !rule.verbs.is_empty()).map(describe_requests));
    lines.extend(manifest.extra_rules.iter().map(|rule| format!("needs  {rule}")));
    lines.extend(manifest.signing_keys.iter().map(|key| format!("signs  ANY certificate or token with the key {key}")));
    lines.extend(manifest.http.iter().map(|http| format!("calls  {http}")));
    lines.extend(manifest.webhooks.iter().map(|webhook| {
        let what = match webhook.r#type {
            WebhookType::Validating => "sees and may deny the requests about each",
            WebhookType::Mutating => "sees, and may deny or CHANGE, the requests about each",
            WebhookType::Conversion => "converts, and so sees and may CHANGE, each",
        };
        format!("serves {}, which {what} {}", webhook.name, webhook.target())
    }));
    lines.extend(manifest.metrics.iter().map(|metric| format!("counts {}: {}", metric.name, metric.help)));
    lines
}

fn describe_read(Read { api_version, kind, fields, quiet, selector, namespaces, optional }: &Read) -> String {
    let what = if kind == "*" {
        "the metadata of EVERY KIND, Secrets included".to_owned()
    } else if let Some(api_version) = api_version.strip_prefix("*:") {
        format!("{api_version} {kind} in MEMBER CLUSTERS")
    } else {
        format!("{api_version} {kind}")
    };
    let fields = fields
        .as_ref()
        .map_or("whole".to_owned(), |fields| [&["identity".to_owned()], &fields[..]].concat().join(", "));
    let tests: Vec<_> =
        selector.iter().flat_map(|it| it.labels.iter().chain(&it.fields)).map(ToString::to_string).collect();
    let notes =
        [("quietly", &quiet[..]), ("only with", &tests), ("only in", namespaces.as_deref().unwrap_or_default())];
    let notes =
        notes.iter().filter(|(_, list)| !list.is_empty()).map(|(note, list)| format!("; {note} {}", list.join(", ")));
    format!("reads  {what}: {fields}{}{}", String::from_iter(notes), if *optional { "; if it is served" } else { "" })
}

fn describe_requests(rule: &Rule) -> String {
    let reach = match (&*rule.api_group, &*rule.kind) {
        ("*", _) if rule.subresource.is_none() => ", which is EVERY KIND, Secrets and RBAC included",
        ("*", _) => ", for EVERY KIND that has it",
        (_, "*") => ", which is every path of that API group",
        _ => "",
    };
    format!("sends  {rule}{reach}")
}
