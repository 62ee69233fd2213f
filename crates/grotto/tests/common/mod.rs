//! Runs the binary in a directory of its own, with no GPU in sight.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub fn fixture(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../porep-circuit/tests/fixtures");
    folder.join(name)
}

pub struct Sandbox(TempDir);

impl Sandbox {
    /// An empty directory but for copies of these fixtures.
    pub fn with(fixtures: &[&str]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        for name in fixtures {
            fs::copy(fixture(name), sandbox.path(name)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in a directory, sorted.
    pub fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// `grotto` with these space-separated arguments. Its production directory is `production`.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_grotto"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command.env("CUDA_VISIBLE_DEVICES", "");
        command.env("FIL_PROOFS_PARAMETER_CACHE", self.path("production"));
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The report of a command that must succeed.
    pub fn report(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{arguments}: {errors}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Runs a command that must fail cleanly and name `cause`, and returns what it said.
    pub fn refuses(&self, arguments: &str, cause: &str) -> String {
        let output = self.run(arguments);
        let errors = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}: {errors}");
        assert!(
            errors.contains(cause),
            "{arguments}: {errors} lacks {cause:?}"
        );
        errors
    }
}
