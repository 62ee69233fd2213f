//! The circuit against figures recorded from upstream's (storage-proofs-porep 19.1, bellperson 0.27).

use std::{fs, path::Path, process::Command};

use blstrs::Scalar;
use ff::Field;
use porep_circuit::{C1, Partition, Sample, SectorSize, circuit};
use r1cs_synth::{Error, Shape};

struct Recorded {
    constraints: usize,
    inputs: usize,
    aux: usize,
    non_zeros: [usize; 3],
    coefficients: usize,
    /// The lengths of a Groth16 key's `a` and `b` queries.
    queries: [usize; 2],
    digest: &'static str,
}

fn check_shape(size: SectorSize, recorded: Recorded) -> Shape {
    let shape = circuit::shape(size);
    assert_eq!(shape.constraints(), recorded.constraints);
    assert_eq!(
        (shape.inputs(), shape.aux()),
        (recorded.inputs, recorded.aux)
    );
    assert_eq!(shape.non_zeros(), recorded.non_zeros);
    assert_eq!(shape.coefficients().len(), recorded.coefficients);
    let count = |bitmap: &[u32], from| {
        (from..shape.variables())
            .filter(|v| (bitmap[v / 32] >> (v % 32)) & 1 == 1)
            .count()
    };
    let in_a = shape.inputs() + count(shape.occurs_in_a(), shape.inputs());
    assert_eq!([in_a, count(shape.occurs_in_b(), 0)], recorded.queries);
    assert_eq!(
        (shape.blocks().len(), shape.instances().len()),
        (2, 1 + size.challenges())
    );
    assert_eq!(hex::encode(shape.digest()), recorded.digest);
    shape
}

/// Checks partition 0's digest, and that it satisfies the shape with the verifier's inputs.
fn check_witness(shape: &Shape, c1: &C1, digest: &str) {
    let witness = circuit::witness(c1.size(), &c1.partitions()[0]).unwrap();
    assert_eq!(hex::encode(witness.digest()), digest);
    assert_eq!(witness.inputs()[1..], c1.statement().public_inputs()[0]);
    shape.check(&witness).unwrap();
}

fn fixture(name: &str) -> C1 {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    C1::from_json(&fs::read(folder.join(name).with_extension("json")).unwrap()).unwrap()
}

#[test]
fn digests_at_2_kib() {
    let recorded = Recorded {
        constraints: 2_687_921,
        inputs: 40,
        aux: 2_685_673,
        non_zeros: [6_420_965, 2_689_006, 5_824_682],
        coefficients: 1_526,
        queries: [2_674_948, 685_522],
        digest: "ecf8b8725550771a1cc716d21a7443545cf52a0e5c2a440f9aa0d50e8850132b",
    };
    let shape = check_shape(SectorSize::KiB2, recorded);
    for (name, digest) in [
        (
            "2k-v1",
            "5c47e68af923b221cf6df53ab68751f00ae4bfaf6bd744d23b4353babb944801",
        ),
        (
            "2k-v1_1",
            "89fc4f15a3fd30f778f7cfffbe9bccb5ec17ccba1786af869e68243718c38df4",
        ),
        (
            "2k-synth",
            "ba48fd327e29fb728ef71dd5c51d2b59dccdd9669728d8569a5605379815bdf8",
        ),
        (
            "2k-ni",
            "95b050502de5de15a495bd0fed2731c32a916933c687a0ba0bd7e04f36203460",
        ),
    ] {
        check_witness(&shape, &fixture(name), digest);
    }
}

#[test]
fn digests_at_8_mib() {
    let recorded = Recorded {
        constraints: 3_844_929,
        inputs: 40,
        aux: 3_842_449,
        non_zeros: [9_388_413, 3_847_886, 8_234_882],
        coefficients: 1_526,
        queries: [3_815_036, 1_011_290],
        digest: "d960212b436b4e093925d6e20430f73edb35772de585a07f3f33edb5e283f7d3",
    };
    let shape = check_shape(SectorSize::MiB8, recorded);
    let digest = "fe9091ad1a9d5cd8ebe7c5286f71a2cbde81d150254edddb1ded1b34399d49ce";
    check_witness(&shape, &fixture("8m-v1_1"), digest);
}

