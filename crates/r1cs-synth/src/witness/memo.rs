//! Remembers where recent gadgets put their values, so that an equal one can copy them.

use std::collections::HashMap;
use std::ops::Range;

use blst::blst_fr;
use blstrs::Scalar;
use smallvec::SmallVec;

/// When this many are remembered, all are forgotten. It is enough for twenty paths of ten levels.
const CAPACITY: usize = 224;

#[derive(Default)]
pub(super) struct Memo {
    by_fingerprint: HashMap<u64, Entry>,
}

struct Entry {
    key: SmallVec<[Scalar; 17]>,
    /// Indices into the builder's wide values.
    values: Range<usize>,
    result: Scalar,
}

impl Memo {
    pub fn get(&self, key: &[Scalar]) -> Option<(Range<usize>, Scalar)> {
        let entry = self.by_fingerprint.get(&fingerprint(key))?;
        (*entry.key == *key).then(|| (entry.values.clone(), entry.result))
    }

    pub fn insert(&mut self, key: &[Scalar], values: Range<usize>, result: Scalar) {
        if self.by_fingerprint.len() == CAPACITY {
            self.clear();
        }
        self.by_fingerprint
            .reserve(CAPACITY - self.by_fingerprint.len());
        self.by_fingerprint.insert(
            fingerprint(key),
            Entry {
                key: key.into(),
                values,
                result,
            },
        );
    }

    pub fn clear(&mut self) {
        self.by_fingerprint.clear();
    }
}

fn fingerprint(key: &[Scalar]) -> u64 {
    key.iter().fold(0, |sum: u64, &element| {
        sum.rotate_left(7) ^ blst_fr::from(element).l[1]
    })
}
