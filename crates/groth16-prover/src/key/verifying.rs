//! The verifying key, and verification.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use blst::blst_p1_affine;
use blstrs::{Bls12, G1Affine, G2Affine, G2Prepared, Gt, Scalar};
use ff::PrimeField;
use group::Curve;
use pairing::{MillerLoopResult, MultiMillerLoop};
use rayon::prelude::*;

use super::NewFile;
use super::format::{COUNT_BYTES, HEAD_BYTES, IC, List, Source};
use crate::error::expect_count;
use crate::point::Point;
use crate::{Error, Group, KeyFault, Proof, Result};

/// The points of a verifying key, in the order of its file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct VerifyingPoints {
    pub alpha_g1: G1Affine,
    pub beta_g1: G1Affine,
    pub beta_g2: G2Affine,
    pub gamma_g2: G2Affine,
    pub delta_g1: G1Affine,
    pub delta_g2: G2Affine,
    /// (β A(τ) + α B(τ) + C(τ)) / γ, for each input. The first is for the constant one.
    pub ic: Vec<G1Affine>,
}

impl VerifyingPoints {
    /// Reads the whole of a `.vk`, whose length agrees with its count.
    fn decode(bytes: &[u8]) -> Result<Self, KeyFault> {
        fn take<P: Point>(bytes: &mut &[u8], name: impl fmt::Display) -> Result<P, KeyFault> {
            let point = bytes
                .split_off(..P::GROUP.point_bytes())
                .and_then(P::decode_on_curve);
            point
                .filter(P::is_valid)
                .ok_or_else(|| KeyFault::VerifyingPoint(name.to_string()))
        }
        let head = &mut &bytes[..HEAD_BYTES];
        let ic = bytes[HEAD_BYTES + COUNT_BYTES..].par_chunks(Group::G1.point_bytes());
        Ok(Self {
            alpha_g1: take(head, "alpha_g1")?,
            beta_g1: take(head, "beta_g1")?,
            beta_g2: take(head, "beta_g2")?,
            gamma_g2: take(head, "gamma_g2")?,
            delta_g1: take(head, "delta_g1")?,
            delta_g2: take(head, "delta_g2")?,
            ic: ic
                .enumerate()
                .map(|(index, mut bytes)| take(&mut bytes, format_args!("ic[{index}]")))
                .collect::<Result<_, _>>()?,
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.extend(self.alpha_g1.to_uncompressed());
        bytes.extend(self.beta_g1.to_uncompressed());
        bytes.extend(self.beta_g2.to_uncompressed());
        bytes.extend(self.gamma_g2.to_uncompressed());
        bytes.extend(self.delta_g1.to_uncompressed());
        bytes.extend(self.delta_g2.to_uncompressed());
        bytes.extend((self.ic.len() as u32).to_be_bytes());
        bytes.extend(self.ic.iter().flat_map(G1Affine::to_uncompressed));
        bytes
    }
}

/// A verifying key with every point checked, and prepared for verifying. Clones share it.
#[derive(Clone)]
pub struct VerifyingKey(Arc<Prepared>);

struct Prepared {
    points: VerifyingPoints,
    alpha_beta: Gt,
    minus_gamma: G2Prepared,
    minus_delta: G2Prepared,
    /// `ic` without its first point.
    input_bases: Vec<blst_p1_affine>,
}

impl VerifyingKey {
    /// Reads a `.vk` file, or the start of a `.params` file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = Source::open(path.as_ref())?;
        Self::read(&source, source.ic()?)
    }

    pub(super) fn read(source: &Source, ic: List) -> Result<Self> {
        if ic.count == 0 {
            let part = format!("{IC}, or more");
            return Err(source.fault(KeyFault::Count {
                part,
                expected: 1,
                found: 0,
            }));
        }
        let mut bytes = vec![0; ic.end() as usize];
        source.read_at(0, &mut bytes)?;
        let points = VerifyingPoints::decode(&bytes).map_err(|fault| source.fault(fault))?;
        Ok(Self(Arc::new(Prepared {
            alpha_beta: blstrs::pairing(&points.alpha_g1, &points.beta_g2),
            minus_gamma: (-points.gamma_g2).into(),
            minus_delta: (-points.delta_g2).into(),
            input_bases: points.ic[1..].iter().map(|point| *point.as_ref()).collect(),
            points,
        })))
    }

    /// The bytes of the `.vk` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.points().encode()
    }

    /// Writes a new `.vk` file. An existing file is an error, and a failure leaves none.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let file = NewFile::create(path.as_ref())?;
        file.write_at(0, &self.to_bytes())?;
        file.publish()
    }

    /// The number of public inputs that [`Self::verify`] takes: the circuit's, less the constant.
    pub fn public_inputs(&self) -> usize {
        self.0.input_bases.len()
    }

    /// Checks a proof against the public inputs, given without the constant one.
    ///
    /// It holds if e(A, B) = e(α, β) e(ic₀ + Σ xᵢ icᵢ, γ) e(C, δ); otherwise the error is
    /// [`Error::InvalidProof`].
    pub fn verify(&self, proof: &Proof, public_inputs: &[Scalar]) -> Result<()> {
        expect_count("public inputs", self.public_inputs(), public_inputs.len())?;
        let key = &*self.0;
        let scalars: Vec<_> = public_inputs.iter().flat_map(Scalar::to_bytes_le).collect();
        let inputs = G1Affine::msm(&key.input_bases, &scalars, Scalar::NUM_BITS) + key.points.ic[0];
        let product = Bls12::multi_miller_loop(&[
            (&proof.a(), &proof.b().into()),
            (&inputs.to_affine(), &key.minus_gamma),
            (&proof.c(), &key.minus_delta),
        ]);
        if product.final_exponentiation() == key.alpha_beta {
            Ok(())
        } else {
            Err(Error::InvalidProof)
        }
    }

    pub(crate) fn points(&self) -> &VerifyingPoints {
        &self.0.points
    }
}

impl PartialEq for VerifyingKey {
    fn eq(&self, other: &Self) -> bool {
        self.points() == other.points()
    }
}

impl Eq for VerifyingKey {}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerifyingKey")
            .field("public_inputs", &self.public_inputs())
            .finish_non_exhaustive()
    }
}
