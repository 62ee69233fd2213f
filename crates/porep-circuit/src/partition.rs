//! What the circuit reads for one partition, as plain data.

use blstrs::Scalar;

/// The inputs, public and private, of one Groth16 proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// Binds the labels to a miner, a sector, a ticket and the data.
    pub replica_id: Scalar,
    /// The root of tree D, over the data.
    pub comm_d: Scalar,
    /// The Poseidon hash of `comm_c` and `comm_r_last`.
    pub comm_r: Scalar,
    /// The root of tree C, over the hashes of the columns.
    pub comm_c: Scalar,
    /// The root of tree R, over the replica.
    pub comm_r_last: Scalar,
    /// The challenges, in the order in which they were derived.
    pub challenges: Vec<Challenge>,
}

/// Everything that is opened for one challenged node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// The challenged node.
    pub node: u64,
    /// The node's data, in tree D.
    pub data: Opening,
    /// The node's encoded data, in tree R.
    pub replica: Opening,
    /// The hash of the node's own column, in tree C. The circuit computes that column's labels.
    pub column_path: Opening,
    /// The columns of the node's parents in its own layer.
    pub drg_parents: Vec<Column>,
    /// The columns of the node's parents in the layer before.
    pub expander_parents: Vec<Column>,
}

/// A leaf of a Merkle tree with its path to the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    /// The leaf's value.
    pub leaf: Scalar,
    /// The leaf's position. Its digits, lowest first, are the positions within each level.
    pub index: u64,
    /// One fewer than its arity for each level, left to right, from leaf to root.
    pub siblings: Vec<Scalar>,
}

impl Opening {
    /// Each level's siblings and the position among them, from leaf to root of a tree with these
    /// arities. A level that the siblings do not reach has none.
    pub fn levels(&self, arities: &[usize]) -> impl Iterator<Item = (&[Scalar], usize)> {
        let (mut position, mut siblings) = (self.index as usize, &self.siblings[..]);
        arities.iter().map(move |&arity| {
            let level = siblings.split_off(..arity - 1).unwrap_or_default();
            let index = position % arity;
            position /= arity;
            (level, index)
        })
    }
}

/// A node's labels in all layers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// One label a layer, the first layer first.
    pub labels: Vec<Scalar>,
    /// The Poseidon hash of the labels, in tree C.
    pub opening: Opening,
}
