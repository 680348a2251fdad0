//! An allocator for instances that live for one call.
//!
//! Most calls need little memory, and never need it back. They take it from a static arena, which is quicker than a
//! heap, and spares the host from growing the instance's memory and shrinking it again. Larger calls go on to the heap.

#![allow(unsafe_code, reason = "an allocator hands out raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: Arena<{ 256 << 10 }> = Arena::new();

struct Arena<const BYTES: usize> {
    bytes: UnsafeCell<MaybeUninit<[u8; BYTES]>>,
    used: AtomicUsize,
}

// SAFETY: `used` changes atomically and only grows, so no two blocks overlap.
unsafe impl<const BYTES: usize> Sync for Arena<BYTES> {}

impl<const BYTES: usize> Arena<BYTES> {
    const fn new() -> Self {
        Self { bytes: UnsafeCell::new(MaybeUninit::uninit()), used: AtomicUsize::new(0) }
    }

    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.bytes.get().addr()) < BYTES
    }
}

// SAFETY: a block is either an aligned part of the arena that is handed out once, or the system's.
unsafe impl<const BYTES: usize> GlobalAlloc for Arena<BYTES> {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let base = self.bytes.get().cast::<u8>();
        let start = |used: usize| used + ((base.addr() + used).wrapping_neg() & (layout.align() - 1));
        let end = |used: usize| start(used).checked_add(layout.size()).filter(|end| *end <= BYTES);
        match self.used.fetch_update(Relaxed, Relaxed, end) {
            Ok(used) => base.wrapping_add(start(used)),
            // SAFETY: the caller's layout is passed on.
            Err(_) => unsafe { System.alloc(layout) },
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !self.holds(block) {
            // SAFETY: outside the arena, the block is the system's.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the size, and a new block overlaps no other.
        unsafe {
            if !self.holds(block) {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes_inside_the_arena_and_beyond_it() {
        let arena = Arena::<4096>::new();
        // SAFETY: each block is used within its size, and freed with its layout.
        unsafe {
            let filled = |mark: u8| {
                let layout = Layout::from_size_align(1 + usize::from(mark), 1 << (mark % 7)).unwrap();
                let block = arena.alloc(layout);
                block.write_bytes(mark, layout.size());
                (mark, block, layout)
            };
            let mut blocks: Vec<_> = (0..20).map(filled).collect();
            for round in 0..2 {
                for (mark, block, layout) in blocks.iter_mut().step_by(3) {
                    *block = arena.realloc(*block, *layout, layout.size() * 2);
                    block.add(layout.size()).write_bytes(*mark, layout.size());
                    *layout = Layout::from_size_align(layout.size() * 2, layout.align()).unwrap();
                }
                blocks.extend((20 + round * 90..110 + round * 90).map(filled));
            }
            let inside = blocks.iter().filter(|(_, block, _)| arena.holds(*block)).count();
            assert!(inside > 20 && inside < blocks.len(), "{inside}");
            for (mark, block, layout) in blocks {
                assert_eq!(block.addr() % layout.align(), 0);
                assert!(std::slice::from_raw_parts(block, layout.size()).iter().all(|byte| *byte == mark));
                arena.dealloc(block, layout);
            }
        }
    }
}
