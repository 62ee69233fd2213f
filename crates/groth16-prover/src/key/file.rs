//! An opened `.params` file.

use std::path::Path;

use rayon::prelude::*;

use super::format::{IC, Sections, Source};
use crate::point::Point;
use crate::progress::Meter;
use crate::{Error, KeyFault, Layout, Query, Result, VerifyingKey};

/// An opened `.params` file, which many threads may read at once.
///
/// Opening reads the verifying key and the queries' counts. The queries' points stay in the file
/// until a [`crate::Prover`] loads them, and are checked then.
#[derive(Debug)]
pub struct KeyFile {
    source: Source,
    sections: Sections,
    verifying_key: VerifyingKey,
}

impl KeyFile {
    /// Opens a key, and checks its verifying key and that no list is cut short.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = Source::open(path.as_ref())?;
        let sections = Sections::read(&source)?;
        let verifying_key = VerifyingKey::read(&source, sections.ic)?;
        let key = Self {
            source,
            sections,
            verifying_key,
        };
        key.expect_count(Query::BG2, key.count(Query::BG1), key.count(Query::BG2))?;
        Ok(key)
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The verifying key at the start of the file.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.verifying_key
    }

    /// The number of points in `query`.
    pub fn count(&self, query: Query) -> usize {
        self.sections.query(query).count
    }

    /// Where in the file the first point of `query` is.
    pub fn offset(&self, query: Query) -> u64 {
        self.sections.query(query).offset(0)
    }

    /// The key's size, without any bytes that follow the last query.
    pub fn bytes(&self) -> u64 {
        self.sections.query(Query::BG2).end()
    }

    /// Checks that every list has the length that a circuit calls for.
    pub fn check_layout(&self, layout: &Layout) -> Result<()> {
        self.expect_count(IC, layout.inputs(), self.sections.ic.count)?;
        let check = |query| self.expect_count(query, layout.count(query), self.count(query));
        Query::ALL.into_iter().try_for_each(check)
    }

    fn expect_count(&self, part: impl ToString, expected: usize, found: usize) -> Result<()> {
        if found != expected {
            let part = part.to_string();
            return Err(self.source.fault(KeyFault::Count {
                part,
                expected,
                found,
            }));
        }
        Ok(())
    }

    /// Fills `out` with the encoded points of `query`, from `offset` bytes into it.
    pub(crate) fn read_bytes(&self, query: Query, offset: usize, out: &mut [u8]) -> Result<()> {
        let list = self.sections.query(query);
        let start = list.offset(0) + offset as u64;
        debug_assert!(start + out.len() as u64 <= list.end());
        self.source.read_at(start, out)
    }

    /// The error for a point of `query` that does not decode.
    pub(crate) fn bad_point(&self, query: Query, index: usize) -> Error {
        self.source.fault(KeyFault::QueryPoint { query, index })
    }

    /// Decodes all of `query` on the CPU, and advances `meter` by its bytes.
    pub(crate) fn decode<P: Point>(&self, query: Query, meter: &Meter<'_>) -> Result<Vec<P::Raw>> {
        const RUN: usize = 1 << 12;
        let size = P::GROUP.point_bytes();
        let mut points: Vec<_> =
            rayon::iter::repeat_n(P::Raw::default(), self.count(query)).collect();
        let runs = points.par_chunks_mut(RUN).enumerate();
        runs.try_for_each_init(Vec::new, |bytes, (run, points)| -> Result<()> {
            bytes.resize(points.len() * size, 0);
            self.read_bytes(query, run * RUN * size, bytes)?;
            for (index, (point, bytes)) in
                (run * RUN..).zip(points.iter_mut().zip(bytes.chunks(size)))
            {
                let decoded =
                    P::decode_on_curve(bytes).ok_or_else(|| self.bad_point(query, index))?;
                *point = *decoded.as_ref();
            }
            meter.advance(bytes.len() as u64);
            Ok(())
        })?;
        Ok(points)
    }
}
