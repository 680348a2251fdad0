//! The five conditions that say why a Namespace is still there. Their wording is upstream's, which people search for.

use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;

use crate::content::Content;

/// More would not help a reader.
const MOST_NAMED: usize = 50;

pub fn of(content: &Content) -> [Condition; 5] {
    let (mut failures, mut remaining, mut finalizers) = (Vec::new(), Vec::new(), BTreeMap::<&str, usize>::new());
    for kind in content.due() {
        let left = kind.page().filter(|page| !page.items.is_empty());
        let not_deleted = kind.deleted.as_ref().and_then(|result| result.as_ref().err()).filter(|_| left.is_some());
        failures.extend(kind.listed.as_ref().and_then(|result| result.as_ref().err()).or(not_deleted).cloned());
        let Some(page) = left else { continue };
        let (resource, more) = (&kind.resource, if page.token.is_some() { "at least " } else { "" });
        remaining.push(format!(
            "{}.{} has {more}{} resource instances",
            resource.resource,
            resource.group,
            page.items.len()
        ));
        for finalizer in page.items.iter().flat_map(|object| &object.metadata.finalizers) {
            *finalizers.entry(finalizer).or_default() += 1;
        }
    }
    let finalizers = finalizers.iter().map(|(name, count)| format!("{name} in {count} resource instances")).collect();
    let failed = format!("Failed to delete all resource types, {} remaining: ", failures.len());
    let (undiscovered, causes) = match &content.discovery {
        Some(Err(cause)) => ("Discovery failed: ".to_owned(), vec![cause.clone()]),
        _ => (
            format!(
                "Discovery failed for some groups, {} failing: unable to retrieve the complete list of server APIs: ",
                content.stale.len()
            ),
            content.stale.iter().map(|stale| format!("{stale}: stale GroupVersion discovery: {stale}")).collect(),
        ),
    };
    [
        condition(
            "NamespaceDeletionDiscoveryFailure",
            ["DiscoveryFailed", &undiscovered],
            causes,
            ["ResourcesDiscovered", "All resources successfully discovered"],
        ),
        // The host leaves out what it cannot parse.
        Condition::new(
            "NamespaceDeletionGroupVersionParsingFailure",
            false,
            "ParsedGroupVersions",
            "All legacy kube types successfully parsed",
        ),
        condition(
            "NamespaceDeletionContentFailure",
            ["ContentDeletionFailed", &failed],
            failures,
            ["ContentDeleted", "All content successfully deleted, may be waiting on finalization"],
        ),
        condition(
            "NamespaceContentRemaining",
            ["SomeResourcesRemain", "Some resources are remaining: "],
            remaining,
            ["ContentRemoved", "All content successfully removed"],
        ),
        condition(
            "NamespaceFinalizersRemaining",
            ["SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: "],
            finalizers,
            ["ContentHasNoFinalizers", "All content-preserving finalizers finished"],
        ),
    ]
}

/// True if there are any findings. Each pair is a reason and a message.
fn condition(name: &str, if_true: [&str; 2], mut findings: Vec<String>, if_false: [&str; 2]) -> Condition {
    if findings.is_empty() {
        return Condition::new(name, false, if_false[0], if_false[1]);
    }
    findings.sort();
    findings.truncate(MOST_NAMED);
    Condition::new(name, true, if_true[0], &format!("{}{}", if_true[1], findings.join(", ")))
}
