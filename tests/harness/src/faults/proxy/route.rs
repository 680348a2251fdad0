//! What a request is about, from its method and URI.

use http::{Method, Uri};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Route {
    pub namespace: String,
    /// Empty for discovery and probes.
    pub resource: String,
    /// The path from the resource on.
    pub rest: String,
    /// A list or a watch.
    pub is_list_or_watch: bool,
    pub is_watch: bool,
    /// It reads or deletes a whole collection.
    pub is_sweep: bool,
}

impl Route {
    pub fn of(method: &Method, uri: &Uri) -> Self {
        let segments: Vec<_> = uri.path().split('/').skip(1).collect();
        let (namespace, rest) = match &segments[..] {
            // A Namespace counts as being in itself.
            ["api", _, "namespaces", namespace] | ["api", _, "namespaces", namespace, "status" | "finalize"] => {
                (*namespace, &segments[2..])
            }
            ["api", _, "namespaces", namespace, rest @ ..] | ["apis", _, _, "namespaces", namespace, rest @ ..]
                if !rest.is_empty() =>
            {
                (*namespace, rest)
            }
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] if !rest.is_empty() => ("", rest),
            _ => return Self::default(),
        };
        Self {
            namespace: namespace.to_owned(),
            resource: rest[0].to_owned(),
            rest: rest.join("/"),
            is_list_or_watch: method == Method::GET && rest.len() == 1,
            is_sweep: (method == Method::GET || method == Method::DELETE) && rest.len() == 1,
            is_watch: uri.query().unwrap_or_default().split('&').any(|pair| pair == "watch=true"),
        }
    }
}
