//! Reading kubeconfigs as kubectl does.
//!
//! The client library has the types. Its own loader refuses files that kubectl takes, and chooses a proxy too early.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, ExecAuthCluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use trimtab_yaml as yaml;
use trimtab_yaml::Limit;

use super::proxy::choose_proxy;

fn parse(text: &str) -> Result<Kubeconfig> {
    let mut config = Kubeconfig::default();
    for mut document in yaml::parse(text, Limit::KUBECONFIG)? {
        // The library's type insists on what only the context in use needs.
        let contexts = document.list_mut("contexts").into_iter().flatten();
        contexts.filter_map(|named| named.get_mut("context")).for_each(|context| context.fill_in("cluster", ""));
        let mut next: Kubeconfig = document.into_typed()?;
        [&mut next.current_context, &mut next.kind, &mut next.api_version].into_iter().for_each(drop_if_empty);
        config = config.merge(next)?;
    }
    Ok(config)
}

/// One that somebody else has written, who must get at neither the host's programs nor its files.
pub(super) fn self_contained(text: &str) -> Result<Kubeconfig> {
    // The parser's error could quote a credential.
    let mut config = parse(text).ok().context("it is not a valid kubeconfig")?;
    let clusters = config.clusters.iter_mut().flat_map(|named| &mut named.cluster);
    let mut paths: Vec<_> =
        clusters.map(|cluster| ("certificate-authority", &mut cluster.certificate_authority)).collect();
    for user in config.auth_infos.iter_mut().flat_map(|named| &mut named.auth_info) {
        ensure!(
            user.exec.is_none() && user.auth_provider.is_none(),
            "it has exec or auth-provider, which could run a command"
        );
        paths.extend([("client-certificate", &mut user.client_certificate), ("client-key", &mut user.client_key)]);
        paths.push(("tokenFile", &mut user.token_file));
    }
    for (member, path) in paths {
        drop_if_empty(path);
        ensure!(path.is_none(), "its {member} names a local file");
    }
    Ok(config)
}

/// One file, with its paths made to start at its folder.
pub(super) fn read(file: &Path) -> Result<Kubeconfig> {
    let mut config = parse(&yaml::text_of(file, Limit::KUBECONFIG)?)?;
    let mut paths = Vec::new();
    let clusters = config.clusters.iter_mut().flat_map(|named| &mut named.cluster);
    paths.extend(clusters.map(|cluster| &mut cluster.certificate_authority));
    for user in config.auth_infos.iter_mut().flat_map(|named| &mut named.auth_info) {
        paths.extend([&mut user.client_certificate, &mut user.client_key, &mut user.token_file]);
        // A bare name is looked up on PATH.
        let command = user.exec.as_mut().map(|exec| &mut exec.command);
        paths.extend(command.filter(|command| command.as_ref().is_some_and(|command| command.contains('/'))));
    }
    for path in paths {
        drop_if_empty(path);
        *path = path.take().map(|path| file.with_file_name("").join(path).to_string_lossy().into_owned());
    }
    Ok(config)
}

/// The context of this name.
pub(super) fn context<'a>(config: &'a Kubeconfig, name: &str) -> Option<&'a Context> {
    config.contexts.iter().find(|named| named.name == name)?.context.as_ref()
}

