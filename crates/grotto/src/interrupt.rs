//! Removes a half-written key, which may be tens of gigabytes, when a signal ends the process.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use anyhow::Result;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
    low_level::emulate_default_handler,
};
use tempfile::TempDir;

/// From now on, SIGINT and SIGTERM remove `directory` before they end the process. Call it once.
pub fn remove_on_signal(directory: &Path) -> Result<()> {
    let directory = PathBuf::from(directory);
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || {
        for signal in signals.forever() {
            _ = fs::remove_dir_all(&directory);
            _ = emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// A directory under `TMPDIR` that is removed on drop and on those signals.
pub fn scratch_directory() -> Result<TempDir> {
    let directory = TempDir::with_prefix("grotto-")?;
    remove_on_signal(directory.path())?;
    Ok(directory)
}
