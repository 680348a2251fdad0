//! Finds import cycles between files, and between folders.
//!
//! Each module is looked at by itself: its own file is one node, and each child with all its descendants is another.
//! A cycle of files anywhere in the crate shows in the innermost module that holds all of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::imports::Import;
use crate::modules::{Crate, ModuleId};

/// The imports between a module's nodes, each with an example.
type Graph<'a> = BTreeMap<(ModuleId, ModuleId), &'a str>;

/// A message for each module whose parts import each other in a cycle.
pub fn find(tree: &Crate, imports: &[Import]) -> Vec<String> {
    let mut graphs: BTreeMap<ModuleId, Graph> = BTreeMap::new();
    for import in imports {
        let (from, to) = (tree.lineage(import.from), tree.lineage(import.to));
        let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
        let parent = from[shared - 1];
        let node = |lineage: &[ModuleId]| lineage.get(shared).copied().unwrap_or(parent);
        graphs.entry(parent).or_default().entry((node(&from), node(&to))).or_insert(&import.example);
    }
    let describe = |(parent, graph): (&ModuleId, &Graph)| {
        let name = |node: ModuleId| if node == *parent { "self" } else { &tree.modules[node].name };
        let in_cycle = graph.iter().filter(|((from, to), _)| reaches(graph, *to, *from));
        let lines: Vec<_> =
            in_cycle.map(|((from, to), example)| format!("  {} -> {}: {example}", name(*from), name(*to))).collect();
        let file = tree.modules[*parent].file.display();
        (!lines.is_empty()).then(|| {
            format!(
                "import cycle under {file}; move what both sides need into a module below them:\n{}",
                lines.join("\n")
            )
        })
    };
    graphs.iter().filter_map(describe).collect()
}

fn reaches(graph: &Graph, start: ModuleId, goal: ModuleId) -> bool {
    let (mut seen, mut unvisited) = (BTreeSet::from([start]), vec![start]);
    while let Some(node) = unvisited.pop() {
        unvisited.extend(graph.keys().filter(|(from, to)| *from == node && seen.insert(*to)).map(|(_, to)| *to));
    }
    seen.contains(&goal)
}
