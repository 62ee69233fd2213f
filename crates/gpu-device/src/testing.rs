//! A test harness that runs each test on the emulator and on a GPU.
//!
//! Without a GPU its tests are listed as ignored. With `GROTTO_REQUIRE_GPU=1` they fail instead.

use libtest_mimic::{Arguments, Trial};

use crate::Device;

/// The memory of the emulated device that each test gets.
const EMULATED_BYTES: usize = 1 << 30;

/// A named test of one device. [`tests!`](crate::tests) makes a list of them.
pub type Test = (&'static str, fn(&Device));

/// Lists test functions with their names.
#[macro_export]
macro_rules! tests {
    ($($test:expr),* $(,)?) => {
        &[$((stringify!($test), $test as fn(&$crate::Device))),*]
    };
}

/// The tests of one binary whose target has `harness = false`.
#[derive(Default)]
pub struct Suite {
    trials: Vec<Trial>,
}

impl Suite {
    /// Adds tests that run on the emulator and on GPU 0.
    pub fn everywhere(self, tests: &[Test]) -> Self {
        self.emulator(tests).gpu(tests)
    }

    /// Adds tests that run on the emulator alone.
    pub fn emulator(self, tests: &[Test]) -> Self {
        self.add("emulator", tests, false, || {
            Ok(Device::emulated(EMULATED_BYTES))
        })
    }

    /// Adds tests that run on GPU 0 alone.
    pub fn gpu(self, tests: &[Test]) -> Self {
        self.add("gpu", tests, !gpu_expected(), || Device::open(0))
    }

    /// Adds tests that read the folder in `GROTTO_FIXTURES`, and are ignored when it is unset.
    pub fn with_fixtures(self, tests: &[Test]) -> Self {
        let absent = std::env::var_os("GROTTO_FIXTURES").is_none();
        self.add("emulator", tests, absent, || {
            Ok(Device::emulated(EMULATED_BYTES))
        })
        .add("gpu", tests, absent || !gpu_expected(), || Device::open(0))
    }

    /// Adds a test that needs no device.
    pub fn host(mut self, name: &str, test: impl FnOnce() + Send + 'static) -> Self {
        self.trials
            .push(Trial::test(format!("host::{name}"), move || {
                test();
                Ok(())
            }));
        self
    }

    fn add(
        mut self,
        place: &str,
        tests: &[Test],
        ignored: bool,
        open: fn() -> crate::Result<Device>,
    ) -> Self {
        self.trials.extend(tests.iter().map(|&(name, test)| {
            let run = move || Ok(open().map(|device| test(&device))?);
            Trial::test(format!("{place}::{name}"), run).with_ignored_flag(ignored)
        }));
        self
    }

    /// Runs the tests that the command line selects, and exits.
    pub fn run(self) -> ! {
        libtest_mimic::run(&Arguments::from_args(), self.trials).exit()
    }
}

fn gpu_expected() -> bool {
    std::env::var_os("GROTTO_REQUIRE_GPU").is_some_and(|value| value != "0")
        || Device::count().is_ok_and(|count| count > 0)
}