/// The client's settings for one context, with `master` in place of its server.
pub(super) fn settings(config: &Kubeconfig, name: &str, master: Option<&Uri>) -> Result<Config> {
    let context = context(config, name).with_context(|| format!("it has no context {name:?}"))?;
    let cluster = config.clusters.iter().find(|named| named.name == context.cluster);
    let cluster = cluster.and_then(|named| named.cluster.clone()).or_else(|| master.map(|_| Cluster::default()));
    let mut cluster = cluster
        .with_context(|| format!("it has no cluster {:?}, which the context {name:?} names", context.cluster))?;
    [&mut cluster.server, &mut cluster.proxy_url, &mut cluster.tls_server_name].into_iter().for_each(drop_if_empty);
    let authority = cluster.certificate_authority.take();
    let authority = pem("certificate-authority", cluster.certificate_authority_data.as_deref(), authority)?;
    cluster.certificate_authority_data = authority.as_ref().map(|pem| BASE64_STANDARD.encode(pem));

    let mut settings = Config::new(match master {
        Some(master) => master.clone(),
        None => url(cluster.server.as_deref().context("its cluster has no server")?).context("in its server")?,
    });
    if let Some(authority) = authority {
        let certificates = CertificateDer::pem_slice_iter(&authority).map(|read| read.map(|der| der.to_vec()));
        let certificates = certificates.collect::<Result<Vec<_>, _>>().ok().filter(|read| !read.is_empty());
        settings.root_cert = Some(certificates.context("its certificate-authority holds no certificate in PEM")?);
    }
    settings.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    settings.disable_compression = cluster.disable_compression.unwrap_or_default();
    settings.tls_server_name = cluster.tls_server_name.clone();
    let variable = |name: &str| std::env::var(name).ok();
    settings.proxy_url = choose_proxy(&settings.cluster_url, cluster.proxy_url.as_deref(), variable)?;

    let user = config.auth_infos.iter().find(|named| Some(&named.name) == context.user.as_ref());
    settings.auth_info = user.and_then(|named| named.auth_info.clone()).unwrap_or_default();
    let AuthInfo { username, impersonate, impersonate_uid, exec, .. } = &mut settings.auth_info;
    [username, impersonate, impersonate_uid].into_iter().for_each(drop_if_empty);
    if let Some(exec) = exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some(ExecAuthCluster::try_from(&cluster)?);
    }
    Ok(settings)
}

/// An API server's address, which may lack its scheme.
pub(super) fn url(text: &str) -> Result<Uri> {
    let url = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    url.parse().map_err(|_| anyhow!("expected a URL such as https://example.com:6443"))
}

/// The contents of the field `NAME-data`, else of the file that the field `NAME` names.
pub(super) fn pem(name: &str, data: Option<&str>, file: Option<String>) -> Result<Option<Vec<u8>>> {
    // The `base64` command breaks its lines.
    let data: String = data.unwrap_or_default().split_ascii_whitespace().collect();
    if !data.is_empty() {
        return BASE64_STANDARD.decode(data).map(Some).map_err(|_| anyhow!("its {name}-data is not base64"));
    }
    file.map(|file| Ok(read_text(name, file.into())?.into_bytes())).transpose()
}

/// The text of the file that a field names.
pub(super) fn read_text(field: &str, file: PathBuf) -> Result<String> {
    yaml::text_of(&file, Limit::KUBECONFIG)
        .map_err(|cause| anyhow!("cannot read its {field} {}: {cause}", file.display()))
}

/// To kubectl, an empty string is a field that was left out.
fn drop_if_empty(field: &mut Option<String>) {
    field.take_if(|text| text.is_empty());
}

/// The fields that the client library passes over, such as `clusters.cluster.sever`.
pub(super) fn unknown_fields(config: &Kubeconfig) -> BTreeSet<String> {
    let mut places = vec![("", &config.other)];
    places.extend(config.preferences.iter().map(|preferences| ("preferences.", &preferences.other)));
    for named in &config.clusters {
        places.push(("clusters.", &named.other));
        places.extend(named.cluster.iter().map(|cluster| ("clusters.cluster.", &cluster.other)));
    }
    for named in &config.contexts {
        places.push(("contexts.", &named.other));
        places.extend(named.context.iter().map(|context| ("contexts.context.", &context.other)));
    }
    for named in &config.auth_infos {
        places.push(("users.", &named.other));
        for user in named.auth_info.iter() {
            places.push(("users.user.", &user.other));
            places.extend(user.exec.iter().map(|exec| ("users.user.exec.", &exec.other)));
            places.extend(user.auth_provider.iter().map(|provider| ("users.user.auth-provider.", &provider.other)));
        }
    }
    // Only the first word: without its space, `token:SECRET` is all one name.
    let word =
        |name: &str| name.chars().take_while(|c| c.is_alphanumeric() || "-_".contains(*c)).take(32).collect::<String>();
    places
        .into_iter()
        .flat_map(|(place, other)| other.keys().map(move |name| format!("{place}{}", word(name))))
        .collect()
}
