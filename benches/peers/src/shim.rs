//! Safe handles on sppark, through `cuda/shim.cu`.
//!
//! sppark's scalars, affine points and Jacobian points have the bits of blst's, and so of blstrs's.
//! It has streams of its own: each call here waits for ours first, and for sppark's before it returns.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Result, ensure};
use blstrs::{G1Affine, Scalar};
use gpu_device::{Slice, SliceMut, Stream};
use gpu_msm::{Fr, Point, Raw};
use group::Group;

/// A transform in place, of those that need no permutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Operation {
    /// From natural to bit-reversed order.
    Forward,
    /// On the coset of 7, from bit-reversed to natural order.
    Coset,
    /// From values on the domain to values on its coset of 7.
    ExtendBy1,
    /// The same to a coset twice as long. sppark reads the vector's second half, Grotto its first.
    ExtendBy2,
}

unsafe extern "C" {
    fn shim_msm_new(g2: bool, count: usize, out: *mut *mut c_void) -> sppark::Error;
    fn shim_msm_run(
        msm: *mut c_void,
        points: u64,
        scalars: u64,
        resident: bool,
        sum: *mut c_void,
    ) -> sppark::Error;
    fn shim_msm_free(msm: *mut c_void);
    fn shim_transform(operation: Operation, values: u64, log_len: u32, times: u32)
    -> sppark::Error;
    fn shim_differ(a: u64, b: u64, words: usize, out: *mut u32) -> sppark::Error;
}

fn check(status: sppark::Error) -> Result<()> {
    ensure!(status.code == 0, "sppark failed: {status}");
    Ok(())
}

/// The first GPU as sppark sees it.
#[derive(Clone, Copy)]
pub struct Sppark<'a>(&'a Stream);

impl<'a> Sppark<'a> {
    /// `None` unless `stream`, which orders our work on the data, is on the first GPU.
    pub fn beside(stream: &'a Stream) -> Option<Self> {
        (stream.device().info().ordinal == Some(0)).then_some(Self(stream))
    }

    /// An MSM object for sums of `len` terms.
    pub fn msm<P: Point>(self, len: usize) -> Result<SpparkMsm<'a, P>> {
        let (g2, mut object) = (size_of::<P>() > size_of::<G1Affine>(), ptr::null_mut());
        // SAFETY: the shim writes one pointer.
        check(unsafe { shim_msm_new(g2, len, &mut object) })?;
        Ok(SpparkMsm {
            stream: self.0,
            object,
            len,
            group: PhantomData,
        })
    }

    /// Runs `operation` `times` over.
    pub fn transform(
        self,
        operation: Operation,
        values: SliceMut<'_, Fr>,
        times: u32,
    ) -> Result<()> {
        assert!(values.len().is_power_of_two() && (4..=1 << 28).contains(&values.len()));
        self.0.device().check_owns(*values)?;
        self.0.synchronize()?;
        // SAFETY: the view is of this GPU's memory, and has a length that sppark takes.
        check(unsafe { shim_transform(operation, values.address(), values.len().ilog2(), times) })
    }

    /// Compares two vectors where they are: bringing gigabytes back would take seconds.
    pub fn differ(self, a: Slice<'_, Fr>, b: Slice<'_, Fr>) -> Result<bool> {
        assert_eq!(a.len(), b.len());
        self.0.device().check_owns(a)?;
        self.0.device().check_owns(b)?;
        self.0.synchronize()?;
        let (words, mut found) = (a.len() * size_of::<Fr>() / size_of::<u64>(), 1);
        // SAFETY: both views are of this GPU's memory, and hold so many words.
        check(unsafe { shim_differ(a.address(), b.address(), words, &mut found) })?;
        Ok(found != 0)
    }
}

/// sppark's MSM object.
pub struct SpparkMsm<'a, P> {
    stream: &'a Stream,
    object: *mut c_void,
    len: usize,
    group: PhantomData<P>,
}

impl<P: Point> SpparkMsm<'_, P> {
    pub fn resident(
        &mut self,
        bases: Slice<'_, Raw<P>>,
        scalars: Slice<'_, Fr>,
    ) -> Result<P::Curve> {
        assert!(bases.len() == self.len && scalars.len() == self.len);
        self.stream.device().check_owns(bases)?;
        self.stream.device().check_owns(scalars)?;
        // SAFETY: both views are of this GPU's memory, and have the object's length.
        unsafe { self.run(bases.address(), scalars.address(), true) }
    }

    pub fn streamed(&mut self, bases: &[P], scalars: &[Scalar]) -> Result<P::Curve> {
        assert!(bases.len() == self.len && scalars.len() == self.len);
        // SAFETY: both slices have the object's length.
        unsafe { self.run(bases.as_ptr() as u64, scalars.as_ptr() as u64, false) }
    }

    /// # Safety
    ///
    /// Both addresses must be of `self.len` elements, on the GPU if `resident` and else on the host.
    unsafe fn run(&mut self, bases: u64, scalars: u64, resident: bool) -> Result<P::Curve> {
        self.stream.synchronize()?;
        let mut sum = P::Curve::identity();
        // SAFETY: the object is an MSM in P's group, and writes one Jacobian point of it.
        check(unsafe {
            shim_msm_run(self.object, bases, scalars, resident, (&raw mut sum).cast())
        })?;
        Ok(sum)
    }
}

impl<P> Drop for SpparkMsm<'_, P> {
    fn drop(&mut self) {
        // SAFETY: the object came from the shim, and is not used again.
        unsafe { shim_msm_free(self.object) }
    }
}
