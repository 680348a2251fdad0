//! The system's allocator, but for blocks that need more than its usual alignment, as each of tokio's tasks does.
//!
//! For those, glibc takes a larger chunk and trims it. Once freed, that is too small for the next block of the same size,
//! so the heap fills with holes (glibc's bug 14581). Here the chunk stays whole.

use std::alloc::{GlobalAlloc, Layout, System};

/// What `malloc` gives by itself.
const USUAL: usize = 16;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

/// The chunk for a block that needs more than the usual alignment.
fn padded(layout: Layout) -> Option<Layout> {
    (layout.align() > USUAL).then(|| Layout::from_size_align(layout.size() + layout.align(), USUAL).ok()).flatten()
}

// SAFETY: a padded block begins `USUAL` to `align` bytes into a chunk that is `align` bytes longer than it, so the block and
// the word before it lie inside. The layout alone decides whether a block is padded, so each function treats it alike.
#[allow(unsafe_code, reason = "an allocator has no other interface")]
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = padded(layout) else { return unsafe { System.alloc(layout) } };
        let chunk = unsafe { System.alloc(whole) };
        if chunk.is_null() {
            return chunk;
        }
        let block = unsafe { chunk.add(layout.align() - chunk.addr() % layout.align()) };
        unsafe { block.cast::<*mut u8>().sub(1).write(chunk) };
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match padded(layout) {
            Some(whole) => unsafe { System.dealloc(block.cast::<*mut u8>().sub(1).read(), whole) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= USUAL {
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if layout.align() <= USUAL {
            return unsafe { System.realloc(block, layout, size) };
        }
        let moved = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !moved.is_null() {
            unsafe { moved.copy_from_nonoverlapping(block, size.min(layout.size())) };
            unsafe { self.dealloc(block, layout) };
        }
        moved
    }
}

#[cfg(test)]
#[allow(unsafe_code, reason = "an allocator has no other interface")]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_aligned_and_zeroed_and_keeps_its_bytes_as_it_grows_and_shrinks() {
        for (align, size) in (0..13).flat_map(|power| [1, 24, 2688, 200_000].map(|size| (1 << power, size))) {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            let holds = |block: *mut u8, byte| {
                block.addr().is_multiple_of(align)
                    && unsafe { std::slice::from_raw_parts(block, size) }.iter().all(|it| *it == byte)
            };
            // The second round gets memory that the first has written to.
            for _ in 0..2 {
                let block = unsafe { Allocator.alloc_zeroed(layout(size)) };
                assert!(holds(block, 0), "{size} at {align}");
                unsafe { block.write_bytes(7, size) };
                let grown = unsafe { Allocator.realloc(block, layout(size), 3 * size) };
                assert!(holds(grown, 7), "{size} at {align}");
                let shrunk = unsafe { Allocator.realloc(grown, layout(3 * size), size) };
                assert!(holds(shrunk, 7), "{size} at {align}");
                unsafe { Allocator.dealloc(shrunk, layout(size)) };
            }
        }
    }
}
