//! The emulated device's state: host memory, a seed for thread order, and injected faults.

use std::alloc::Layout;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Result};

/// A way for an emulated device to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// This many of the coming downloads arrive with their last byte changed by one bit.
    BadDownloads(usize),
    /// This many of the coming copies inside the device arrive with one bit of their first byte
    /// changed, and not the same bit twice running.
    BadCopies(usize),
    /// After this many more launches, every launch and copy fails, as on a card that left the bus.
    LostAfter(usize),
    /// After this many more successes, host memory can no longer be pinned.
    PinningFailsAfter(usize),
}

#[derive(Debug, Default)]
pub(crate) struct Emulator {
    launches: AtomicU64,
    pub(crate) fault: Mutex<Option<Fault>>,
}

impl Emulator {
    fn layout(bytes: usize) -> Option<Layout> {
        Layout::from_size_align(bytes, crate::arena::ALIGNMENT).ok()
    }

    /// Memory full of a pattern, since a real device's is not zeroed either. `bytes` is not zero.
    pub(crate) fn allocate(bytes: usize) -> Option<u64> {
        // SAFETY: the size is not zero, and only a non-null block is written.
        unsafe {
            let block = std::ptr::NonNull::new(std::alloc::alloc(Self::layout(bytes)?))?;
            block.write_bytes(0xa5, bytes);
            Some(block.as_ptr() as u64)
        }
    }

    /// # Safety
    ///
    /// `address` must be what `allocate(bytes)` returned, and no longer in use.
    pub(crate) unsafe fn free(address: u64, bytes: usize) {
        // SAFETY: the caller's contract.
        unsafe {
            std::alloc::dealloc(
                address as *mut u8,
                Self::layout(bytes).expect("it was allocated"),
            )
        }
    }

    fn injected(action: &'static str) -> Error {
        Error::Driver {
            action,
            cause: "an injected fault".into(),
        }
    }

    pub(crate) fn check_present(&self, action: &'static str) -> Result<()> {
        match *self.fault.lock().unwrap() {
            Some(Fault::LostAfter(0)) => Err(Self::injected(action)),
            _ => Ok(()),
        }
    }

    /// Counts a launch, and returns the seed for its thread order.
    pub(crate) fn begin_launch(&self) -> Result<u64> {
        self.check_present("launch a kernel")?;
        if let Some(Fault::LostAfter(left)) = &mut *self.fault.lock().unwrap() {
            *left = left.saturating_sub(1);
        }
        Ok(self.launches.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn deliver(&self, download: &mut [u8]) {
        if let (Some(Fault::BadDownloads(left @ 1..)), Some(last)) =
            (&mut *self.fault.lock().unwrap(), download.last_mut())
        {
            *left -= 1;
            *last ^= 1;
        }
    }

    /// What to add, without carries, to the first byte of a copy inside the device.
    pub(crate) fn copy_error(&self) -> u8 {
        let Some(Fault::BadCopies(left @ 1..)) = &mut *self.fault.lock().unwrap() else {
            return 0;
        };
        *left -= 1;
        1 << (*left % 8)
    }

    pub(crate) fn pin(&self) -> Result<()> {
        if let Some(Fault::PinningFailsAfter(left)) = &mut *self.fault.lock().unwrap() {
            *left = left
                .checked_sub(1)
                .ok_or_else(|| Self::injected("pin host memory"))?;
        }
        Ok(())
    }
}
