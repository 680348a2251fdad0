//! Keeps the kernel and glibc's allocator from holding memory that the host does not use.

use std::time::Duration;

const TRIM_EVERY: Duration = Duration::from_secs(10);
/// The first pause is for loading the plugins, which precedes the peak of the first lists. The second is for those lists.
const RELEASE_CODE_AFTER: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(9)];

/// Left alone, glibc makes eight arenas for each core of the node, and after the first large block is freed, keeps such
/// blocks in them. Each arena then grows to hold the largest component that any of its threads has read.
#[allow(unsafe_code, reason = "glibc has no other interface for this")]
pub fn keep_small() {
    // Where the kernel always gives huge pages, as Debian's does, each touched stack or instance would take 2 MiB.
    // SAFETY: it takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1_u64, 0_u64, 0_u64, 0_u64) };
    #[cfg(target_env = "gnu")]
    for (setting, value) in [(libc::M_ARENA_MAX, 2), (libc::M_MMAP_THRESHOLD, 128 << 10)] {
        // SAFETY: it takes two numbers, and the only thread is this one.
        unsafe { libc::mallopt(setting, value) };
    }
}

/// Gives free pages back for as long as the host runs. By itself, glibc keeps all that lie below a block in use.
#[allow(unsafe_code, reason = "glibc has no other interface for this")]
pub async fn trim_regularly() {
    for pause in RELEASE_CODE_AFTER {
        tokio::time::sleep(pause).await;
        release_startup_code();
    }
    loop {
        #[cfg(target_env = "gnu")]
        // SAFETY: it takes a number, and locks what it works on.
        unsafe {
            libc::malloc_trim(0)
        };
        tokio::time::sleep(TRIM_EVERY).await;
    }
}

/// Leaves the program's own pages to the page cache, since much of it runs only once. The rest is mapped again.
#[allow(unsafe_code, reason = "only the linker knows where the program lies")]
fn release_startup_code() {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    // SAFETY: nothing between these is writable, so the program's file has the same bytes.
    unsafe { libc::madvise(start.cast_mut().cast(), end.addr() - start.addr(), libc::MADV_DONTNEED) };
}
