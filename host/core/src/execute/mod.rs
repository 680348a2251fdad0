//! Carries out a validated plan, as requests that go out and replies that come in. Start at [`Execution`].

mod answers;
mod apply_cache;
mod events;
mod execution;
mod expectation;
mod field_managers;
mod generate_name;
mod http;
mod idempotency;
mod key_state;
mod order;
mod preconditions;
mod report;
mod sync;
mod unanswered;
mod write_record;

pub use self::answers::{Page, confirm_terminating};
pub use self::events::{Correlator, EventSeries};
pub use self::execution::Execution;
pub use self::expectation::{Expectation, RELIST_AFTER, SatisfiedBy};
pub use self::field_managers::takeover_patch;
pub use self::http::{ApiError, PlannedRequest, Reply};
pub use self::key_state::KeyState;
pub(crate) use self::report::Own;
pub use self::report::{Failure, Report};
pub use self::sync::{CacheSync, SyncList};
pub(crate) use self::unanswered::identity;
pub use self::write_record::{WriteRecord, WriteState};
