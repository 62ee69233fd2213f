//! From bytes to a checked [`C1`].

use std::{borrow::Cow, collections::BTreeMap, fs::File, io::Read, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use blstrs::Scalar;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{
    C1, C1Error, check,
    json::Bytes,
    split::{Split, split},
};
use crate::{ProofType, Statement};

/// The longest input that is read: 1 GiB. The longest C1, that of a non-interactive 64 GiB sector
/// in lotus-bench's wrapper, is about two thirds of that.
pub const MAX_C1_BYTES: u64 = 1 << 30;

/// For each partition, the position of each of its challenges in [`Split::objects`].
type Outline = Vec<Vec<u32>>;

/// The top level of a C1 or of its wrapper, whose keys come in any order.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Document<'a, Proofs> {
    registered_proof: Option<String>,
    vanilla_proofs: Option<Proofs>,
    comm_r: Option<Bytes>,
    comm_d: Option<Bytes>,
    replica_id: Option<Bytes>,
    seed: Option<Bytes>,
    ticket: Option<Bytes>,
    #[serde(borrow, rename = "Phase1Out", alias = "phase1Out", alias = "phase1out")]
    wrapped: Option<Base64<'a>>,
    #[serde(rename = "SectorNum", alias = "sectorNum", alias = "sectornum")]
    sector_number: Option<u64>,
    #[serde(rename = "SectorSize", alias = "sectorSize", alias = "sectorsize")]
    sector_size: Option<u64>,
}

#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

/// Reads all of `input`, and stops with an error once it passes [`MAX_C1_BYTES`].
pub fn read_limited(input: impl Read) -> Result<Vec<u8>, C1Error> {
    let mut bytes = Vec::new();
    let mut input = input.take(MAX_C1_BYTES + 1);
    within_limit(input.read_to_end(&mut bytes).map_err(C1Error::Io)? as u64)?;
    Ok(bytes)
}

fn within_limit(bytes: u64) -> Result<(), C1Error> {
    if bytes > MAX_C1_BYTES {
        return Err(C1Error::TooLarge);
    }
    Ok(())
}

impl C1 {
    /// Reads and checks a file, as [`C1::from_json`] does. One that is too large is not read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, C1Error> {
        Self::from_json(&Self::read_file(path)?)
    }

    /// The bytes of a file of at most [`MAX_C1_BYTES`], for [`C1::from_json`].
    pub fn read_file(path: impl AsRef<Path>) -> Result<Vec<u8>, C1Error> {
        let file = File::open(path).map_err(C1Error::Io)?;
        within_limit(file.metadata().map_err(C1Error::Io)?.len())?;
        read_limited(file)
    }

    /// Reads and checks the JSON that `filecoin-proofs-api` writes, bare or in the wrapper of
    /// lotus-bench and Curio. Challenges are parsed and checked in parallel.
    pub fn from_json(json: &[u8]) -> Result<Self, C1Error> {
        within_limit(json.len() as u64)?;
        Self::from_document(json, true)
    }

    /// Converts and checks a `filecoin_proofs_api::seal::SealCommitPhase1Output`.
    pub fn from_api_output(output: &impl Serialize) -> Result<Self, C1Error> {
        Self::from_json(&serde_json::to_vec(output).map_err(C1Error::Json)?)
    }

    /// Converts and checks a `filecoin_proofs::SealCommitPhase1Output`, which has no proof type.
    pub fn from_output(proof_type: ProofType, output: &impl Serialize) -> Result<Self, C1Error> {
        let json = serde_json::to_vec(output).map_err(C1Error::Json)?;
        let Split { outline, objects } = split(&json, 1)?;
        let document: Document<Outline> = parse(&outline, &json)?;
        let proofs = required(document.vanilla_proofs.as_ref(), "vanilla_proofs")?;
        check::check(document.statement(proof_type)?, proofs, &objects)
    }

    fn from_document(json: &[u8], may_be_wrapper: bool) -> Result<Self, C1Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        if json.trim_ascii().is_empty() {
            return Err(C1Error::Empty);
        }
        let Split { outline, objects } = split(json, 2)?;
        let document: Document<BTreeMap<String, Outline>> = parse(&outline, json)?;
        if may_be_wrapper && let Some(Base64(text)) = &document.wrapped {
            let inner = BASE64_STANDARD.decode(&**text).map_err(C1Error::Base64)?;
            let c1 = Self::from_document(&inner, false)?;
            // Go writes zero for a field that was never set.
            if ![0, c1.size().bytes()].contains(&document.sector_size.unwrap_or(0)) {
                return Err(C1Error::SizeMismatch("SectorSize", c1.proof_type()));
            }
            return Ok(Self {
                sector_number: document.sector_number,
                ..c1
            });
        }

        let proof_type: ProofType =
            required(document.registered_proof.as_ref(), "registered_proof")?.parse()?;
        let by_type = required(document.vanilla_proofs.as_ref(), "vanilla_proofs")?;
        // The one key names the tree's shape, so upstream writes V1 there whatever the variant.
        let proofs = match by_type.first_key_value() {
            Some((key, proofs))
                if by_type.len() == 1 && key.parse::<ProofType>()?.size == proof_type.size =>
            {
                proofs
            }
            _ => return Err(C1Error::SizeMismatch("vanilla_proofs", proof_type)),
        };
        check::check(document.statement(proof_type)?, proofs, &objects)
    }
}

/// Parses the outline of `json`.
fn parse<'a, Proofs: Deserialize<'a>>(
    outline: &'a [u8],
    json: &[u8],
) -> Result<Document<'a, Proofs>, C1Error> {
    serde_json::from_slice(outline).map_err(|in_outline| {
        // Only an error found in the whole text has a line and column that its author can use.
        let error = serde_json::from_slice::<Document<IgnoredAny>>(json)
            .err()
            .unwrap_or(in_outline);
        if error.is_eof() {
            C1Error::Cut(json.len())
        } else {
            C1Error::Json(error)
        }
    })
}

fn required<T>(field: Option<T>, name: &'static str) -> Result<T, C1Error> {
    field.ok_or(C1Error::Missing(name))
}

impl<Proofs> Document<'_, Proofs> {
    fn statement(&self, proof_type: ProofType) -> Result<Statement, C1Error> {
        let nonzero = |field, name| match required(field, name)? {
            bytes if bytes == [0; 32] => Err(C1Error::Zero(name)),
            bytes => Ok(bytes),
        };
        let element = |field, name| {
            Option::from(Scalar::from_bytes_le(&nonzero(field, name)?))
                .ok_or(C1Error::NotCanonical(name))
        };
        Ok(Statement {
            proof_type,
            replica_id: element(self.replica_id, "replica_id")?,
            comm_d: element(self.comm_d, "comm_d")?,
            comm_r: element(self.comm_r, "comm_r")?,
            seed: nonzero(self.seed, "seed")?,
            ticket: required(self.ticket, "ticket")?,
        })
    }
}
