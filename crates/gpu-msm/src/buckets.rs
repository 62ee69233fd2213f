//! The launches that every kind of sum shares: sort, add, reduce.

use gpu_device::{Arena, Error, Result, Slice, SliceMut, Stream};
use kernels::curve::Xyzz;
use kernels::msm::{Accumulate, Count, Fold, Gather, Merge, Scan, Scatter, Segments, Tiles};

use crate::{Plan, Point, Raw};

/// The buckets of one sum in progress.
#[derive(Debug)]
pub(crate) struct Buckets<'a, P: Point> {
    pub(crate) stream: Stream,
    pub(crate) plan: Plan,
    buckets: SliceMut<'a, Xyzz<P::Field>>,
}

impl<'a, P: Point> Buckets<'a, P> {
    pub(crate) fn new(stream: &Stream, plan: Plan, arena: &mut Arena<'a>) -> Result<Self> {
        let buckets = arena.take(plan.buckets())?;
        stream.fill(buckets, 0)?;
        Ok(Self {
            stream: stream.clone(),
            plan,
            buckets,
        })
    }

    /// The length of the equal pieces in which `len` scalars fit `scratch`.
    pub(crate) fn piece_len(&self, len: usize, scratch: Arena<'_>) -> Result<usize> {
        self.check_scratch(scratch)?;
        self.plan
            .piece_len::<P>(self.stream.device(), len, scratch.remaining())
    }

    fn check_scratch(&self, scratch: Arena<'_>) -> Result<()> {
        (scratch.device() == self.stream.device().id())
            .then_some(())
            .ok_or(Error::WrongDevice)
    }

    /// Adds one piece: `digits` holds a row for each window, and `targets` each column's base, or
    /// nothing if the columns are the bases in order.
    pub(crate) fn add(
        &self,
        bases: Slice<'_, Raw<P>>,
        digits: SliceMut<'_, u32>,
        targets: Slice<'_, u32>,
        mut scratch: Arena<'_>,
    ) -> Result<()> {
        let (stream, plan) = (&self.stream, &self.plan);
        let row_len = digits.len() / plan.rows;
        let tiles = Tiles {
            digits,
            targets,
            records: scratch.take(digits.len())?,
            groups: scratch.take(plan.groups())?,
            buckets: scratch.take(plan.buckets())?,
            windows: plan.windows,
            row_len: row_len as u32,
            group_bits: plan.group_bits(),
            row_groups: plan.row_groups(),
        };
        self.sort(tiles)?;

        let threads = plan.threads::<P>(stream.device(), row_len);
        let segments = Segments {
            ends: *tiles.buckets,
            buckets: self.buckets,
            partials: scratch.take(threads)?,
            owners: scratch.take(threads)?,
        };
        stream.launch(
            threads,
            Accumulate {
                segments,
                entries: *digits,
                bases,
            },
        )?;
        let strides =
            std::iter::successors(Some(1), |stride| Some(stride * Merge::<P::Field>::FAN_IN));
        strides
            .take_while(|&stride| (stride as usize) < threads)
            .try_for_each(|stride| stream.launch(threads, Merge { segments, stride }))
    }

    fn sort(&self, tiles: Tiles<'_>) -> Result<()> {
        let (stream, rows) = (&self.stream, self.plan.rows);
        let scan = |counters: SliceMut<'_, u32>, span: usize| {
            let scan = Scan {
                counters,
                run_ends: *tiles.groups,
                span: span as u32,
            };
            stream.launch(scan.threads(), scan)
        };
        stream.fill(tiles.groups, 0)?;
        stream.fill(tiles.buckets, 0)?;
        stream.launch(tiles.coarse_threads(rows), Count::<false>(tiles))?;
        scan(tiles.groups, tiles.groups.len())?;
        stream.launch(tiles.coarse_threads(rows), Scatter::<false>(tiles))?;
        stream.launch(tiles.fine_threads(rows), Count::<true>(tiles))?;
        scan(tiles.buckets, 1 << tiles.group_bits)?;
        stream.launch(tiles.fine_threads(rows), Scatter::<true>(tiles))
    }

    /// Waits for the result. For each bank in turn: for each bit of a bucket's index, the sum of the
    /// buckets that have it; and then the sum of them all.
    pub(crate) fn reduce(self, mut scratch: Arena<'_>) -> Result<Vec<P::Curve>> {
        self.check_scratch(scratch)?;
        let (stream, bank_bits) = (&self.stream, self.plan.bank_bits);
        for step in 0..bank_bits {
            let fold = Fold {
                buckets: self.buckets,
                bank_bits,
                step,
            };
            stream.launch(fold.threads(), fold)?;
        }
        let sums = scratch.take(self.plan.bit_sums())?;
        stream.launch(
            sums.len(),
            Gather {
                buckets: *self.buckets,
                sums,
                bank_bits,
            },
        )?;
        Ok(stream
            .to_vec(*sums)?
            .into_iter()
            .map(P::from_jacobian)
            .collect())
    }
}
