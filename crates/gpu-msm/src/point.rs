//! The two groups, on the host and on the device.

use blstrs::{G1Affine, G1Projective, G2Affine, G2Projective};
use fr_field::{Fp, Fp2, SameBits};
use gpu_device::{Buffer, Result, Stream};
use group::prime::PrimeCurveAffine;
use kernels::curve::{Affine, Coordinate, Jacobian};
use pinned_mem::Ring;

/// [`G1Affine`] or [`G2Affine`].
pub trait Point:
    PrimeCurveAffine<Scalar = blstrs::Scalar> + SameBits<Raw = Affine<Self::Field>>
{
    /// The field of the coordinates.
    type Field: Coordinate;

    #[doc(hidden)]
    fn from_jacobian(point: Jacobian<Self::Field>) -> Self::Curve;
}

impl Point for G1Affine {
    type Field = Fp;

    fn from_jacobian(point: Jacobian<Fp>) -> G1Projective {
        SameBits::from_raw_bits(point)
    }
}

impl Point for G2Affine {
    type Field = Fp2;

    fn from_jacobian(point: Jacobian<Fp2>) -> G2Projective {
        SameBits::from_raw_bits(point)
    }
}

/// A point as the device holds it, with the same bits as `P`.
pub type Raw<P> = Affine<<P as Point>::Field>;

/// Points that stay on the device, for any number of sums.
#[derive(Debug)]
pub struct Points<P: Point>(pub Buffer<Raw<P>>);

impl<P: Point> Points<P> {
    /// Copies `points` to the stream's device.
    pub fn upload(stream: &Stream, points: &[P]) -> Result<Self> {
        let mut buffer = stream.device().buffer(points.len())?;
        Ring::new(stream.device(), size_of_val(points).min(Ring::SLOT_BYTES)).upload(
            stream,
            P::as_raw(points),
            buffer.view_mut(),
        )?;
        Ok(Self(buffer))
    }

    /// Copies the points back.
    pub fn download(&self, stream: &Stream) -> Result<Vec<P>> {
        let mut points = vec![P::identity(); self.0.len()];
        let mut ring = Ring::new(
            stream.device(),
            size_of_val(&points[..]).min(Ring::SLOT_BYTES),
        );
        ring.download(stream, self.0.view(), P::as_raw_mut(&mut points))?;
        Ok(points)
    }
}
