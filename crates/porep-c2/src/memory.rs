//! Shares a RAM limit between witnesses and pinned memory. The figures are estimates, rounded up.

use groth16_prover::{Backend, Limits, Query};
use porep_circuit::{ProofType, SectorSize, Variant};

use crate::{Error, KeyStore, Result, pipeline::MAX_BATCH};

/// One batch on the device and one ready for it. More would not make the device busier.
const FULL_DEPTH: usize = 2 * MAX_BATCH;

/// The packed witness of one partition.
const fn witness_bytes(size: SectorSize) -> u64 {
    if size.is_production() {
        88 << 20
    } else {
        8 << 20
    }
}

/// The shape, the driver and one C1 being parsed, and as much again for pinned staging buffers.
const fn overhead_bytes(size: SectorSize) -> u64 {
    if size.is_production() {
        2 << 30
    } else {
        512 << 20
    }
}

/// The most witnesses that may exist at once: at least one sector's, or else an error.
pub(crate) fn depth(
    limit: Option<u64>,
    backend: &Backend,
    keys: &KeyStore,
    size: SectorSize,
) -> Result<usize> {
    let Some(limit) = limit else {
        return Ok(FULL_DEPTH);
    };
    let mut fixed = overhead_bytes(size);
    if matches!(backend, Backend::Cpu) {
        // The CPU holds the whole key, and about four vectors of scalars over the domain.
        let (key, _) = keys.proving_key(size)?;
        fixed += key.bytes() + 4 * 32 * key.count(Query::H) as u64;
    }
    depth_within(limit, fixed, size)
}

fn depth_within(limit: u64, fixed: u64, size: SectorSize) -> Result<usize> {
    let variant = Variant::V1_1;
    let needed = fixed + ProofType { size, variant }.partitions() as u64 * witness_bytes(size);
    if limit < needed {
        return Err(Error::RamLimit {
            size,
            needed,
            limit,
        });
    }
    Ok(FULL_DEPTH.min(((limit - fixed) / witness_bytes(size)) as usize))
}

/// What the GPU back end may plan with, once `depth` witnesses have their share of the limit.
pub(crate) fn limits(
    limit: Option<u64>,
    depth: usize,
    size: SectorSize,
    variables: usize,
) -> Limits {
    let unpinned = overhead_bytes(size) / 2 + depth as u64 * witness_bytes(size);
    // A witness has a bit for each variable, and a position and a scalar for each wide value.
    let wide_bytes = witness_bytes(size) as usize - variables / 8;
    Limits {
        pinned_bytes: limit.map_or(usize::MAX, |limit| limit.saturating_sub(unpinned) as usize),
        wide_values: Some(wide_bytes / (4 + 32)),
    }
}

#[cfg(test)]
mod tests {
    use porep_circuit::{Sample, circuit};

    use super::*;

    #[test]
    fn less_ram_means_a_shallower_pipeline_until_one_sector_does_not_fit() {
        let depth = |mib: u64| depth_within(mib << 20, 1000 << 20, SectorSize::GiB32);
        assert_eq!(depth(1 << 20).unwrap(), 40);
        assert_eq!(depth(1880).unwrap(), 10);
        let message = depth(1879).unwrap_err().to_string();
        assert!(message.contains("1880 MiB") && message.contains("1879 MiB"));
    }

    #[test]
    fn pinned_memory_gets_what_the_witnesses_leave() {
        let limits = limits(Some(16 << 30), 40, SectorSize::GiB32, 0);
        assert_eq!(limits.pinned_bytes >> 20, 16 * 1024 - 1024 - 40 * 88);
    }

    #[test]
    fn witnesses_are_no_larger_than_estimated() {
        for size in [SectorSize::MiB512, SectorSize::GiB64] {
            let c1 = Sample::new(size, 0).generate();
            let witness = circuit::witness(size, &c1.partitions()[0]).unwrap();
            let bytes = size_of_val(witness.bits())
                + size_of_val(witness.wide_positions())
                + size_of_val(witness.wide_values());
            assert!(bytes as u64 <= witness_bytes(size), "{size}: {bytes}");
            let limits = limits(None, 1, size, witness.variables());
            assert!(Some(witness.wide_values().len()) <= limits.wide_values);
        }
    }
}
