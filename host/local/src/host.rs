//! `trimtab run` as a child process.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::port::Port;
use crate::process::Process;

/// A running host, with its HTTP routes on a loopback port of its own or at a `--listen` address.
/// It holds no election unless a flag is about that.
#[derive(Debug)]
pub struct Host {
    /// Its process.
    pub process: Process,
    address: SocketAddr,
    _port: Port,
}

impl Host {
    /// Starts the `trimtab` binary at `program` with further `flags`, logging to a file or else to stderr.
    pub fn spawn(program: &Path, kubeconfig: &Path, flags: &[&str], log: Option<&Path>) -> Result<Self> {
        let port = Port::reserve()?;
        let chosen = flags.iter().find_map(|flag| flag.strip_prefix("--listen=")?.parse::<SocketAddr>().ok());
        ensure!(chosen.is_none_or(|address| address.port() != 0), "--listen needs a port other than 0");
        let mut command = Command::new(program);
        command
            .arg("run")
            .arg(format!("--kubeconfig={}", kubeconfig.display()))
            .args(chosen.is_none().then(|| format!("--listen={}", port.address())))
            .args(Some("--leader-elect=false").filter(|_| !flags.iter().any(|flag| flag.starts_with("--leader-elect"))))
            .args(flags);
        let mut address = chosen.unwrap_or(port.address());
        if address.ip().is_unspecified() {
            address.set_ip(port.address().ip());
        }
        Ok(Self { process: Process::spawn(&mut command, log)?, address, _port: port })
    }

    /// Waits until all its plugins have synced.
    pub async fn wait_until_ready(&mut self) -> Result<()> {
        let address = self.address();
        self.process.wait_until_ready(|| async move { matches!(get(address, "/readyz").await, Ok((200, _))) }).await
    }

    /// Where it serves its HTTP routes.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The status code and body of one of its HTTP routes.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        get(self.address(), path).await
    }
}

async fn get(address: SocketAddr, path: &str) -> Result<(u16, String)> {
    // In HTTP/1.0 the body is whatever precedes the close.
    let mut connection = TcpStream::connect(address).await?;
    connection.write_all(format!("GET {path} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await?;
    let mut reply = String::new();
    connection.read_to_string(&mut reply).await?;
    let (head, body) = reply.split_once("\r\n\r\n").context("the reply is not HTTP")?;
    Ok((head.split(' ').nth(1).unwrap_or_default().parse()?, body.to_owned()))
}
