//! The uncompressed encoding of points, on the device.
//!
//! It is the one of Zcash, and of bellman's and bellperson's keys: big-endian `x` then `y`, with
//! `c1` before `c0` in G2. It is as long as a point, so both directions work in place.

use gpu_device::{Buffer, Error, Result, SliceMut, Stream};
use kernels::points::{Decode, Encode};

use crate::{Point, Raw};

const NONE_REFUSED: u32 = u32::MAX;

/// Has the driver compile the kernels for encodings and for [`FixedBase`](crate::FixedBase), which
/// it otherwise does when they are first needed.
pub fn preload(device: &gpu_device::Device) -> Result<()> {
    device.preload::<Encode<fr_field::Fp>>()
}

/// Queues replacing `points` by their encodings.
pub fn encode<P: Point>(stream: &Stream, points: SliceMut<'_, Raw<P>>) -> Result<()> {
    stream.device().check_owns(*points)?;
    stream.launch(points.len(), Encode(points))
}

/// Whether a [`Decoder`] accepts the identity. Groth16 keys never hold it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the type's documentation explains both")]
pub enum Identity {
    Accept,
    Refuse,
}

/// Decodes chunk after chunk without waiting, and remembers the first point that it refused.
///
/// It checks flags, that coordinates are reduced, and that points are on the curve. It does not
/// check that they are in the subgroup, which would cost a hundred times more.
#[derive(Debug)]
pub struct Decoder {
    first_refused: Buffer<u32>,
    identity: Identity,
}

impl Decoder {
    /// A decoder for `stream`'s device.
    pub fn new(stream: &Stream, identity: Identity) -> Result<Self> {
        Ok(Self {
            first_refused: stream.buffer_from(&[NONE_REFUSED])?,
            identity,
        })
    }

    /// Queues decoding `points`, which are numbered from `first`. Refused ones become the identity.
    pub fn decode<P: Point>(
        &mut self,
        stream: &Stream,
        points: SliceMut<'_, Raw<P>>,
        first: usize,
    ) -> Result<()> {
        stream.device().check_owns(*points)?;
        stream.device().check_owns(self.first_refused.view())?;
        Error::check_limit(
            "the number of points to decode",
            NONE_REFUSED as usize,
            first.saturating_add(points.len()),
        )?;
        let (first_refused, allow_identity) = (
            self.first_refused.view_mut(),
            self.identity == Identity::Accept,
        );
        stream.launch(
            points.len(),
            Decode {
                points,
                first_refused,
                first: first as u32,
                allow_identity,
            },
        )
    }

    /// Waits for `stream`, and gives the lowest number that was refused since the last call.
    pub fn take_refusal(&mut self, stream: &Stream) -> Result<Option<usize>> {
        let mut first = [0];
        stream.download(self.first_refused.view(), &mut first)?;
        stream.fill(self.first_refused.view_mut(), 0xff)?;
        Ok((first[0] != NONE_REFUSED).then_some(first[0] as usize))
    }
}
