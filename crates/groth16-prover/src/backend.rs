//! The one place that picks a back end.

use std::sync::Arc;

use r1cs_synth::Shape;

use crate::cpu::{CpuEngine, CpuFixedBase};
use crate::engine::{Engine, FixedBase};
use crate::progress::Meter;
use crate::{KeyFile, Layout, Progress, Result};

/// Where the arithmetic runs.
#[derive(Clone, Debug)]
pub enum Backend {
    /// All CPU cores, with the whole key in RAM.
    Cpu,
}

impl Backend {
    /// At least one engine, each with `key` loaded. The key's counts are those of `layout`.
    pub(crate) fn engines(
        &self,
        key: &Arc<KeyFile>,
        layout: &Arc<Layout>,
        shape: &Arc<Shape>,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Vec<Box<dyn Engine>>> {
        match self {
            Self::Cpu => {
                let meter = Meter::start(layout.query_bytes(), progress);
                Ok(vec![Box::new(CpuEngine::load(key, layout, shape, &meter)?)])
            }
        }
    }

    /// A multiplier sized for the points of one key.
    pub(crate) fn fixed_base(&self, layout: &Layout) -> Result<Box<dyn FixedBase>> {
        match self {
            Self::Cpu => Ok(Box::new(CpuFixedBase::new(layout)?)),
        }
    }
}
