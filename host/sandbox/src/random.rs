//! A call's randomness: the ChaCha20 key stream of its seed.
//!
//! Recordings hold only the seed, so the algorithm and the stream numbers never change.

use chacha20::ChaCha20Rng;
use rand::{Rng, SeedableRng};

/// Each interface has a stream of its own, so that what a language's runtime draws, or leaks,
/// has no bearing on the plugin's secrets.
#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Snapshot = 0,
    WasiSecure = 1,
    WasiInsecure = 2,
    WasiInsecureSeed = 3,
}

pub(crate) struct Randomness {
    seed: [u8; 32],
    streams: [Option<Box<ChaCha20Rng>>; 4],
}

impl Randomness {
    pub(crate) fn new(seed: [u8; 32]) -> Self {
        Self { seed, streams: Default::default() }
    }

    pub(crate) fn bytes(&mut self, stream: Stream, length: u64, limit: u64) -> wasmtime::Result<Vec<u8>> {
        if length > limit {
            wasmtime::bail!("it asked for {length} random bytes at once, over the limit of {limit}");
        }
        let mut bytes = vec![0; usize::try_from(length)?];
        self.generator(stream).fill_bytes(&mut bytes);
        Ok(bytes)
    }

    pub(crate) fn number(&mut self, stream: Stream) -> u64 {
        self.generator(stream).next_u64()
    }

    fn generator(&mut self, stream: Stream) -> &mut ChaCha20Rng {
        self.streams[stream as usize].get_or_insert_with(|| {
            let mut generator = ChaCha20Rng::from_seed(self.seed);
            generator.set_stream(stream as u64);
            Box::new(generator)
        })
    }
}
