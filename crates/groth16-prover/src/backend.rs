//! The one place that picks a back end.

use std::sync::Arc;

use gpu_device::Device;
use r1cs_synth::Shape;

use crate::cpu::{CpuEngine, CpuFixedBase};
use crate::engine::{Engine, FixedBase};
use crate::gpu::{GpuFixedBase, load_engines};
use crate::progress::Meter;
use crate::{Error, KeyFile, Layout, Progress, Result};

/// Where the arithmetic runs.
#[derive(Clone, Debug)]
pub enum Backend {
    /// All CPU cores, with the whole key in RAM.
    Cpu,
    /// These devices, each within its own budget of memory. No other card is touched.
    Gpu(Vec<Device>),
}

/// What the GPU back end may assume when it plans its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most host memory to pin, for transfers and for the part of the key that the devices
    /// cannot hold. What does not fit is read from the file for each batch.
    pub pinned_bytes: usize,
    /// The most wide values that a witness will have, if that is known. A small device then keeps
    /// more of the key, and takes larger batches.
    pub wide_values: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            pinned_bytes: usize::MAX,
            wide_values: None,
        }
    }
}

impl Backend {
    /// At least one engine, each with `key` loaded. The key's counts are those of `layout`.
    pub(crate) fn engines(
        &self,
        key: &Arc<KeyFile>,
        layout: &Arc<Layout>,
        shape: &Arc<Shape>,
        limits: Limits,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Vec<Box<dyn Engine>>> {
        match self {
            Self::Cpu => {
                let meter = Meter::start(layout.query_bytes(), progress);
                Ok(vec![Box::new(CpuEngine::load(key, layout, shape, &meter)?)])
            }
            Self::Gpu(devices) => load_engines(devices, key, layout, shape, limits, progress),
        }
    }

    /// A multiplier sized for the points of one key.
    pub(crate) fn fixed_base(&self, layout: &Layout) -> Result<Box<dyn FixedBase>> {
        match self {
            Self::Cpu => Ok(Box::new(CpuFixedBase::new(layout)?)),
            Self::Gpu(devices) => Ok(Box::new(GpuFixedBase::new(
                devices.first().ok_or(Error::NoDevice)?,
                layout,
            )?)),
        }
    }
}
