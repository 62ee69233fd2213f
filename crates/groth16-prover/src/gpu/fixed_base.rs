//! The points of a test key, made and encoded on a device.

use blstrs::{G1Affine, G2Affine, Scalar};
use gpu_device::{Arena, Buffer, Device, Stream};
use gpu_msm::{Fr, Point, SameBits, encoding};
use group::prime::PrimeCurveAffine;
use pinned_mem::Ring;

use crate::engine::{FixedBase, MAX_MULTIPLES, Sink};
use crate::{Group, Layout, Query, Result};

pub(crate) struct GpuFixedBase {
    g1: gpu_msm::FixedBase<G1Affine>,
    g2: gpu_msm::FixedBase<G2Affine>,
    staging: Staging,
}

struct Staging {
    stream: Stream,
    ring: Ring,
    memory: Buffer<u8>,
    /// The most scalars that `memory` holds with their multiples.
    piece: usize,
}

impl GpuFixedBase {
    pub fn new(device: &Device, layout: &Layout) -> Result<Self> {
        let stream = device.stream()?;
        let points = |group| {
            Query::ALL
                .into_iter()
                .filter(|query| query.group() == group)
                .map(|query| layout.count(query))
                .sum()
        };
        let g1 = gpu_msm::FixedBase::new(&stream, G1Affine::generator(), points(Group::G1))?;
        let g2 = gpu_msm::FixedBase::new(&stream, G2Affine::generator(), points(Group::G2))?;
        let affordable = device.available_bytes()? / 2 / size_of::<(Fr, G2Affine)>();
        let piece = MAX_MULTIPLES.min(points(Group::G1)).min(affordable).max(1);
        let memory =
            device.buffer(Arena::bytes_for::<Fr>(piece) + Arena::bytes_for::<G2Affine>(piece))?;
        let ring = Ring::new(device, memory.len().min(Ring::SLOT_BYTES));
        Ok(Self {
            g1,
            g2,
            staging: Staging {
                stream,
                ring,
                memory,
                piece,
            },
        })
    }
}

impl Staging {
    fn multiples<P: Point>(
        &mut self,
        base: &mut gpu_msm::FixedBase<P>,
        scalars: &[Scalar],
        sink: &Sink<'_>,
    ) -> Result<()> {
        for (first, scalars) in (0..).step_by(self.piece).zip(scalars.chunks(self.piece)) {
            let mut arena = Arena::new(&mut self.memory);
            let (uploaded, points) = (arena.take(scalars.len())?, arena.take(scalars.len())?);
            self.ring
                .upload(&self.stream, Scalar::as_raw(scalars), uploaded)?;
            base.multiply(*uploaded, points)?;
            encoding::encode::<P>(&self.stream, points)?;
            self.ring
                .download_with(&self.stream, *points, |offset, bytes| {
                    sink(first * size_of::<P>() + offset, bytes)
                })?;
        }
        Ok(())
    }
}

impl FixedBase for GpuFixedBase {
    fn multiples(&mut self, group: Group, scalars: &[Scalar], sink: &Sink<'_>) -> Result<()> {
        match group {
            Group::G1 => self.staging.multiples(&mut self.g1, scalars, sink),
            Group::G2 => self.staging.multiples(&mut self.g2, scalars, sink),
        }
    }
}
