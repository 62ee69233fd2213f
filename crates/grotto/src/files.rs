//! Reading inputs, and writing outputs whole or not at all. `-` stands for a standard stream.

use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use porep_circuit::{C1, C1Error, read_limited};
use tempfile::NamedTempFile;

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The bytes of a C1, unparsed.
pub fn read_c1_bytes(path: &Path) -> Result<Vec<u8>, C1Error> {
    if is_standard_stream(path) {
        read_limited(io::stdin().lock())
    } else {
        C1::read_file(path)
    }
}

/// Reads and checks a C1. An error names the file.
pub fn read_c1(path: &Path) -> Result<C1> {
    let c1 = read_c1_bytes(path).and_then(|json| C1::from_json(&json));
    c1.with_context(|| format!("{path:?}"))
}

/// A path that was free and writable when the work for it began.
pub struct Output(PathBuf);

impl Output {
    /// Fails now for the reasons that [`Self::write`] would otherwise fail for after all the work.
    pub fn reserve(path: &Path) -> Result<Self> {
        let output = Self(path.to_owned());
        if !output.is_stdout() {
            ensure!(
                path.symlink_metadata().is_err(),
                "{path:?} already exists, and is never overwritten"
            );
            ensure!(
                path.file_name().is_some() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
                "{path:?} is not the name of a file"
            );
            output.partial().with_context(|| output.failure())?;
        }
        Ok(output)
    }

    pub fn is_stdout(&self) -> bool {
        is_standard_stream(&self.0)
    }

    pub fn name(&self) -> String {
        self.0.display().to_string()
    }

    /// Writes the file beside its place, and then gives it its name unless that is taken by now.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let write = || {
            if self.is_stdout() {
                let mut stdout = io::stdout().lock();
                return stdout.write_all(bytes).and_then(|()| stdout.flush());
            }
            let mut file = self.partial()?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&self.0)?;
            Ok(())
        };
        write().with_context(|| self.failure())
    }

    fn partial(&self) -> io::Result<NamedTempFile> {
        tempfile::Builder::new()
            .suffix(".partial")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(self.0.parent().unwrap_or(&self.0))
    }

    fn failure(&self) -> String {
        format!("cannot write {:?}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_appears_during_the_work_is_kept() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("proof");
        let output = Output::reserve(&path).unwrap();
        fs::write(&path, "theirs").unwrap();
        assert!(output.write(b"ours").is_err());
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }
}
