//! Why a C1 is refused.

use std::{fmt, io};

use crate::{MAX_C1_BYTES, ProofType, UnknownProofType};

/// Why a C1 is refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum C1Error {
    /// The input could not be read.
    #[error("cannot read the C1: {0}")]
    Io(io::Error),
    /// The input is longer than [`MAX_C1_BYTES`].
    #[error("the C1 is larger than the limit of {} MiB", MAX_C1_BYTES >> 20)]
    TooLarge,
    /// There is no input.
    #[error("the C1 is empty")]
    Empty,
    /// The input ends in the middle of the JSON.
    #[error("the C1 is cut short: its JSON is unfinished after {0} bytes")]
    Cut(usize),
    /// The input is not JSON in UTF-8, or not that of a C1.
    #[error("not the UTF-8 JSON of a C1: {0}")]
    Json(serde_json::Error),
    /// A field that every C1 has is absent.
    #[error("not a C1: the JSON has no `{0}`")]
    Missing(&'static str),
    /// The wrapper's payload is not base64.
    #[error("`Phase1Out` is not base64: {0}")]
    Base64(base64::DecodeError),
    /// The proof type has an unknown name.
    #[error(transparent)]
    ProofType(#[from] UnknownProofType),
    /// Two parts of the input give different sector sizes.
    #[error("`{0}` does not agree with the proof type, {1}")]
    SizeMismatch(&'static str, ProofType),
    /// A commitment or the seed is all zeros, which the chain refuses.
    #[error("`{0}` is all zeros")]
    Zero(&'static str),
    /// A commitment is not below the field's modulus.
    #[error("`{0}` is not a field element")]
    NotCanonical(&'static str),
    /// There are more challenges than any proof type has.
    #[error("the C1 holds more challenges than any proof type has")]
    TooManyChallenges,
    /// The number of partitions is not the proof type's.
    #[error("the C1 has {found} partitions, but {proof_type} has {}", proof_type.partitions())]
    Partitions {
        /// The C1's proof type.
        proof_type: ProofType,
        /// Partitions in the C1.
        found: usize,
    },
    /// A partition has the wrong number of challenges.
    #[error("partition {partition} has {found} challenges, but needs {expected}")]
    Challenges {
        /// The partition, from 0.
        partition: usize,
        /// Challenges in it.
        found: usize,
        /// Challenges in a partition of this proof type.
        expected: usize,
    },
    /// The first challenge that is wrong.
    #[error("partition {partition}, challenge {challenge}: {fault}")]
    Challenge {
        /// The partition, from 0.
        partition: usize,
        /// The challenge within the partition, from 0.
        challenge: usize,
        /// What is wrong with it.
        fault: Fault,
    },
}

/// One of the openings of a challenge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opened {
    /// The node in tree D.
    Data,
    /// The node in tree R.
    Replica,
    /// The node's column.
    Column,
    /// The column of the DRG parent with this position, from 0.
    DrgParent(usize),
    /// The column of the expander parent with this position, from 0.
    ExpanderParent(usize),
}

impl fmt::Display for Opened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data => write!(f, "the data node (tree D)"),
            Self::Replica => write!(f, "the replica node (tree R)"),
            Self::Column => write!(f, "the challenged column (tree C)"),
            Self::DrgParent(i) => write!(f, "DRG parent {i} (tree C)"),
            Self::ExpanderParent(i) => write!(f, "expander parent {i} (tree C)"),
        }
    }
}

/// What is wrong with one challenge. Layers count from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// Its JSON is malformed.
    #[error("{0} of the challenge's JSON")]
    Json(serde_json::Error),
    /// Something other than an object stands in its place.
    #[error("it is not a JSON object")]
    NotAnObject,
    /// A list has the wrong length.
    #[error("it has {found} {what}, but needs {expected}")]
    Count {
        /// What the list holds.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length for this proof type.
        expected: usize,
    },
    /// A path does not have the levels and arities of its tree.
    #[error("the path of {0} does not have the shape of its tree")]
    PathShape(Opened),
    /// A column does not have one label for each layer.
    #[error("{0} does not have one label for each layer")]
    ColumnHeight(Opened),
    /// A value is not below the field's modulus.
    #[error("{0} holds a value that is not a field element")]
    NotCanonical(Opened),
    /// Another node is opened than the one that the statement and the graph call for.
    #[error(
        "{opened} opens node {found}, but this seed, replica_id and proof type call for node {expected}"
    )]
    WrongNode {
        /// The opening.
        opened: Opened,
        /// The node that it opens.
        found: u64,
        /// The node that it must open.
        expected: u64,
    },
    /// A leaf and its siblings do not hash to the root given with them.
    #[error("the path of {0} does not lead to its root")]
    Path(Opened),
    /// Tree D's root is not the statement's.
    #[error("the root of tree D is not comm_d")]
    CommD,
    /// The roots of trees C and R are not the statement's.
    #[error("the roots of trees C and R do not hash to comm_r")]
    CommR,
    /// A parent's column is from another tree than the node's own.
    #[error("{0} has another root than the challenged column")]
    CommC(Opened),
    /// A column does not hash to its leaf.
    #[error("the labels of {0} do not hash to its leaf")]
    ColumnHash(Opened),
    /// A label is not the hash of its parents' labels.
    #[error("the label in layer {0} is not the hash of its parents' labels")]
    Label(usize),
    /// A labeling proof does not repeat what the columns hold.
    #[error("the labeling proof of layer {0} disagrees with the opened columns")]
    LabelingProof(usize),
    /// The encoding proof does not repeat what the columns hold.
    #[error("the encoding proof disagrees with the opened columns")]
    EncodingProof,
    /// The replica's node is not the data's plus the last label.
    #[error("the replica node is not the data node plus the last label")]
    Encoding,
}
