//! Criterion benchmarks of each layer, from the fields to whole proofs.

use std::cell::LazyCell;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use blstrs::{G1Affine, G2Affine, Scalar};
use criterion::{Bencher, Criterion, Throughput};
use ff::{Field, PrimeField};
use fr_field::{Arithmetic, Fp, Fp2, Fr, SameBits};
use gpu_device::{Device, Stream};
use gpu_msm::{Msm, Point};
use gpu_ntt::{BitReversed, Natural, Ntt, Transform};
use groth16_prover::{Backend, Prover, generate_test_key};
use grotto_benches::{Distribution, Kind, MsmInputs, Sample};
use pinned_mem::{Pinned, Ring};
use r1cs_synth::gadgets::{Word, sha256};
use r1cs_synth::{Builder, Shape, Witness, WitnessBuilder};
use rand_chacha::ChaCha8Rng;
use rand_core::{OsRng, SeedableRng};

// Inputs are in `LazyCell`s, so that a filter also skips the making of those that it does not need.

fn main() {
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();

    let mut rng = ChaCha8Rng::seed_from_u64(5);
    let [c0, c1] = [(); 2].map(|()| Fp::random(&mut rng));
    field(criterion, "fr", Fr::random(&mut rng));
    field(criterion, "fp", c0);
    field(criterion, "fp2", Fp2 { c0, c1 });
    synthesis(criterion);
    proof(criterion, "cpu", &Backend::Cpu, "dense:12");

    match Device::open(0).and_then(|device| device.stream()) {
        Ok(stream) => {
            transfers(criterion, &stream);
            for log_len in [12, 16, 20, 24] {
                transforms(criterion, &stream, log_len);
            }
            sums::<G1Affine>(criterion, &stream, "g1", &[1 << 16, 1 << 20, 1 << 24]);
            sums::<G2Affine>(criterion, &stream, "g2", &[1 << 16, 1 << 20, 1 << 22]);
            let backend = Backend::Gpu(vec![stream.device().clone()]);
            for circuit in ["sha256:20", "dense:20"] {
                proof(criterion, "gpu", &backend, circuit);
            }
        }
        Err(error) => println!("skipped transfer/, ntt/, lde/, msm/ and proof/gpu/: {error}"),
    }
    criterion.final_summary();
}

fn add(
    criterion: &mut Criterion,
    group: &str,
    name: &str,
    throughput: Throughput,
    bench: impl FnMut(&mut Bencher),
) {
    criterion
        .benchmark_group(group)
        .throughput(throughput)
        .bench_function(name, bench);
}

/// Times `queue` and the device's work on it.
fn on_device(bencher: &mut Bencher, stream: &Stream, mut queue: impl FnMut() -> Result<()>) {
    bencher.iter(|| {
        queue().unwrap();
        stream.synchronize().unwrap();
    });
}

fn field<F: Arithmetic>(criterion: &mut Criterion, name: &str, x: F) {
    let (mut group, y) = (
        criterion.benchmark_group(format!("field/{name}")),
        x.squared(),
    );
    group.bench_function("add", |bencher| {
        bencher.iter(|| black_box(x) + black_box(y))
    });
    group.bench_function("multiply", |bencher| {
        bencher.iter(|| black_box(x) * black_box(y))
    });
    group.bench_function("square", |bencher| bencher.iter(|| black_box(x).squared()));
    group.bench_function("invert", |bencher| bencher.iter(|| black_box(x).inverse()));
}

fn synthesis(criterion: &mut Criterion) {
    let circuit = Sample {
        kind: Kind::Sha256,
        log_size: 18,
    };
    let mut group = criterion.benchmark_group("synthesis");
    group.bench_function("shape, bellpepper/9 blocks", |bencher| {
        bencher.iter(|| Shape::of(circuit).unwrap())
    });
    group.bench_function("witness, bellpepper/9 blocks", |bencher| {
        bencher.iter(|| Witness::of(circuit).unwrap())
    });

    let preimages: Vec<_> = (1..=9u32)
        .map(|i| [i.wrapping_mul(0x9e37_79b9); 8])
        .collect();
    group.bench_function("witness, gadgets/9 blocks", |bencher| {
        bencher.iter(|| {
            let mut cs = WitnessBuilder::new();
            let hashed = cs.repeat(&preimages[..], |cs, preimage| {
                let words = preimage.map(|word| Word::alloc(cs, word));
                let digest = sha256::hash(cs, words);
                sha256::number_of(cs, &digest).publish(cs);
                Ok(())
            });
            hashed.and_then(|_| cs.finish()).unwrap()
        });
    });
}

