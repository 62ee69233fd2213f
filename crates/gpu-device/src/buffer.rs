//! Owned device memory.

use std::marker::PhantomData;

use bytemuck::Pod;
use simt::{Slice, SliceMut};

use crate::{Device, Result};

/// Elements in a device's memory. Dropping it waits for the device's queued work, then frees it.
#[derive(Debug)]
pub struct Buffer<T: Pod> {
    device: Device,
    address: u64,
    len: usize,
    marker: PhantomData<T>,
}

impl Device {
    /// Allocates `len` elements, with arbitrary contents.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let address = match len.saturating_mul(size_of::<T>()) {
            0 => 0,
            bytes => self.allocate(bytes)?,
        };
        Ok(Buffer {
            device: self.clone(),
            address,
            len,
            marker: PhantomData,
        })
    }
}

impl<T: Pod> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A view for kernels and copies to read.
    pub fn view(&self) -> Slice<'_, T> {
        // SAFETY: the borrow keeps the memory allocated, and excludes `view_mut`.
        unsafe { Slice::from_raw(self.address, self.len, self.device.id()) }
    }

    /// A view for kernels and copies to read and write.
    pub fn view_mut(&mut self) -> SliceMut<'_, T> {
        // SAFETY: the borrow is exclusive, and views cannot leave their thread.
        unsafe { SliceMut::from_slice(self.view()) }
    }
}

impl<T: Pod> Drop for Buffer<T> {
    fn drop(&mut self) {
        let bytes = self.len * size_of::<T>();
        if bytes > 0 {
            // SAFETY: this buffer's own allocation, which no view outlives.
            unsafe { self.device.free(self.address, bytes) }
        }
    }
}
