//! A request as a file: protobuf's JSON form of `cuzk.v1.SubmitProofRequest`.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{Error, Kind, Request, Result};

/// The longest JSON that is read. A full 32 GiB WindowPoSt partition has 78 MB.
pub const MAX_JSON_BYTES: usize = 128 << 20;

#[derive(Serialize, Deserialize)]
struct Document {
    proof_kind: String,
    #[serde(default)]
    registered_proof: u64,
    #[serde(default)]
    sector_size: u64,
    #[serde(default)]
    partition_index: u32,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    randomness: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    comm_r_old: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    comm_r_new: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    comm_d_new: String,
    vanilla_proofs: Vec<String>,
}

fn protocol_name(kind: Kind) -> &'static str {
    match kind {
        Kind::PoRep => "POREP_SEAL_COMMIT",
        Kind::Snap => "SNAP_DEALS_UPDATE",
        Kind::WindowPoSt => "WINDOW_POST_PARTITION",
        Kind::WinningPoSt => "WINNING_POST",
    }
}

impl Request {
    /// One JSON object with the protocol's field names: `proof_kind` by name, numbers as numbers, and
    /// bytes in base64. Protobuf's JSON parsers read it as a `SubmitProofRequest`.
    pub fn to_json(&self) -> Vec<u8> {
        let text = |bytes: &Vec<u8>| BASE64_STANDARD.encode(bytes);
        serde_json::to_vec(&Document {
            proof_kind: protocol_name(self.kind).to_owned(),
            registered_proof: self.registered_proof,
            sector_size: self.sector_size,
            partition_index: self.partition_index,
            randomness: text(&self.randomness),
            comm_r_old: text(&self.comm_r_old),
            comm_r_new: text(&self.comm_r_new),
            comm_d_new: text(&self.comm_d_new),
            vanilla_proofs: self.vanilla_proofs.iter().map(text).collect(),
        })
        .expect("numbers, strings and lists always serialise")
    }

    /// Reads what [`Self::to_json`] writes, and ignores other fields. The request is not checked.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        if json.len() > MAX_JSON_BYTES {
            return Err(Error::Json(format!(
                "it is over {} MiB",
                MAX_JSON_BYTES >> 20
            )));
        }
        let document: Document =
            serde_json::from_slice(json).map_err(|error| Error::Json(error.to_string()))?;
        let is_named = |&kind: &Kind| protocol_name(kind) == document.proof_kind;
        let bytes = |field: &str, text: &str| {
            BASE64_STANDARD
                .decode(text)
                .map_err(|error| Error::Json(format!("{field} is not base64: {error}")))
        };
        let proofs = document.vanilla_proofs.iter();
        Ok(Self {
            kind: (Kind::ALL.into_iter().find(is_named))
                .ok_or_else(|| Error::Json("proof_kind names no kind".to_owned()))?,
            registered_proof: document.registered_proof,
            sector_size: document.sector_size,
            vanilla_proofs: proofs
                .map(|text| bytes("a vanilla proof", text))
                .collect::<Result<_>>()?,
            randomness: bytes("randomness", &document.randomness)?,
            partition_index: document.partition_index,
            comm_r_old: bytes("comm_r_old", &document.comm_r_old)?,
            comm_r_new: bytes("comm_r_new", &document.comm_r_new)?,
            comm_d_new: bytes("comm_d_new", &document.comm_d_new)?,
        })
    }
}
