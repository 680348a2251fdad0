//! A proxy for plain HTTP that delivers every request, and loses some of the replies.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::eventually;
use crate::server::free_port;

/// It loses the reply to every second write and to every seventh read, starting with the first of each.
pub struct LossyProxy {
    /// Where it listens.
    pub address: SocketAddr,
    counts: Arc<Counts>,
    _tasks: JoinSet<()>,
}

#[derive(Default)]
struct Counts {
    reads: AtomicUsize,
    writes: AtomicUsize,
}

impl Counts {
    /// Whether the reply is to be lost, if a request starts with this text.
    fn loses(&self, text: &str) -> Option<bool> {
        let (count, period) = match text.split(' ').next()? {
            "GET" | "HEAD" => (&self.reads, 7),
            // EC2 takes reads as a POST too.
            "POST" if text.contains("Action=Describe") => (&self.reads, 7),
            "POST" | "PUT" | "PATCH" | "DELETE" => (&self.writes, 2),
            _ => return None,
        };
        Some(count.fetch_add(1, Ordering::SeqCst).is_multiple_of(period))
    }
}

impl LossyProxy {
    /// Starts one before this server.
    pub async fn start(server: SocketAddr) -> Self {
        let (address, counts, mut tasks) = (free_port().address(), Arc::<Counts>::default(), JoinSet::new());
        let (socket, shared) = (TcpListener::bind(address).await.expect("the port is free"), counts.clone());
        tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = socket.accept().await {
                connections.spawn(forward(client, server, shared.clone()));
            }
        });
        Self { address, counts, _tasks: tasks }
    }

    /// How many writes it has delivered.
    pub fn writes(&self) -> usize {
        self.counts.writes.load(Ordering::SeqCst)
    }

    /// Waits until it has delivered more writes than these.
    pub async fn wait_for_write_after(&self, writes: usize) {
        eventually("the provider gets a write", async || {
            ensure!(self.writes() > writes, "it has not");
            Ok(())
        })
        .await;
    }
}

async fn forward(mut client: TcpStream, server: SocketAddr, counts: Arc<Counts>) -> Result<()> {
    let mut server = TcpStream::connect(server).await?;
    let (mut request, mut reply, mut is_lost) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let bytes = &request[..read?];
                ensure!(!bytes.is_empty(), "the client has left");
                is_lost = counts.loses(&String::from_utf8_lossy(bytes)).unwrap_or(is_lost);
                server.write_all(bytes).await?;
            }
            read = server.read(&mut reply) => {
                let bytes = &reply[..read?];
                ensure!(!bytes.is_empty() && !is_lost, "the connection ends");
                client.write_all(bytes).await?;
            }
        }
    }
}
