//! The flags for the files that the host holds on behalf of plugins: signing keys, credentials and configuration values.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use trimtab_client::Login;
use trimtab_manager::{ConfigFile, ConfigFiles};
use trimtab_runtime::{CredentialFiles, KeyFiles, SigningKeys};
use trimtab_toolchain::SpecField;
use x509_cert::der::pem::{LineEnding, encode_string};

use super::upstream::Tuning;
use crate::cli::parse::label;

/// The name under which the host offers the authorities that it trusts for the API server.
const CLUSTER_CA: &str = "cluster-ca";

/// A file, and what it is called.
type Named = (String, PathBuf);

#[derive(clap::Args)]
#[command(next_help_heading = "Keys and files for plugins")]
pub struct Files {
    /// A private key in PEM, which plugins whose grant names it may have the host sign with; may be repeated.
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    signing_key: Vec<Named>,
    /// The certificate of the key of that name, with which it can issue certificates; may be repeated.
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    signing_certificate: Vec<Named>,
    /// A text file that any plugin's configFrom may name; may be repeated.
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    config_file: Vec<Named>,
    /// A password, token or certificate that any plugin's grant may name for its HTTP requests; may be repeated.
    #[arg(long, value_name = "NAME=FILE", value_parser = named)]
    credential_file: Vec<Named>,
}

impl Files {
    /// These keys, and those that upstream's flags name.
    pub fn signing_keys(&self, tuning: &Tuning) -> Result<SigningKeys> {
        let (mut keys, mut certificates) = (self.signing_key.clone(), self.signing_certificate.clone());
        for (flag, file) in tuning.files() {
            match flag.sets {
                SpecField::Key(name) => keys.push((name.to_owned(), file)),
                SpecField::Certificate(name) => certificates.push((name.to_owned(), file)),
                _ => {}
            }
        }
        pair(keys, certificates)
    }

    /// The files for HTTP requests.
    pub fn credential_files(&self) -> Result<CredentialFiles> {
        CredentialFiles::new(by_name(self.credential_file.clone())?)
    }

    /// These keys alone.
    pub fn own_signing_keys(&self) -> Result<SigningKeys> {
        pair(self.signing_key.clone(), self.signing_certificate.clone())
    }

    /// These files, those that upstream's flags name, and the cluster's authorities.
    pub fn config_files(&self, tuning: &Tuning, login: &Login) -> Result<ConfigFiles> {
        let of_flags = tuning.files().filter(|(flag, _)| matches!(flag.sets, SpecField::ConfigFrom(_)));
        let named = self.config_file.iter().cloned().chain(of_flags.map(|(flag, file)| (flag.name.to_owned(), file)));
        let authorities = login.config.root_cert.iter().flatten();
        let authorities = authorities.filter_map(|der| encode_string("CERTIFICATE", LineEnding::LF, der).ok());
        let mut files = BTreeMap::from([(CLUSTER_CA.to_owned(), ConfigFile::Text(authorities.collect()))]);
        files.extend(by_name(named)?.into_iter().map(|(name, file)| (name, ConfigFile::Path(file))));
        ConfigFiles::new(files)
    }
}

fn pair(keys: Vec<Named>, certificates: Vec<Named>) -> Result<SigningKeys> {
    let (keys, mut certificates) = (by_name(keys)?, by_name(certificates)?);
    let paired = |(name, key): Named| (name.clone(), KeyFiles { key, certificate: certificates.remove(&name) });
    let keys = keys.into_iter().map(paired).collect();
    let lonely = certificates.values().next().map(|file| file.display().to_string());
    ensure!(lonely.is_none(), "the certificate {} has no key; pass that too", lonely.unwrap_or_default());
    Ok(SigningKeys::new(keys))
}

fn by_name(files: impl IntoIterator<Item = Named>) -> Result<BTreeMap<String, PathBuf>> {
    let mut all = BTreeMap::new();
    for (name, file) in files {
        ensure!(all.insert(name.clone(), file).is_none(), "two flags name a file for {name}; remove one");
    }
    Ok(all)
}

fn named(text: &str) -> Result<Named> {
    let (name, file) = text.split_once('=').context("write it as NAME=FILE")?;
    Ok((label(name)?, file.into()))
}