#[test]
#[ignore = "needs GROTTO_FIXTURES"]
fn fixtures_digests_at_32_gib() {
    let folder = std::env::var("GROTTO_FIXTURES").expect("GROTTO_FIXTURES is not set");
    let packed = format!("{folder}/c1/32g-v1_1-sparse.json.xz");
    let unpacked = Command::new("xz").args(["-dc", &packed]).output().unwrap();
    assert!(unpacked.status.success(), "cannot unpack {packed}");
    let recorded = Recorded {
        constraints: 130_278_541,
        inputs: 328,
        aux: 130_169_893,
        non_zeros: [309_404_723, 130_327_340, 282_656_500],
        coefficients: 2_466,
        queries: [129_753_620, 33_112_282],
        digest: "d311945af91433a82577f2735669e6906eb54f9638e490114b287a77b3da4471",
    };
    let shape = check_shape(SectorSize::GiB32, recorded);
    let digest = "d3ff9f1cb7bf644bebac3f74e1db818eeb9967a9692fa35b0eb120aaddbcff81";
    check_witness(&shape, &C1::from_json(&unpacked.stdout).unwrap(), digest);
}

#[test]
fn an_empty_64_gib_sector_satisfies_its_shape() {
    let c1 = Sample {
        empty: true,
        ..Sample::new(SectorSize::GiB64, 3)
    }
    .generate();
    let shape = circuit::shape(c1.size());
    assert_eq!(
        (shape.constraints(), shape.aux()),
        (131_185_849, 131_076_643)
    );
    let witness = circuit::witness(c1.size(), &c1.partitions()[9]).unwrap();
    assert_eq!(witness.inputs()[1..], c1.statement().public_inputs()[9]);
    shape.check(&witness).unwrap();
}

type Change = fn(&mut Partition);

fn changed(partition: &Partition, change: Change) -> Partition {
    let mut partition = partition.clone();
    change(&mut partition);
    partition
}

#[test]
fn a_wrong_value_breaks_a_constraint_of_its_own_block() {
    let shape = circuit::shape(SectorSize::KiB2);
    let c1 = fixture("2k-v1_1");
    let cases: [(usize, Change); 8] = [
        (0, |p| p.comm_r += Scalar::ONE),
        (1, |p| p.replica_id += Scalar::ONE),
        (1, |p| p.challenges[0].data.siblings[3] += Scalar::ONE),
        (1, |p| p.challenges[0].node ^= 1),
        (1, |p| p.challenges[0].column_path.index ^= 8),
        (2, |p| {
            p.challenges[1].drg_parents[5].labels[1] += Scalar::ONE
        }),
        (2, |p| {
            p.challenges[1].expander_parents[7].opening.siblings[0] += Scalar::ONE
        }),
        (2, |p| p.challenges[1].replica.siblings[13] += Scalar::ONE),
    ];
    for (instance, change) in cases {
        let witness = circuit::witness(c1.size(), &changed(&c1.partitions()[0], change)).unwrap();
        let Err(Error::Unsatisfied { row, .. }) = shape.check(&witness) else {
            panic!("a change in instance {instance} went unnoticed");
        };
        assert_eq!(
            shape.instances().partition_point(|i| i.first_row() <= row) - 1,
            instance
        );
    }
}

#[test]
fn a_partition_of_the_wrong_dimensions_is_refused() {
    let c1 = fixture("2k-v1_1");
    let cases: [(&str, Change); 7] = [
        ("has 2 challenges, but this one has 0", |p| {
            p.challenges.clear()
        }),
        ("challenge 1 does not fit a 2KiB sector", |p| {
            p.challenges[1].drg_parents.truncate(5)
        }),
        ("expected 8 expander parents, found 0", |p| {
            p.challenges[0].expander_parents.clear()
        }),
        ("expected 2 labels in a column", |p| {
            p.challenges[0].drg_parents[2].labels.clear()
        }),
        ("expected 6 siblings", |p| {
            p.challenges[0].data.siblings.push(Scalar::ONE)
        }),
        ("expected 14 siblings", |p| {
            p.challenges[1].column_path.siblings.truncate(7)
        }),
        ("leaf 64 cannot be opened", |p| {
            p.challenges[1].replica.index = 64
        }),
    ];
    for (expected, change) in cases {
        let partition = changed(&c1.partitions()[0], change);
        let message = circuit::witness(c1.size(), &partition)
            .unwrap_err()
            .to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(circuit::witness(SectorSize::MiB8, &c1.partitions()[0]).is_err());
}

/// A 32 GiB partition has 48 times the constraints of a 2 KiB one. Both take one buffer of each
/// kind, which a larger challenge makes double a few more times.
#[test]
fn allocations_do_not_grow_with_the_constraints() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    for size in [SectorSize::KiB2, SectorSize::GiB32] {
        let c1 = Sample::new(size, 1).generate();
        let build = || drop(circuit::witness(size, &c1.partitions()[0]).unwrap());
        // The first witness also makes Poseidon's tables.
        build();
        let count = pool.install(|| allocation_counter::measure(build).count_total);
        assert!((1..100).contains(&count), "{count} allocations at {size}");
    }
}
