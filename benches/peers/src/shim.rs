//! Safe handles on sppark, through `cuda/shim.cu`.
//!
//! sppark's scalars, affine points and Jacobian points have the bits of blst's, and so of blstrs's.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Result, ensure};
use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use group::Group;
use group::prime::PrimeCurveAffine;

unsafe extern "C" {
    fn shim_msm_new(
        g2: bool,
        points: *const c_void,
        scalars: *const Scalar,
        count: usize,
        out: *mut *mut c_void,
    ) -> sppark::Error;
    fn shim_msm_run(msm: *mut c_void, resident: bool, sum: *mut c_void) -> sppark::Error;
    fn shim_vector_new(
        values: *const Scalar,
        log_size: u32,
        out: *mut *mut c_void,
    ) -> sppark::Error;
    fn shim_vector_transform(vector: *mut c_void, coset: bool, times: u32) -> sppark::Error;
    fn shim_vector_read(vector: *mut c_void, out: *mut Scalar) -> sppark::Error;
    fn shim_free(handle: *mut c_void);
}

fn check(status: sppark::Error) -> Result<()> {
    ensure!(status.code == 0, "sppark failed: {status}");
    Ok(())
}

/// An object of the shim's, or null.
struct Handle(*mut c_void);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or came from the shim, and is not used again.
        unsafe { shim_free(self.0) }
    }
}

/// The points that the shim takes.
pub trait SpparkPoint: PrimeCurveAffine {
    const IN_G2: bool;
}

impl SpparkPoint for G1Affine {
    const IN_G2: bool = false;
}

impl SpparkPoint for G2Affine {
    const IN_G2: bool = true;
}

/// sppark's MSM object, with its inputs both on the host and on the device.
pub struct SpparkMsm<'a, P>(Handle, PhantomData<&'a [P]>);

impl<'a, P: SpparkPoint> SpparkMsm<'a, P> {
    pub fn new(points: &'a [P], scalars: &'a [Scalar]) -> Result<Self> {
        assert_eq!(points.len(), scalars.len());
        let mut handle = Handle(ptr::null_mut());
        // SAFETY: both slices have this length, and outlive the object that keeps their addresses.
        check(unsafe {
            shim_msm_new(
                P::IN_G2,
                points.as_ptr().cast(),
                scalars.as_ptr(),
                points.len(),
                &mut handle.0,
            )
        })?;
        Ok(Self(handle, PhantomData))
    }

    pub fn run(&mut self, resident: bool) -> Result<P::Curve> {
        let mut sum = P::Curve::identity();
        // SAFETY: the object is an MSM in P's group, and writes one Jacobian point of it.
        check(unsafe { shim_msm_run(self.0.0, resident, (&raw mut sum).cast()) })?;
        Ok(sum)
    }
}

/// A vector on the device, for sppark's NTT.
pub struct SpparkVector(Handle, usize);

impl SpparkVector {
    pub fn new(values: &[Scalar]) -> Result<Self> {
        assert!(values.len().is_power_of_two());
        let mut handle = Handle(ptr::null_mut());
        // SAFETY: the shim reads the whole slice, and has finished when it returns.
        check(unsafe { shim_vector_new(values.as_ptr(), values.len().ilog2(), &mut handle.0) })?;
        Ok(Self(handle, values.len()))
    }

    /// Runs the forward transform `times` over and waits: from natural to bit-reversed order, or
    /// on the coset of 7 from bit-reversed to natural order.
    pub fn transform(&mut self, coset: bool, times: u32) -> Result<()> {
        // SAFETY: the object is a vector.
        check(unsafe { shim_vector_transform(self.0.0, coset, times) })
    }

    pub fn to_vec(&self) -> Result<Vec<Scalar>> {
        let mut values = vec![Scalar::ZERO; self.1];
        // SAFETY: the object is a vector of this length.
        check(unsafe { shim_vector_read(self.0.0, values.as_mut_ptr()) })?;
        Ok(values)
    }
}
