//! The table that stores each distinct coefficient once.

use std::collections::HashMap;

use blst::blst_fr;
use blstrs::Scalar;
use ff::Field;

/// Entries in the cache of recent look-ups. Real circuits have a few thousand coefficients.
const RECENT: usize = 1 << 14;

pub(super) struct Coefficients {
    values: Vec<Scalar>,
    indices: HashMap<[u64; 4], u32>,
    /// A guess at the index, by the low bits of the Montgomery form; it spares the map's slow hash.
    recent: Vec<u32>,
}

impl Coefficients {
    pub fn new() -> Self {
        let mut table = Self {
            values: Vec::new(),
            indices: HashMap::new(),
            recent: vec![0; RECENT],
        };
        table.insert(Scalar::ONE);
        table.insert(-Scalar::ONE);
        table
    }

    /// The index of `value`, which is added if it is new.
    #[inline]
    pub fn index(&mut self, value: Scalar) -> u32 {
        let place = (blst_fr::from(value).l[1] >> 8) as usize % RECENT;
        if self.values[self.recent[place] as usize] != value {
            self.recent[place] = self.insert(value);
        }
        self.recent[place]
    }

    fn insert(&mut self, value: Scalar) -> u32 {
        *self
            .indices
            .entry(blst_fr::from(value).l)
            .or_insert_with(|| {
                self.values.push(value);
                (self.values.len() - 1) as u32
            })
    }

    pub fn into_values(self) -> Vec<Scalar> {
        self.values
    }
}
