//! Compiled components on disk. They are machine code, so only a private folder is trusted.

use std::fs::{self, File, Metadata, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use saltern_model::{Problem, Result};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::{Plugin, Settings};

/// The CRC-32 of any bytes that end in their own little-endian CRC-32.
const INTACT: u32 = 0x2144_DF1C;
/// An entry's time says when it was last used, to about this much.
const FRESH_FOR: Duration = Duration::from_secs(24 * 3600);
/// For another run's compiler, which may have been suspended.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub fn component(engine: &Engine, plugin: &Plugin, settings: &Settings) -> Result<Component> {
    let folder = settings.cache.as_deref().filter(|folder| is_usable(folder));
    let mut hasher = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut hasher);
    let path = folder.map(|it| it.join(format!("{}-{:016x}", plugin.digest(), hasher.finish())));
    let cached = || path.as_ref().and_then(|path| load(engine, path));
    let mut turn = None;
    if let Some(component) = cached().or_else(|| {
        turn = path.as_deref().and_then(Turn::take);
        cached()
    }) {
        return Ok(component);
    }
    let name = &plugin.manifest().name;
    tracing::info!("compiling the plugin `{name}`");
    let failed = |error| Problem::new(format!("plugin `{name}` does not compile: {error:#}"));
    let code = compile(engine, plugin).map_err(failed)?;
    if let (Some(folder), Some(path)) = (folder, &path) {
        match save(&code, folder, path) {
            Ok(()) => trim(folder, settings.limits.cache_size.0),
            Err(error) => tracing::info!("cannot cache the plugin `{name}`: {error}"),
        }
    }
    #[allow(unsafe_code)]
    // SAFETY: wasmtime has written these bytes just now.
    cached().map_or_else(|| unsafe { Component::deserialize(engine, &code) }.map_err(failed), Ok)
}

/// With an engine and threads that end with it, since each holds on to the memory that it has used.
fn compile(engine: &Engine, plugin: &Plugin) -> wasmtime::Result<Vec<u8>> {
    let compile = || Engine::new(engine.config())?.precompile_component(plugin.component());
    let pool =
        engine.get_parallel_compilation().then(|| rayon::ThreadPoolBuilder::new().build().ok());
    pool.flatten().map_or_else(compile, |it| it.install(compile))
}

/// The right to compile one entry, so that runs which start together do not all compile it.
struct Turn {
    path: PathBuf,
    _lock: File,
}

impl Turn {
    /// `None` if that cannot be had in time, which costs no more than compiling twice.
    fn take(entry: &Path) -> Option<Self> {
        let path = entry.with_file_name(format!(".{}", entry.file_name()?.display()));
        let (lock, start) = (File::create(&path).ok()?, Instant::now());
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
            if start.elapsed() > LONGEST_WAIT {
                return None;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Self { path, _lock: lock })
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn is_private(found: &Metadata) -> bool {
    found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o022 == 0
}

/// Makes the folder if that leaves nothing of ours in another user's tree, and checks that nobody
/// else can write to it or to the folder that holds it.
fn is_usable(folder: &Path) -> bool {
    let nearest = folder.ancestors().find_map(|above| above.metadata().ok());
    let me = rustix::process::geteuid().as_raw();
    if nearest.is_some_and(|found| found.uid() == me || found.uid() == 0) {
        let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    }
    let mut both = folder.ancestors().take(2).filter_map(|it| Some((it, it.metadata().ok()?)));
    let is_guarded = |found: &Metadata| found.uid() == 0 && found.mode() & 0o1000 != 0;
    match both.find(|(path, found)| !(is_private(found) || *path != folder && is_guarded(found))) {
        Some((path, _)) => {
            tracing::warn!("not using the cache, since others can write to `{}`", path.display());
            false
        }
        None => folder.is_dir(),
    }
}

/// The nanoseconds of the time of an entry whose checksum has held since this machine started. Any
/// write changes those, and a power cut changes this. Reading it all would slow each start by a sixth.
fn stamp() -> Option<u32> {
    let boot = fs::read("/proc/sys/kernel/random/boot_id").ok()?;
    Some(crc32fast::hash(&boot) % 999_999_999 + 1)
}

fn is_intact(file: &mut File) -> io::Result<bool> {
    let (mut sum, mut buffer) = (crc32fast::Hasher::new(), vec![0; 64 << 10]);
    while let length @ 1.. = file.read(&mut buffer)? {
        sum.update(&buffer[..length]);
    }
    Ok(sum.finalize() == INTACT)
}

fn load(engine: &Engine, path: &Path) -> Option<Component> {
    let mut file = File::open(path).ok()?;
    let found = file.metadata().ok().filter(|found| found.is_file() && is_private(found))?;
    let (time, stamp) = (found.modified().ok()?, stamp());
    let is_fresh = time.elapsed().is_ok_and(|age| age < FRESH_FOR);
    if !is_fresh || stamp.map(i64::from) != Some(found.mtime_nsec()) {
        is_intact(&mut file).ok().filter(|it| *it)?;
        let second =
            SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().saturating_sub(1);
        let _ =
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::new(second, stamp.unwrap_or(0)));
    }
    // By its descriptor, so that what is mapped is the very file that was checked.
    let checked = crate::files::descriptor_path(&file);
    let path = if checked.exists() { &checked } else { path };
    #[allow(unsafe_code)]
    // SAFETY: this is machine code, so it must be what wasmtime wrote. Only this user can write
    // the file and its folder, its checksum holds, and entries are replaced by rename alone.
    unsafe { Component::deserialize_file(engine, path) }.ok()
}

fn save(bytes: &[u8], folder: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.write_all(&crc32fast::hash(bytes).to_le_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Removes the entries that were used longest ago until the rest fit. The newest always stays.
fn trim(folder: &Path, limit: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> =
        entries.filter_map(|it| Some((it.metadata().ok()?, it.path()))).collect();
    entries.sort_by_key(|(found, _)| std::cmp::Reverse(found.modified().ok()));
    let mut size = 0;
    for (newer, (found, path)) in entries.iter().enumerate() {
        size += found.len();
        if newer > 0 && size > limit {
            let _ = fs::remove_file(path);
        }
    }
}
