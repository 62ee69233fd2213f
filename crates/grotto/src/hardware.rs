//! The devices that a command runs on, and what the process has used of the machine.

use std::{fmt, time::Duration};

use anyhow::Result;
use gpu_device::Device;
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use porep_c2::{Backend, all_gpus};

use crate::options::{DeviceChoice, Options};

/// Opened GPUs, or none for the CPU.
pub struct Hardware {
    pub gpus: Vec<Device>,
}

impl Hardware {
    pub const CPU: Self = Self { gpus: Vec::new() };

    /// Opens what `--device` names, or else every GPU. It never settles for the CPU unasked.
    pub fn open(options: &Options) -> porep_c2::Result<Self> {
        let gpus = match &options.device {
            Some(DeviceChoice::Cpu) => return Ok(Self::CPU),
            Some(DeviceChoice::Gpus(ordinals)) => {
                let opened = ordinals.iter().map(|&ordinal| Device::open(ordinal));
                opened.collect::<Result<_, _>>()?
            }
            None => all_gpus()?,
        };
        if let Some(limit) = options.vram_limit {
            gpus.iter()
                .for_each(|gpu| gpu.set_vram_limit(limit as usize));
        }
        Ok(Self { gpus })
    }

    /// Tells the operator if the system refused to pin memory, which makes transfers slow.
    pub fn warn_if_unpinned(&self) {
        let refused: usize = self.gpus.iter().map(|gpu| gpu.usage().unpinned_bytes).sum();
        if refused > 0 {
            eprintln!(
                "warning: the system refused to pin {refused} bytes, so transfers were slower"
            );
        }
    }

    pub fn backend(&self) -> Backend {
        if self.gpus.is_empty() {
            Backend::Cpu
        } else {
            Backend::Gpu(self.gpus.clone())
        }
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.gpus.is_empty() {
            return f.write_str("CPU");
        }
        let names: Vec<_> = self.gpus.iter().map(Device::to_string).collect();
        f.write_str(&names.join(", "))
    }
}

/// The kernel's high-water mark of this process's resident memory, which `/proc` calls VmHWM.
pub fn peak_rss_bytes() -> Result<u64> {
    Ok(getrusage(UsageWho::RUSAGE_SELF)?.max_rss() as u64 * 1024)
}

/// User and system time of all this process's threads so far.
pub fn cpu_time() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    let time = usage.user_time() + usage.system_time();
    Ok(Duration::from_micros(time.num_microseconds() as u64))
}
