//! Vectors in which only some positions have a base.

use std::ops::Range;

use gpu_device::{Buffer, Error, Result, Slice, Stream};
use kernels::msm::DensityWord;

/// Which positions of a vector have a base. The bases are stored for those alone, in order.
///
/// A Groth16 key is like this: it has no point for a variable that a matrix never mentions.
#[derive(Debug)]
pub struct Density {
    host: Vec<DensityWord>,
    device: Buffer<DensityWord>,
}

impl Density {
    /// Position `p` has a base if bit `p % 32` of `present[p / 32]` is set.
    pub fn new(stream: &Stream, present: &[u32]) -> Result<Self> {
        Error::check_limit("a density's length in words", 1 << 26, present.len())?;
        let mut bases = 0;
        // A last, empty word gives the total, and keeps a density of no positions from being empty.
        let words = present.iter().chain([&0]).map(|&present| {
            let before = bases;
            bases += present.count_ones();
            DensityWord { present, before }
        });
        let host: Vec<_> = words.collect();
        Ok(Self {
            device: stream.buffer_from(&host)?,
            host,
        })
    }

    /// The device memory that a density of this many words takes.
    pub fn bytes_for(words: usize) -> usize {
        (words + 1) * size_of::<DensityWord>()
    }

    /// How many positions have a base.
    pub fn bases(&self) -> usize {
        self.host[self.words()].before as usize
    }

    /// Positions that include those of all the `bases`, and at most 31 more at either end.
    pub fn positions(&self, bases: Range<usize>) -> Range<usize> {
        let first = self
            .host
            .partition_point(|word| word.before as usize <= bases.start)
            - 1;
        let end =
            self.host[..self.words()].partition_point(|word| (word.before as usize) < bases.end);
        32 * first.min(end)..32 * end
    }

    pub(crate) fn words(&self) -> usize {
        self.host.len() - 1
    }

    pub(crate) fn view(&self) -> Slice<'_, DensityWord> {
        self.device.view()
    }
}
