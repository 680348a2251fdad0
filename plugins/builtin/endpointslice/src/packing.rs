//! Fitting endpoints into slices. Every proxy receives each slice that is written, so the aim is
//! to write few, and an endpoint never moves just to make them fuller.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use trimtab_plugin_common::service::{HEADLESS_LABEL, Port};
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::members::Group;
use crate::slice::{Endpoint, Slice};

/// A slice as it should be.
#[derive(Default)]
pub struct Draft<'a> {
    /// Of the slice that it is; none for a new one.
    pub held: Option<Meta>,
    pub ports: Vec<Port<'a>>,
    pub endpoints: Vec<Endpoint<'a>>,
    /// Whether it has to be written.
    pub changed: bool,
}

/// The slices of one address family.
#[derive(Default)]
pub struct Packed<'a> {
    pub drafts: Vec<Draft<'a>>,
    /// Slices that are no longer needed.
    pub spare: Vec<Meta>,
}

pub fn pack<'a>(
    wanted: BTreeMap<Vec<Port<'a>>, Group<'a>>,
    mut held: Vec<Slice<'a>>,
    labels: &Labels,
    size: usize,
    turns: &Turns,
) -> Packed<'a> {
    let mut packed = Packed::default();
    if wanted.is_empty() {
        // A placeholder tells consumers that the Service has been looked at.
        let fits = |slice: &Slice| slice.ports.is_empty() && slice.endpoints.is_empty() && slice.labels() == labels;
        let held = held.iter().position(fits).map(|at| held.remove(at).metadata);
        packed.drafts.push(Draft { changed: held.is_none(), held, ..Draft::default() });
    }
    for (ports, mut group) in wanted {
        let mut drafts = Vec::new();
        for slice in held.extract_if(.., |slice| slice.ports == ports) {
            let was_empty = slice.endpoints.is_empty();
            let draft = refresh(slice, &mut group, labels);
            if draft.endpoints.is_empty() && !was_empty {
                packed.spare.extend(draft.held);
            } else {
                drafts.push(draft);
            }
        }
        place(group, &mut drafts, &ports, size, turns);
        packed.drafts.extend(drafts);
    }
    packed.spare.extend(held.into_iter().map(|slice| slice.metadata));

    // One update does the work of a create and a delete.
    for draft in packed.drafts.iter_mut().filter(|draft| draft.held.is_none()) {
        let usable = packed.spare.iter().rposition(|spare| !turns.is_denied(&spare.name));
        draft.held = usable.map(|at| packed.spare.remove(at));
    }
    packed
}

/// Brings a slice's endpoints up to date, and takes them out of `unplaced`.
fn refresh<'a>(slice: Slice<'a>, unplaced: &mut Group<'a>, labels: &Labels) -> Draft<'a> {
    let examined = |(key, _): &(&String, &String)| *key != HEADLESS_LABEL;
    let mut changed = !slice.labels().iter().filter(examined).eq(labels.iter().filter(examined));
    let mut endpoints = Vec::with_capacity(slice.endpoints.len());
    for held in slice.endpoints {
        let wanted = unplaced.remove(&*held.target_ref.name);
        let wanted = wanted.map(|wanted| Endpoint { hints: held.hints.clone(), ..wanted });
        changed |= wanted.as_ref() != Some(&held);
        endpoints.extend(wanted);
    }
    Draft { held: Some(slice.metadata), ports: slice.ports, endpoints, changed }
}

/// New endpoints go to slices that are written anyway, then to one that takes all the rest, else to new ones.
/// A slice that may not be updated gets none.
fn place<'a>(unplaced: Group<'a>, drafts: &mut Vec<Draft<'a>>, ports: &[Port<'a>], size: usize, turns: &Turns) {
    let mut unplaced = unplaced.into_values();
    let is_denied = |draft: &Draft| draft.held.as_ref().is_some_and(|held| turns.is_denied(&held.name));
    let room = |draft: &Draft| if is_denied(draft) { 0 } else { size.saturating_sub(draft.endpoints.len()) };
    drafts.sort_by_key(|draft| Reverse(draft.endpoints.len()));
    for draft in drafts.iter_mut().filter(|draft| draft.changed) {
        draft.endpoints.extend(unplaced.by_ref().take(room(draft)));
    }
    while let left @ 1.. = unplaced.len() {
        let endpoints = unplaced.by_ref().take(size);
        match drafts.iter_mut().find(|draft| left <= room(draft)) {
            Some(tightest) => {
                tightest.endpoints.extend(endpoints);
                tightest.changed = true;
            }
            None => {
                drafts.push(Draft { held: None, ports: ports.to_vec(), endpoints: endpoints.collect(), changed: true })
            }
        }
    }
}
