//! With bellperson's key and the same r and s, our proofs are bellperson's, byte for byte.

use bellperson::groth16::create_proof_batch;
use blstrs::Scalar;
use ff::Field;
use groth16_prover::{Backend, Blinding, Job, Layout, Query, Rows};

use crate::circuits::Sample;
use crate::setup::{bellperson_key, file_of, key_bytes, load, proof_bytes, seeded};

/// Proves `count` witnesses in one call. Those that `with_rows` picks bring their own rows.
fn compare(backend: &Backend, circuit: Sample, count: u64, with_rows: fn(usize) -> bool) {
    let key = bellperson_key(circuit);
    let prover = load(backend, &file_of(&key_bytes(&key)), circuit).unwrap();
    let circuits: Vec<_> = (0..count).map(|seed| circuit.with_values(seed)).collect();
    let witnesses: Vec<_> = circuits.iter().map(|circuit| circuit.witness()).collect();
    let rows: Vec<_> = witnesses
        .iter()
        .map(|w| prover.shape().rows(w).unwrap())
        .collect();

    let mut rng = seeded(7);
    let jobs = witnesses
        .iter()
        .zip(&rows)
        .enumerate()
        .map(|(index, (witness, rows))| {
            let rows = with_rows(index).then(|| Rows {
                a: &rows.a,
                b: &rows.b,
            });
            let [r, s] = [(); 2].map(|()| Scalar::random(&mut rng));
            (Job { witness, rows }, Blinding { r, s })
        });
    let jobs: Vec<_> = jobs.collect();
    let ours = prover
        .prove_with_blinding(&jobs, |_| ())
        .into_proofs()
        .unwrap();

    let (r, s) = jobs
        .iter()
        .map(|(_, blinding)| (blinding.r, blinding.s))
        .unzip();
    let theirs = create_proof_batch(circuits, &key, r, s).unwrap();
    let ours: Vec<_> = ours.iter().map(|proof| proof.to_bytes().to_vec()).collect();
    assert_eq!(ours, theirs.iter().map(proof_bytes).collect::<Vec<_>>());
}

pub fn dense_witnesses_give_bellpersons_proof(backend: &Backend) {
    for (rows, inputs, structure) in [(9, 0, 1), (40, 35, 2), (300, 3, 3)] {
        compare(
            backend,
            Sample::Dense {
                rows,
                inputs,
                structure,
                values: 0,
            },
            2,
            |_| false,
        );
    }
    // The samples do have variables without a point in A, and in B.
    let layout = Layout::of(&Sample::dense(300, 3).shape()).unwrap();
    assert!(
        [Query::A, Query::BG1]
            .iter()
            .all(|&query| layout.count(query) < layout.variables())
    );
}

pub fn boolean_witnesses_give_bellpersons_proof(backend: &Backend) {
    compare(backend, Sample::boolean(31), 1, |_| false);
    compare(backend, Sample::boolean(700), 3, |_| false);
}

/// Among them are domains of one and two points, and empty H, L and B queries.
pub fn the_smallest_circuits_give_bellpersons_proof(backend: &Backend) {
    for (rows, inputs) in [(0, 0), (1, 0), (1, 1), (2, 0), (3, 2)] {
        compare(backend, Sample::dense(rows, inputs), 1, |_| false);
    }
}

pub fn full_and_just_overfull_domains_give_bellpersons_proof(backend: &Backend) {
    for (rows, domain) in [(61, 64), (62, 128)] {
        let circuit = Sample::dense(rows, 2);
        assert_eq!(Layout::of(&circuit.shape()).unwrap().domain(), domain);
        compare(backend, circuit, 1, |_| false);
    }
}

pub fn repeated_blocks_give_bellpersons_proof(backend: &Backend) {
    let circuit = Sample::Repeated {
        repeats: 5,
        values: 0,
    };
    let shape = circuit.shape();
    assert!(shape.blocks().len() < shape.instances().len());
    compare(backend, circuit, 2, |_| false);
}

pub fn callers_rows_give_bellpersons_proof(backend: &Backend) {
    compare(backend, Sample::dense(50, 2), 1, |_| true);
    compare(backend, Sample::boolean(120), 3, |index| index == 1);
}

/// More witnesses than an engine takes at once.
pub fn a_long_batch_gives_bellpersons_proofs(backend: &Backend) {
    compare(backend, Sample::boolean(60), 23, |_| false);
}
