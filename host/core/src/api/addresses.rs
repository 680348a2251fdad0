//! Which addresses a host name may resolve to.

use std::net::IpAddr;
use std::sync::LazyLock;

use ipnet::IpNet;

/// What IANA's registries of special-purpose addresses do not call global, and Azure's address for its own services.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";

/// Whether the address is in one of these ranges or, if there is none, is public.
pub fn is_allowed_address(address: IpAddr, ranges: &[IpNet]) -> bool {
    static SPECIAL: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.split_whitespace().filter_map(|range| range.parse().ok()).collect());
    let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address.to_canonical()));
    if ranges.is_empty() { !is_in(&SPECIAL) } else { is_in(ranges) }
}
