//! From bytes to a component: check, look in the cache, compile, map and link.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use anyhow::Context;
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, Semaphore};
use wasmtime::Engine;
use wasmtime::component::Linker;

use crate::cache::CompileCache;
use crate::code::Code;
use crate::compiler::{self, CompileLimits};
use crate::component::{Component, Linked, Pool, off_runtime};
use crate::conformance;
use crate::deadline::Ticker;
use crate::engine::{self, Share};
use crate::guest::{self, Guest};
use crate::load_error::LoadError;
use crate::scheduler;

/// Where compiled code is kept, and what compiles it.
#[derive(Clone, Debug)]
pub struct SandboxOptions {
    /// Searched in order. The first is written; the others, such as an image's precompiled
    /// plugins, are only read. With none, every load compiles.
    pub cache_dirs: Vec<PathBuf>,
    /// The program and arguments of a child that calls [`compiler_main`](crate::compiler_main).
    pub compiler: Vec<OsString>,
}

/// Loads components, which then share one pool of instances. A process needs one.
#[derive(Clone)]
pub struct Sandbox(Arc<SandboxInner>);

struct SandboxInner {
    linker: Linker<Guest>,
    pool: Arc<Pool>,
    cache: CompileCache,
    /// Differs between engines that cannot run each other's code.
    engine_hash: u64,
    compiler: Vec<OsString>,
    compile_limits: CompileLimits,
    compiling: Mutex<()>,
    /// By digest. Plugins that share a component map its code once.
    in_use: parking_lot::Mutex<HashMap<String, Weak<Linked>>>,
}

/// The name of these bytes: `sha256:` and 64 hexadecimal digits.
pub fn digest(wasm: &[u8]) -> String {
    let hex: String = Sha256::digest(wasm).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

impl Sandbox {
    /// A sandbox with the default [`CompileLimits`].
    pub fn new(options: SandboxOptions) -> anyhow::Result<Self> {
        Self::with_compile_limits(options, CompileLimits::default())
    }

    /// A sandbox with these limits on compiling.
    pub fn with_compile_limits(options: SandboxOptions, compile_limits: CompileLimits) -> anyhow::Result<Self> {
        anyhow::ensure!(!options.compiler.is_empty(), "the sandbox was given no program to compile with");
        let engine = engine::pooled().or_else(|error| {
            let error = conformance::brief(&error);
            tracing::warn!(error, "cannot reserve address space for the instance pool, so reconciles will cost more");
            engine::on_demand()
        })?;
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        let ticker = Ticker::start(engine.clone()).context("cannot start the sandbox's timer thread")?;
        Ok(Self(Arc::new(SandboxInner {
            linker: linker(&engine)?,
            pool: Arc::new(Pool {
                slots: Arc::new(Semaphore::new((engine::SLOTS - engine::WEBHOOK_SLOTS) as usize)),
                webhook_slots: Arc::new(Semaphore::new(engine::WEBHOOK_SLOTS as usize)),
                webhook_cores: scheduler::cores(),
                cores: scheduler::cores(),
                ticker,
            }),
            cache: CompileCache::new(&options.cache_dirs, compile_limits.cache_bytes),
            engine_hash: hasher.finish(),
            compiler: options.compiler,
            compile_limits,
            compiling: Mutex::new(()),
            in_use: Default::default(),
        })))
    }

    /// Makes a component ready to be called, without running any of it.
    ///
    /// Compiles run one at a time, and a cached component does not wait for them. Dropping the
    /// future kills its compiler.
    pub async fn load(&self, wasm: &[u8]) -> Result<Component, LoadError> {
        self.load_as(digest(wasm), wasm).await
    }

    /// As [`Self::load`], for bytes whose [`digest`] is known. They are not read if their code is cached.
    pub async fn load_as(&self, digest: String, wasm: &[u8]) -> Result<Component, LoadError> {
        let key = format!("{}-{:016x}", digest.replace(':', "-"), self.0.engine_hash);
        let code = match self.cached(&key).await {
            Some(code) => code,
            None => self.compile(key, wasm).await?,
        };
        let loader = self.0.clone();
        off_runtime(move || {
            let (pre, share) = (conformance::link(&loader.linker, &code.component)?, Share::of(&code.component)?);
            let fresh = Arc::new(Linked { pre, code });
            let mut in_use = loader.in_use.lock();
            in_use.retain(|_, linked| linked.strong_count() > 0);
            let linked = in_use.get(&digest).and_then(Weak::upgrade).unwrap_or(fresh);
            in_use.insert(digest.clone(), Arc::downgrade(&linked));
            Ok(Component::new(digest, linked, share, loader.pool.clone()))
        })
        .await
    }

    async fn cached(&self, key: &str) -> Option<Code> {
        let (loader, key) = (self.0.clone(), key.to_owned());
        off_runtime(move || Code::load(loader.linker.engine(), loader.cache.find(&key)?).ok()).await
    }

    async fn compile(&self, key: String, wasm: &[u8]) -> Result<Code, LoadError> {
        conformance::check_framing(wasm)?;
        let _alone = self.0.compiling.lock().await;
        // The load ahead of this one may have had the same bytes.
        if let Some(code) = self.cached(&key).await {
            return Ok(code);
        }
        let mut fresh = compiler::compile(&self.0.compiler, wasm, &self.0.compile_limits).await?;
        let loader = self.0.clone();
        let mapped = off_runtime(move || {
            let file = loader.cache.store(&key, &mut fresh).unwrap_or(fresh);
            Code::load(loader.linker.engine(), file)
        });
        mapped.await.map_err(|error| {
            let cause = conformance::brief(&error);
            // wasmtime has no error type for code that the pool's limits refuse.
            if ["pooling", "exceeds", "configured maximum"].iter().any(|words| cause.contains(words)) {
                LoadError::TooLarge(cause)
            } else {
                LoadError::Compiler(format!("its code cannot be loaded ({cause}); restart the host if it was upgraded"))
            }
        })
    }
}

/// Everything that a guest may import.
fn linker(engine: &Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    guest::add_to_linker(&mut linker)?;
    crate::wasi::add_to_linker(&mut linker)?;
    Ok(linker)
}
