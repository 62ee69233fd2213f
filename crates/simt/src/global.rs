//! Views of a device's global memory.

use core::marker::PhantomData;
use core::ops::{Deref, Range};

use bytemuck::Pod;

use crate::machine;

/// Elements in a device's memory, which kernels can read.
///
/// The host can measure, cut and reinterpret a slice, but only a kernel can reach its elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T> {
    address: u64,
    len: usize,
    device: u32,
    // Not `Send`: on an emulated device, two host threads could race through copies of a view.
    marker: PhantomData<(&'a [T], *const ())>,
}

/// Elements in a device's memory, which kernels can read and write.
///
/// Like `&[Cell<T>]`, it can be copied, and every copy can write. Threads that race on an element
/// get an unspecified value.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct SliceMut<'a, T>(Slice<'a, T>);

/// Elements whose size allows it move 16 bytes at a time, and so must be aligned to 16.
const fn alignment<T>() -> u64 {
    if size_of::<T>().is_multiple_of(16) {
        16
    } else {
        align_of::<T>() as u64
    }
}

impl<'a, T: Pod> Slice<'a, T> {
    /// No elements, on no device in particular.
    pub const EMPTY: Self = Self {
        address: 0,
        len: 0,
        device: 0,
        marker: PhantomData,
    };

    /// A view of `len` elements at `address`, on the device whose id is `device`.
    ///
    /// # Safety
    ///
    /// That memory must stay allocated for `'a`, and no other host thread may write to it.
    ///
    /// # Panics
    ///
    /// If `address` is not aligned for `T`: to 16 bytes where its size is a multiple of 16.
    pub unsafe fn from_raw(address: u64, len: usize, device: u32) -> Self {
        assert!(
            address.is_multiple_of(alignment::<T>()),
            "misaligned device address"
        );
        Self {
            address,
            len,
            device,
            marker: PhantomData,
        }
    }

    /// The device address of the first element.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The id of the device that holds the elements.
    pub fn device(&self) -> u32 {
        self.device
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in `range`, which must be in bounds.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        assert!(
            range.start <= range.end && range.end <= self.len,
            "range outside a device slice"
        );
        Self {
            address: self.address + (range.start * size_of::<T>()) as u64,
            len: range.end - range.start,
            ..self
        }
    }

    /// The same bytes as elements of another type, as many as fit. They must be aligned for it.
    #[inline(always)]
    pub fn cast<U: Pod>(self) -> Slice<'a, U> {
        let len = self.len * size_of::<T>() / size_of::<U>();
        // SAFETY: a prefix of the same memory, and any bits are a valid `U`.
        unsafe { Slice::from_raw(self.address, len, self.device) }
    }

    #[inline(always)]
    fn element(&self, index: usize) -> u64 {
        assert!(index < self.len, "index outside a device slice");
        machine::check_device(self.device);
        self.address + (index * size_of::<T>()) as u64
    }

    /// Reads an element. For kernels only.
    #[inline(always)]
    pub fn load(&self, index: usize) -> T {
        // SAFETY: `element` gives an aligned address in live memory of the running device.
        unsafe { machine::load(self.element(index)) }
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// No elements, on no device in particular.
    pub const EMPTY: Self = Self(Slice::EMPTY);

    /// Allows writes through `slice`.
    ///
    /// # Safety
    ///
    /// No other host thread may use that memory for `'a`.
    pub unsafe fn from_slice(slice: Slice<'a, T>) -> Self {
        Self(slice)
    }

    /// The elements in `range`, which must be in bounds.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self(self.0.slice(range))
    }

    /// The elements before `middle`, and the rest.
    pub fn split_at(self, middle: usize) -> (Self, Self) {
        (self.slice(0..middle), self.slice(middle..self.len))
    }

    /// The same bytes as elements of another type, as many as fit. They must be aligned for it.
    #[inline(always)]
    pub fn cast<U: Pod>(self) -> SliceMut<'a, U> {
        SliceMut(self.0.cast())
    }

    /// Writes an element. For kernels only.
    #[inline(always)]
    pub fn store(&self, index: usize, value: T) {
        // SAFETY: `element` gives an aligned address in live, writable memory of the running device.
        unsafe { machine::store(self.element(index), value) }
    }
}

impl SliceMut<'_, u32> {
    /// Adds to an element atomically, and returns what it held. For kernels only.
    #[inline(always)]
    pub fn fetch_add(&self, index: usize, value: u32) -> u32 {
        // SAFETY: as in `store`.
        unsafe { machine::fetch_add(self.element(index), value) }
    }

    /// Lowers an element to at most `value`, atomically. For kernels only.
    #[inline(always)]
    pub fn lower_to(&self, index: usize, value: u32) {
        // SAFETY: as in `store`.
        unsafe { machine::lower_to(self.element(index), value) }
    }
}

impl<'a, T> Deref for SliceMut<'a, T> {
    type Target = Slice<'a, T>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
