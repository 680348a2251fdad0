//! The user's commands. They get their values as arguments, and no shell is involved.

use std::ffi::OsString;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use jsonpath_rust::parser::model::JpQuery;
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use serde_json::Value;
use tokio::process::Command;
use trimtab_core::api::Key;

/// A path to the value of a further argument.
#[derive(Clone)]
pub(super) struct JsonPath(JpQuery);

impl JsonPath {
    /// Reads one as kubectl takes it, such as `{.metadata.labels.example\.com/tier}`, or as in RFC 9535.
    pub fn parse(text: &str) -> Result<Self> {
        let path = text.trim().strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text).trim();
        let (mut standard, mut rest) = ("$".to_owned(), path.trim_start_matches('$'));
        // kubectl allows any name after a dot, and escapes the dots within it.
        while let Some(after) = rest.strip_prefix('.').filter(|after| !after.starts_with(['.', '*', '['])) {
            let ends = after.match_indices(['.', '[']).map(|(at, _)| at).find(|at| !after[..*at].ends_with('\\'));
            let (name, tail) = after.split_at(ends.unwrap_or(after.len()));
            let (brackets, tail) =
                tail.split_at(if tail.starts_with('[') { tail.find("].").map_or(tail.len(), |at| at + 1) } else { 0 });
            ensure!(
                !name.is_empty() && !name.contains(['{', '}', '\'']),
                "write one path, such as {{.spec.clusterIP}}"
            );
            (standard, rest) = (format!("{standard}['{}']{brackets}", name.replace("\\.", ".")), tail);
        }
        parse_json_path(&(standard + rest)).map(Self).map_err(|_| anyhow!("write a path such as {{.spec.clusterIP}}"))
    }

    /// Text as it is, and anything else as JSON. Several matches are joined by spaces, and none gives empty text.
    pub fn value(&self, object: &Value) -> String {
        let found = js_path_process(&self.0, object).unwrap_or_default().into_iter().map(|found| found.val());
        Vec::from_iter(found.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))).join(" ")
    }
}

fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("there is no command")?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    Ok(command)
}

/// Runs a command for an object. The outer error is one that no retry would mend.
pub(super) async fn call(words: &[OsString], key: &Key, further: &[String]) -> Result<Result<()>> {
    let mut command = command(words)?;
    command.args(&key.namespace).arg(&key.name).args(further);
    match command.status().await {
        Ok(status) if status.success() => Ok(Ok(())),
        Ok(status) => Ok(Err(anyhow!("{status}"))),
        Err(error) if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::PermissionDenied) => {
            Err(error).with_context(|| format!("cannot run {}", words[0].display()))
        }
        // A value may be too long for an argument, or hold a zero byte.
        Err(error) => Ok(Err(error.into())),
    }
}

/// The keys that a command prints, one on each line.
pub(super) async fn known_names(words: &[OsString], is_namespaced: bool) -> Result<Vec<Key>> {
    let output =
        command(words)?.stderr(Stdio::inherit()).output().await.context("cannot run the command of --names")?;
    ensure!(output.status.success(), "the command of --names failed ({})", output.status);
    let text = String::from_utf8_lossy(&output.stdout);
    let key = |line: &str| {
        let form = if is_namespaced { "NAMESPACE/NAME" } else { "NAME" };
        ensure!(line.contains('/') == is_namespaced, "the command of --names printed {line:?}; have it print {form}");
        Ok(Key::parse(line))
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(key).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_are_read_as_kubectl_writes_them() {
        let ports = json!([{"name": "a", "port": 1}, {"name": "b", "port": 2}]);
        let object = json!({"labels": {"example.com/a-b": "x y"}, "ports": ports});
        for (path, expected) in [
            (r"{.labels.example\.com/a-b}", "x y"),
            ("{.labels['example.com/a-b']}", "x y"),
            ("{.ports[*].port}", "1 2"),
            (r#"{.ports[?(@.name=="b")].port}"#, "2"),
            ("$.ports[0]", r#"{"name":"a","port":1}"#),
            ("{..port}", "1 2"),
            (".absent", ""),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().value(&object), expected, "{path}");
        }
        assert!(["{.a}{.b}", "{.a[}", "a b"].iter().all(|path| JsonPath::parse(path).is_err()));
    }
}
