//! The latest plans that wrote, with their inputs, for `trimtab history` and `trimtab explain`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use trimtab_core::api::{Inputs, Key};
use trimtab_core::execute::WriteRecord;
use trimtab_core::reconcile::{LazyRecording, ResolvedPlugin, Snapshot};

/// A plan that changed something, or may have.
pub struct PastPlan {
    /// It counts up from 1 for as long as the host runs.
    pub id: u64,
    /// The manifest, grant and limits that it was made under.
    pub plugin: Arc<ResolvedPlugin>,
    /// The member cluster that the plugin ran in, if any.
    pub cluster: Option<Arc<str>>,
    /// The component that made it.
    pub digest: Arc<str>,
    /// The controller that made it.
    pub controller: String,
    /// The key that it was made for.
    pub key: Key,
    /// When, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// Its writes.
    pub writes: Vec<WriteRecord>,
    /// Absent if they were too large to keep.
    pub inputs: Option<LazyRecording>,
    size: usize,
}

/// The plans of all plugins, within a number of bytes.
pub struct PlanHistory {
    /// Plans that deleted have room of their own, so that routine writes do not push them out.
    deleting: Mutex<Plans>,
    others: Mutex<Plans>,
    last_id: AtomicU64,
    bytes: usize,
}

/// Each plugin's plans, oldest first, and their size.
#[derive(Default)]
struct Plans(BTreeMap<Arc<str>, (VecDeque<Arc<PastPlan>>, usize)>);

impl PlanHistory {
    /// An empty history that may take this much room.
    pub fn new(bytes: usize) -> Self {
        Self { deleting: Mutex::default(), others: Mutex::default(), last_id: 0.into(), bytes }
    }

    /// Keeps the plan if it changed something.
    pub(crate) fn add(
        &self,
        snapshot: &Snapshot,
        cluster: &Option<Arc<str>>,
        digest: &Arc<str>,
        writes: Vec<WriteRecord>,
    ) {
        let mut effective = writes.iter().filter(|write| write.state.may_have_changed()).peekable();
        if self.bytes == 0 || effective.peek().is_none() {
            return;
        }
        let (plans, room) = match effective.any(WriteRecord::is_deletion) {
            true => (&self.deleting, self.bytes - self.bytes / 4),
            false => (&self.others, self.bytes / 4),
        };
        let own = size_of::<PastPlan>() + writes.iter().map(WriteRecord::size).sum::<usize>();
        let inputs = Some(LazyRecording::of(snapshot)).filter(|inputs| own + inputs.size() <= room);
        let plan = PastPlan {
            id: self.last_id.fetch_add(1, Ordering::Relaxed) + 1,
            plugin: snapshot.plugin.clone(),
            cluster: cluster.clone(),
            digest: digest.clone(),
            controller: snapshot.controller().to_owned(),
            key: snapshot.key().clone(),
            at_ms: snapshot.now_ms(),
            size: own + inputs.as_ref().map_or(0, LazyRecording::size),
            writes,
            inputs,
        };
        if plan.size <= room {
            plans.lock().add(plan, room);
        }
    }

    /// All that are kept, oldest first.
    pub fn plans(&self) -> Vec<Arc<PastPlan>> {
        let mut all = Vec::new();
        for plans in [&self.deleting, &self.others] {
            all.extend(plans.lock().0.values().flat_map(|(plans, _)| plans).cloned());
        }
        all.sort_by_key(|plan: &Arc<PastPlan>| plan.id);
        all
    }
}

impl Plans {
    /// The plugin that takes the most room gives way, so that a busy one cannot push out a quiet one.
    fn add(&mut self, plan: PastPlan, room: usize) {
        while self.0.values().map(|(_, size)| size).sum::<usize>() + plan.size > room
            && let Some((plans, size)) = self.0.values_mut().max_by_key(|(_, size)| *size)
            && let Some(oldest) = plans.pop_front()
        {
            *size -= oldest.size;
        }
        self.0.retain(|_, (plans, _)| !plans.is_empty());
        let (plans, size) = self.0.entry(plan.plugin.name.clone()).or_default();
        *size += plan.size;
        plans.push_back(plan.into());
    }
}