/// From the circuit to its verified proof, with the key loaded.
fn proof(criterion: &mut Criterion, place: &str, backend: &Backend, name: &str) {
    let circuit: Sample = name.parse().unwrap();
    let loaded = LazyCell::new(|| {
        let (folder, shape) = (
            tempfile::tempdir().unwrap(),
            Arc::new(Shape::of(circuit).unwrap()),
        );
        let key = generate_test_key(
            backend,
            &shape,
            &mut OsRng,
            folder.path().join("key"),
            |_| (),
        );
        (
            Prover::new(backend, key.unwrap(), shape, |_| ()).unwrap(),
            folder,
        )
    });
    let rows = Throughput::Elements(1 << circuit.log_size);
    add(
        criterion,
        &format!("proof/{place}"),
        name,
        rows,
        |bencher| {
            let prover = &loaded.0;
            bencher.iter(|| {
                prover
                    .prove(&[Witness::of(circuit).unwrap()], |_| ())
                    .into_proofs()
                    .unwrap()
            });
        },
    );
}

fn transfers(criterion: &mut Criterion, stream: &Stream) {
    const BYTES: usize = 1 << 28;
    let device = stream.device();
    let mut memory = LazyCell::new(|| {
        let (pinned, ring) = (
            Pinned::zeroed(device, BYTES),
            Ring::new(device, Ring::SLOT_BYTES),
        );
        (
            device.buffer::<u8>(BYTES).unwrap(),
            vec![1; BYTES],
            pinned,
            ring,
        )
    });
    for way in ["pageable", "ring", "pinned"] {
        for direction in ["upload", "download"] {
            add(
                criterion,
                &format!("transfer/{direction}"),
                way,
                Throughput::Bytes(BYTES as u64),
                |bencher| {
                    let (buffer, pageable, pinned, ring) = &mut *memory;
                    let there = buffer.view_mut();
                    on_device(bencher, stream, || {
                        Ok(match (way, direction == "upload") {
                            ("pageable", true) => stream.upload(pageable, there),
                            ("pageable", false) => stream.download(*there, pageable),
                            ("ring", true) => ring.upload(stream, pageable, there),
                            ("ring", false) => ring.download(stream, *there, pageable),
                            (_, true) => pinned.upload(stream, 0, there),
                            (_, false) => pinned.download(stream, *there, 0),
                        }?)
                    });
                },
            );
        }
    }
}

fn transforms(criterion: &mut Criterion, stream: &Stream, log_len: u32) {
    let (len, shift, mut ntt) = (
        1 << log_len,
        Scalar::MULTIPLICATIVE_GENERATOR,
        Ntt::new(stream),
    );
    let mut buffer = LazyCell::new(|| {
        stream
            .buffer_from(Scalar::as_raw(&Distribution::Uniform.scalars(len, 3)))
            .unwrap()
    });
    for case in ["ntt/forward", "ntt/coset", "lde/blow-up 1", "lde/blow-up 2"] {
        add(
            criterion,
            case,
            &format!("2^{log_len}"),
            Throughput::Elements(len as u64),
            |bencher| {
                let (data, forward) = (buffer.view_mut(), Transform::forward());
                on_device(bencher, stream, || {
                    Ok(match case {
                        "ntt/forward" => ntt.run(forward, Natural(data)).map(|BitReversed(_)| ()),
                        "ntt/coset" => ntt
                            .run(forward.on_coset(shift), BitReversed(data))
                            .map(|Natural(_)| ()),
                        "lde/blow-up 1" => ntt.extend(shift, len, Natural(data)).map(drop),
                        _ => ntt.extend(shift, len / 2, Natural(data)).map(drop),
                    }?)
                });
            },
        );
    }
}

fn sums<P: Point>(criterion: &mut Criterion, stream: &Stream, group: &str, lens: &[usize]) {
    let mut msm = Msm::new(stream);
    let inputs = LazyCell::new(|| MsmInputs::<P>::new(stream, lens, &Distribution::ALL).unwrap());
    let host_bases = LazyCell::new(|| inputs.download_bases(stream).unwrap());
    for &len in lens {
        let (size, terms) = (
            format!("2^{}", len.ilog2()),
            Throughput::Elements(len as u64),
        );
        for distribution in Distribution::ALL {
            let case = format!("msm/{group}/{}", distribution.name());
            add(
                criterion,
                &format!("{case}/resident"),
                &size,
                terms.clone(),
                |bencher| {
                    let operand = inputs.operand(distribution, len);
                    bencher.iter(|| inputs.run(&mut msm, &operand).unwrap());
                },
            );
            let scalars = LazyCell::new(|| distribution.scalars(len, MsmInputs::<P>::SCALAR_SEED));
            add(
                criterion,
                &format!("{case}/host"),
                &size,
                terms.clone(),
                |bencher| {
                    let (operand, bases, scalars) = (
                        inputs.operand(distribution, len),
                        &host_bases[..len],
                        &scalars[..],
                    );
                    bencher.iter(|| operand.check(msm.run(bases, scalars).unwrap()).unwrap());
                },
            );
        }
    }
}
