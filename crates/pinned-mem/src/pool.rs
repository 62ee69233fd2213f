//! Pinned buffers that are lent out again and again.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use gpu_device::Device;

use crate::{Page, Pinned};

/// A request that a [`Pool`]'s budget cannot meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not enough pinned memory: {needed} bytes needed, {available} available")]
pub struct OverBudget {
    /// The size asked for, in whole pages.
    pub needed: usize,
    /// What is not on loan.
    pub available: usize,
}

#[derive(Debug, Default)]
struct Shelf {
    idle: Vec<Pinned>,
    lent_bytes: usize,
}

/// Keeps returned buffers pinned for the next borrower, and never holds more than its budget.
#[derive(Clone, Debug)]
pub struct Pool {
    device: Device,
    budget: usize,
    shelf: Arc<Mutex<Shelf>>,
}

impl Pool {
    /// An empty pool that may pin up to `budget` bytes.
    pub fn new(device: &Device, budget: usize) -> Self {
        Self {
            device: device.clone(),
            budget,
            shelf: Arc::default(),
        }
    }

    /// Lends a buffer of at least `bytes`, with whatever its last borrower left in it.
    ///
    /// It is the smallest idle one that fits without wasting over half, or else a new one, for
    /// which idle ones are given up as the budget requires.
    pub fn take(&self, bytes: usize) -> Result<Lease, OverBudget> {
        let needed = bytes.div_ceil(Page::BYTES).saturating_mul(Page::BYTES);
        let mut shelf = self.shelf.lock().unwrap();
        let available = self.budget - shelf.lent_bytes;
        if needed > available {
            return Err(OverBudget { needed, available });
        }
        shelf.idle.sort_by_key(Pinned::byte_len);
        let buffer = match shelf
            .idle
            .iter()
            .position(|idle| (needed..=2 * needed).contains(&idle.byte_len()))
        {
            Some(fitting) => shelf.idle.remove(fitting),
            None => {
                while shelf.idle.iter().map(Pinned::byte_len).sum::<usize>() > available - needed {
                    shelf.idle.pop();
                }
                Pinned::zeroed(&self.device, needed)
            }
        };
        shelf.lent_bytes += buffer.byte_len();
        Ok(Lease {
            buffer: Some(buffer),
            shelf: Arc::clone(&self.shelf),
        })
    }
}

/// A buffer on loan from a [`Pool`], to which it returns when dropped.
#[derive(Debug)]
pub struct Lease {
    buffer: Option<Pinned>,
    shelf: Arc<Mutex<Shelf>>,
}

impl Deref for Lease {
    type Target = Pinned;

    fn deref(&self) -> &Pinned {
        self.buffer.as_ref().expect("held until dropped")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Pinned {
        self.buffer.as_mut().expect("held until dropped")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut shelf = self.shelf.lock().unwrap();
        shelf.lent_bytes -= self.byte_len();
        shelf.idle.extend(self.buffer.take());
    }
}
