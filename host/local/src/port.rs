//! Loopback ports that stay free until their server starts.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use anyhow::{Context, Result};

/// Below every system's ephemeral range, so that no outgoing connection takes a port while its server is down.
const CANDIDATES: Range<u16> = 20_000..30_000;

/// A free TCP port on loopback, which no other `Port` on this machine has while this one lives.
#[derive(Debug)]
pub struct Port {
    address: SocketAddr,
    /// The UDP port of the same number is the lock: it leaves the TCP port to the server, and dies with its holder.
    _lock: UdpSocket,
}

impl Port {
    /// Reserves a port.
    pub fn reserve() -> Result<Self> {
        (0..200).find_map(|_| Self::try_reserve(rand::random_range(CANDIDATES))).with_context(|| {
            format!("cannot find a free port on 127.0.0.1 between {} and {}", CANDIDATES.start, CANDIDATES.end)
        })
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        let lock = UdpSocket::bind(address).ok()?;
        TcpListener::bind(address).ok()?;
        Some(Self { address, _lock: lock })
    }

    /// `127.0.0.1` and the port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reserved_port_is_free_for_a_server_but_not_for_another_reservation() {
        let port = Port::reserve().unwrap();
        assert!(Port::try_reserve(port.address().port()).is_none());
        TcpListener::bind(port.address()).unwrap();
    }
}
