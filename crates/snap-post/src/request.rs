//! A request as it arrives, unchecked.

use std::ops::RangeInclusive;

use blstrs::Scalar;
use rayon::prelude::*;

use crate::{CircuitId, Error, Fault, Kind, PoStType, Result, SectorSize};

/// The fields of Curio's `SubmitProofRequest` that decide a proof. Those that its kind does not use
/// are ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Any kind but PoRep.
    pub kind: Kind,
    /// The proof type's number: 0 to 4 for Snap and WinningPoSt, and 5 to 14 for WindowPoSt.
    pub registered_proof: u64,
    /// The proof type's sector size in bytes, or 0.
    pub sector_size: u64,
    /// In bincode: upstream's `PartitionProof` for each Snap partition in order, or its
    /// `FallbackPoStSectorProof` for each PoSt sector in any order.
    pub vanilla_proofs: Vec<Vec<u8>>,
    /// PoSt: the chain's 32 bytes, with the top two bits of the last already cleared.
    pub randomness: Vec<u8>,
    /// WindowPoSt: the partition's place in its proof. Only V1 challenges depend on it.
    pub partition_index: u32,
    /// Snap: the 32-byte commitment to the replica before the update.
    pub comm_r_old: Vec<u8>,
    /// Snap: the commitment to the replica after it.
    pub comm_r_new: Vec<u8>,
    /// Snap: the commitment to the new data.
    pub comm_d_new: Vec<u8>,
}

impl Request {
    /// A request with every other field empty or 0.
    pub fn new(kind: Kind, registered_proof: u64) -> Self {
        Self {
            kind,
            registered_proof,
            sector_size: 0,
            vanilla_proofs: Vec::new(),
            randomness: Vec::new(),
            partition_index: 0,
            comm_r_old: Vec::new(),
            comm_r_new: Vec::new(),
            comm_d_new: Vec::new(),
        }
    }

    /// The circuit that the request needs. This reads no vanilla proof, and takes no time.
    pub fn circuit(&self) -> Result<CircuitId> {
        let size = match self.kind {
            Kind::PoRep => return Err(Error::PoRep),
            Kind::Snap => self.numbered(SectorSize::ALL)?,
            Kind::WindowPoSt | Kind::WinningPoSt => self.post_type()?.size(),
        };
        if ![0, size.bytes()].contains(&self.sector_size) {
            return Err(Error::SectorSize {
                expected: size,
                found: self.sector_size,
            });
        }
        Ok(CircuitId::new(self.kind, size))
    }

    pub(crate) fn post_type(&self) -> Result<PoStType> {
        let post_type = self.numbered(PoStType::all())?;
        if post_type.circuit().kind != self.kind {
            return Err(self.unknown_type());
        }
        Ok(post_type)
    }

    /// The one of `types` that `registered_proof` names.
    fn numbered<T>(&self, types: impl IntoIterator<Item = T>) -> Result<T> {
        let index = usize::try_from(self.registered_proof).unwrap_or(usize::MAX);
        types.into_iter().nth(index).ok_or(self.unknown_type())
    }

    fn unknown_type(&self) -> Error {
        Error::ProofType {
            kind: self.kind,
            number: self.registered_proof,
        }
    }

    /// Maps each vanilla proof and its place in parallel, if their number is within `counts`.
    pub(crate) fn map_proofs<T: Send>(
        &self,
        counts: RangeInclusive<usize>,
        map: impl Fn(usize, &[u8]) -> Result<T, Fault> + Sync,
    ) -> Result<Vec<T>> {
        let found = self.vanilla_proofs.len();
        if !counts.contains(&found) {
            let (circuit, (least, most)) = (self.circuit()?, counts.into_inner());
            return Err(Error::ProofCount {
                circuit,
                least,
                most,
                found,
            });
        }
        let proofs = self.vanilla_proofs.par_iter().enumerate();
        first_error(proofs.map(|(index, bytes)| {
            map(index, bytes).map_err(|fault| Error::Vanilla { index, fault })
        }))
    }
}

/// All the values in order, or the error that comes first in that order.
pub(crate) fn first_error<T: Send, E: Send>(
    results: impl IndexedParallelIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    results.collect::<Vec<_>>().into_iter().collect()
}

/// Reads one of a request's 32-byte fields.
pub(crate) fn element(field: &'static str, bytes: &[u8]) -> Result<Scalar> {
    let found = bytes.len();
    let bytes = bytes
        .try_into()
        .map_err(|_| Error::FieldLength { field, found })?;
    Option::from(Scalar::from_bytes_le(bytes)).ok_or(Error::NotCanonical(field))
}
