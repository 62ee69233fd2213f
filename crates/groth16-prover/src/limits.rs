//! What a prover may take of the machine.

use std::sync::Mutex;

use crate::{Error, RamLimit, Result};

/// Held from planning until the memory is claimed, so that two keys never count on the same bytes.
pub(crate) static PLANNING: Mutex<()> = Mutex::new(());

/// What a prover may assume when it plans its memory.
///
/// By default it takes what helps of each device's available memory, and of the
/// [tightest RAM limit](RamLimit::tightest). A large key can take nearly all of both, so where
/// several keys share a machine, load the small ones first or cap the large one here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most RAM for all the provers in this process together. Control groups and the machine's
    /// available memory limit it too, whatever this says.
    pub ram_limit: Option<u64>,
    /// The part of that RAM to leave to the caller, for the shape, witnesses and queued inputs.
    pub caller_bytes: u64,
    /// The most host memory for this prover to pin, for transfers and for the part of the key that
    /// the devices cannot hold. What does not fit is read from the file for each batch.
    pub pinned_bytes: usize,
    /// The most memory for this prover's buffers on each device.
    pub vram_bytes: usize,
    /// The most wide values that a witness will have, if that is known. A small device then keeps
    /// more of the key, and takes larger batches. A witness with more may be refused.
    pub wide_values: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            ram_limit: None,
            caller_bytes: 0,
            pinned_bytes: usize::MAX,
            vram_bytes: usize::MAX,
            wide_values: None,
        }
    }
}

impl Limits {
    /// The RAM that is left now once the caller has its part and the prover its `least`.
    pub(crate) fn spare_ram(&self, least: usize) -> Result<usize> {
        let limit = RamLimit::tightest(self.ram_limit);
        let (needed, available) = (
            self.caller_bytes.saturating_add(least as u64),
            limit.unclaimed(),
        );
        let spare = available.checked_sub(needed).ok_or(Error::HostMemory {
            needed: needed as usize,
            available: available as usize,
            limit: limit.source,
        })?;
        Ok(spare as usize)
    }
}
