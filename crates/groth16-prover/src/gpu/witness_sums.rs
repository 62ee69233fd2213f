//! The sums of a whole batch's witnesses with one of the queries L, A and B.
//!
//! The query's points come by once. Each is added once for the bits of all the witnesses together,
//! and the few wide values go through an ordinary sum for each witness.

use gpu_device::Arena;
use gpu_msm::{BitSums, Density, Plan, Point, Sum};

use super::key::DeviceKey;
use super::transport::Transport;
use super::witness::Batch;
use crate::{Query, Result};

/// How many bitmaps share their buckets: as many as the memory holds, while the buckets stay few
/// beside the additions that sharing saves.
fn bitmaps_per_group<P: Point>(bitmaps: usize, bases: usize, budget: usize) -> usize {
    let fits = |&each: &usize| {
        let groups = bitmaps.div_ceil(each);
        8 << each <= bases
            && Plan::for_bitmaps(each).is_ok_and(|plan| groups * plan.bucket_bytes::<P>() <= budget)
    };
    let most = (1..=bitmaps).rev().find(fits).unwrap_or(1);
    bitmaps.div_ceil(bitmaps.div_ceil(most))
}

pub(super) fn witness_sums<P: Point>(
    query: Query,
    density: &Density,
    batch: &Batch<'_>,
    key: &mut DeviceKey,
    transport: &mut Transport,
    mut arena: Arena<'_>,
) -> Result<Vec<P::Curve>> {
    let (stream, count, room) = (
        transport.stream.clone(),
        batch.witnesses.len(),
        arena.remaining(),
    );
    let (words, each) = (
        batch.bitmaps.len() / count,
        bitmaps_per_group::<P>(count, density.bases(), room / 8),
    );
    let mut bits = Vec::new();
    for first in (0..count).step_by(each) {
        let end = count.min(first + each);
        bits.push((
            BitSums::<P>::new(&stream, end - first, &mut arena)?,
            *batch.bitmaps.slice(first * words..end * words),
        ));
    }
    let mut wide = Vec::new();
    for witness in &batch.witnesses {
        let plan =
            Plan::for_scalars::<P>(witness.values.len().min(density.bases()), room / 3 / count);
        wide.push((Sum::<P>::new(&stream, plan, &mut arena)?, witness));
    }

    let slots = key.slots::<P>(query, &mut arena)?;
    key.for_each_chunk(query, slots, transport, |chunk| {
        for (sums, bitmaps) in &mut bits {
            sums.add(chunk, density, *bitmaps, arena)?;
        }
        let variables = density.positions(chunk.range());
        for (sum, witness) in &mut wide {
            let before = |variable| {
                witness
                    .job
                    .witness
                    .wide_positions()
                    .partition_point(|&position| (position as usize) < variable)
            };
            let within = before(variables.start)..before(variables.end);
            sum.add_sparse(
                chunk,
                density,
                *witness.positions.slice(within.clone()),
                *witness.values.slice(within),
                arena,
            )?;
        }
        Ok(())
    })?;

    let mut totals = Vec::new();
    for (sums, _) in bits {
        totals.extend(sums.finish(arena)?);
    }
    for (total, (sum, _)) in totals.iter_mut().zip(wide) {
        *total += sum.finish(arena)?;
    }
    Ok(totals)
}
