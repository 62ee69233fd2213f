//! Damaged keys are refused before proving, by name, and left as they are.

use std::fs;
use std::ops::Range;

use groth16_prover::{Backend, Error, KeyFault, KeyFile, Query, VerifyingKey};

use crate::circuits::Sample;
use crate::setup::{bellperson_key, file_of, key_bytes, load};

const CIRCUIT: Sample = Sample::Boolean {
    gates: 50,
    values: 0,
};

fn good_key() -> (Vec<u8>, KeyFile) {
    let bytes = key_bytes(&bellperson_key(CIRCUIT));
    let opened = KeyFile::open(file_of(&bytes)).unwrap();
    (bytes, opened)
}

fn point_bytes(key: &KeyFile, query: Query, index: usize) -> Range<usize> {
    let size = query.group().point_bytes();
    let start = key.offset(query) as usize + index * size;
    start..start + size
}

fn refusal(backend: &Backend, bytes: &[u8], circuit: Sample) -> KeyFault {
    let file = file_of(bytes);
    let error = load(backend, &file, circuit)
        .err()
        .expect("the key is refused");
    let message = error.to_string();
    assert!(message.contains(file.path().to_str().unwrap()), "{message}");
    assert!(message.contains("expected"), "{message}");
    assert!(fs::read(&file).unwrap() == bytes);
    match error {
        Error::Key { fault, .. } => fault,
        other => panic!("{other:?}"),
    }
}

fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 0x80 >> (bit % 8);
    bytes
}

pub fn empty_text_and_cut_files_are_refused() {
    let (bytes, key) = good_key();
    let page = "<html><body>502 Bad Gateway</body></html>\n";
    let long_page = page.repeat(1000);
    let cuts = [
        0,
        100,
        868,
        key.offset(Query::H) as usize - 1,
        bytes.len() / 2,
        bytes.len() - 1,
    ];
    let cut = cuts.iter().map(|&length| &bytes[..length]);
    for damaged in cut.chain([page.as_bytes(), long_page.as_bytes()]) {
        let fault = refusal(&Backend::Cpu, damaged, CIRCUIT);
        assert!(matches!(fault, KeyFault::Short { found, .. } if found == damaged.len() as u64));
    }
}

pub fn a_missing_file_and_a_directory_are_refused() {
    let directory = tempfile::tempdir().unwrap();
    for path in [directory.path(), &directory.path().join("missing")] {
        assert!(matches!(KeyFile::open(path), Err(Error::Io { path: named, .. }) if named == path));
        assert!(matches!(VerifyingKey::open(path), Err(Error::Io { .. })));
    }
}

pub fn a_count_or_a_verifying_key_one_bit_off_is_refused() {
    let (bytes, key) = good_key();
    let count_ends = Query::ALL.map(|query| key.offset(query) as usize);
    let counts = count_ends
        .into_iter()
        .chain([868])
        .flat_map(|end| 8 * (end - 4)..8 * end);
    let points = (0..8 * key.verifying_key().to_bytes().len()).step_by(48);
    for bit in counts.chain(points) {
        refusal(&Backend::Cpu, &flipped(&bytes, bit), CIRCUIT);
    }
}

pub fn a_key_one_bit_off_is_refused(backend: &Backend) {
    let (bytes, key) = good_key();
    for query in Query::ALL {
        let (last, bits) = (key.count(query) - 1, 8 * query.group().point_bytes());
        // The three flags, the top of y, which is then out of range, and the ends of x and y.
        for (index, bit) in [
            (0, 0),
            (1, 1),
            (2, 2),
            (3, bits / 2),
            (4, bits / 2 - 1),
            (last, bits - 1),
        ] {
            let damaged = flipped(&bytes, 8 * point_bytes(&key, query, index).start + bit);
            assert_eq!(
                refusal(backend, &damaged, CIRCUIT),
                KeyFault::QueryPoint { query, index }
            );
        }
    }
}

pub fn an_infinite_point_is_refused(backend: &Backend) {
    let (bytes, key) = good_key();
    for (query, flags) in [
        (Query::H, 0x40),
        (Query::L, 0),
        (Query::BG2, 0x40),
        (Query::BG2, 0),
    ] {
        let (mut damaged, point) = (bytes.clone(), point_bytes(&key, query, 5));
        damaged[point.clone()].fill(0);
        damaged[point.start] = flags;
        assert_eq!(
            refusal(backend, &damaged, CIRCUIT),
            KeyFault::QueryPoint { query, index: 5 }
        );
    }
}

pub fn a_key_of_another_size_is_refused(backend: &Backend) {
    let (bytes, _) = good_key();
    for (gates, list) in [(49, "ic list"), (51, "l query"), (99, "h query")] {
        let fault = refusal(backend, &bytes, Sample::boolean(gates));
        assert!(
            matches!(&fault, KeyFault::Count { part, .. } if part.contains(list)),
            "{fault}"
        );
    }
}

pub fn trailing_bytes_are_ignored(backend: &Backend) {
    let (mut bytes, key) = good_key();
    assert_eq!(key.bytes(), bytes.len() as u64);
    bytes.extend([0xff; 612]);
    let prover = load(backend, &file_of(&bytes), CIRCUIT).unwrap();
    prover
        .prove(&[CIRCUIT.witness()], |_| ())
        .into_proofs()
        .unwrap();
}
