//! Which proxy, if any, stands before an API server.

use anyhow::{Result, anyhow};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

/// Never reached through a proxy of the environment.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

/// The kubeconfig's `proxy-url`, else the environment's proxy unless `NO_PROXY` exempts the server.
pub(super) fn choose_proxy(
    server: &Uri,
    named: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>> {
    let variable = |name: &str| {
        [name, &name.to_lowercase()].into_iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let (name, usual_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    let exempt = variable("NO_PROXY").unwrap_or_default();
    let exempt: Vec<_> = exempt.split(',').map(|entry| without_port_or_star(entry.trim(), &port)).collect();
    // Only its verdict is used, since it would take the login out of the proxy's URL.
    let matcher = Matcher::builder().all("http://proxy").no(format!("{LOOPBACK},{}", exempt.join(","))).build();
    let (name, proxy) = match (named, variable(name)) {
        (Some(proxy), _) => ("its proxy-url", proxy.to_owned()),
        (None, Some(proxy)) if matcher.intercept(server).is_some() => (name, proxy),
        _ => return Ok(None),
    };
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    proxy.parse().map(Some).map_err(|_| anyhow!("{name} is not a URL such as http://proxy.example.com:3128"))
}

/// Go's forms of an entry, in those that the matcher knows.
fn without_port_or_star<'a>(entry: &'a str, port: &str) -> &'a str {
    if entry == "*" {
        return "*,0.0.0.0/0,::/0";
    }
    entry.strip_suffix(port).unwrap_or(entry).trim_start_matches(['*', '[']).trim_end_matches(']')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, named: Option<&str>, exempt: &str) -> Option<String> {
        let variable = |name: &str| match name {
            "HTTPS_PROXY" => Some(String::new()),
            "https_proxy" => Some("me:hush@proxy.test:3128".to_owned()),
            "NO_PROXY" => Some(exempt.to_owned()),
            _ => None,
        };
        choose_proxy(&server.parse().unwrap(), named, variable).unwrap().map(|proxy| proxy.to_string())
    }

    #[test]
    fn loopback_and_what_no_proxy_lists_are_reached_directly() {
        for (host, exempt) in [
            ("127.0.0.1", ""),
            ("127.8.0.1", "other.test,"),
            ("localhost", ""),
            ("[::1]", ""),
            ("api.shop.test", ",, shop.test ,"),
            ("api.shop.test", ".shop.test"),
            ("api.shop.test", "*.shop.test"),
            ("api.shop.test", "API.shop.test:6443"),
            ("10.1.2.3", "10.0.0.0/8"),
            ("10.1.2.3", "10.1.2.3:6443"),
            ("[fd00::1]", "[fd00::1]:6443"),
            ("10.1.2.3", "*"),
        ] {
            assert_eq!(chosen(&format!("https://{host}:6443"), None, exempt), None, "{host} with {exempt}");
        }
    }

    #[test]
    fn other_servers_get_the_proxy_with_its_login() {
        for exempt in ["", ",", "hop.test", "api.shop.test:443", "10.0.0.0/8"] {
            let proxy = chosen("https://api.shop.test:6443", None, exempt);
            assert_eq!(proxy.as_deref(), Some("http://me:hush@proxy.test:3128/"), "{exempt}");
        }
        assert_eq!(chosen("http://api.shop.test", None, ""), None);
        let named = chosen("https://127.0.0.1:6443", Some("http://own.test:1"), "*");
        assert_eq!(named.as_deref(), Some("http://own.test:1/"));
    }
}
