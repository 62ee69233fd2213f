//! Proves small sectors of two sizes in turn, with both keys loaded, and fails unless the driver's
//! free memory, pinned memory and the process's RSS stay level.
//!
//! `soak [PROOFS [gpu|cpu [SIZE...]]]` defaults to `soak 2500 gpu 2KiB 8MiB`, on GPU 0. Its test keys
//! take 2.5 GiB under `TMPDIR` while it runs.

use std::{env, fs, thread, time::Instant};

use anyhow::{Context, Result, ensure};
use gpu_device::Device;
use porep_c2::{Backend, KeyStore, Prover, SectorSize};
use porep_circuit::Sample;

/// Callers at once, so that the CPU's share of one proof hides behind the GPU's share of another.
const CALLERS: usize = 4;
const ROUNDS: usize = 10;
/// Rounds in which the allocator's pools may still grow. glibc has one for each thread, and on 16
/// cores they take some hundreds of proofs to fill.
const WARM_UP: usize = 2;
/// The allocator keeps more or less of the freed witnesses from one round to the next.
const RSS_SLACK: usize = 128 << 20;

struct Levels {
    free_vram: usize,
    pinned: usize,
    allocations: u64,
    rss: usize,
}

impl Levels {
    fn of(gpu: Option<&Device>) -> Result<Self> {
        let status = fs::read_to_string("/proc/self/status")?;
        let rss = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
        let kib: usize = (rss.context("no VmRSS")?.trim_end_matches("kB").trim()).parse()?;
        let usage = gpu.map(Device::usage).unwrap_or_default();
        Ok(Self {
            free_vram: gpu.map_or(Ok(0), Device::free_bytes)?,
            pinned: usage.pinned_bytes,
            allocations: usage.allocations,
            rss: kib << 10,
        })
    }
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let proofs: usize = arguments.next().map_or(Ok(2500), |count| count.parse())?;
    let on_cpu = arguments.next().is_some_and(|place| place == "cpu");
    let mut sizes: Vec<SectorSize> = arguments
        .map(|size| size.parse())
        .collect::<Result<_, _>>()?;
    if sizes.is_empty() {
        sizes = vec![SectorSize::KiB2, SectorSize::MiB8];
    }
    ensure!(
        proofs >= 2,
        "levels are compared between at least two proofs"
    );
    let gpu = (!on_cpu).then(|| Device::open(0)).transpose()?;
    let backend = (gpu.clone()).map_or(Backend::Cpu, |gpu| Backend::Gpu(vec![gpu]));

    let (start, folder) = (Instant::now(), tempfile::tempdir()?);
    let keys = KeyStore::new(folder.path()).insecure_test_keys(true);
    let mut loaded = Vec::new();
    for size in sizes {
        keys.new_test_key(size)?.generate(&backend, |_| ())?;
        let prover = Prover::new(backend.clone(), keys.clone());
        prover.load(size, |_| ())?;
        loaded.push((prover, Sample::new(size, 0).generate()));
    }
    let prove = |number: usize| {
        let (prover, c1) = &loaded[number % loaded.len()];
        let faults = prover.prove(c1.clone(), |_| ())?.faults;
        ensure!(faults.is_empty(), "proof {number}: {faults:?}");
        Ok(())
    };

    println!("proofs  seconds     free VRAM      pinned  allocations          RSS");
    let (rounds, mut levels) = (ROUNDS.min(proofs), Vec::new());
    for round in 0..rounds {
        let (first, end) = (round * proofs / rounds, (round + 1) * proofs / rounds);
        let share = |caller| first + caller * (end - first) / CALLERS;
        thread::scope(|scope| {
            let run = |caller| {
                scope.spawn(move || (share(caller)..share(caller + 1)).try_for_each(prove))
            };
            let callers: Vec<_> = (0..CALLERS).map(run).collect();
            (callers.into_iter()).try_for_each(|caller| caller.join().expect("a caller panicked"))
        })?;
        let now = Levels::of(gpu.as_ref())?;
        println!(
            "{end:6} {:8.1} {:13} {:11} {:12} {:12}",
            start.elapsed().as_secs_f64(),
            now.free_vram,
            now.pinned,
            now.allocations,
            now.rss
        );
        levels.push(now);
    }

    let [warm, later @ ..] = &levels[WARM_UP.min(rounds - 1) - 1..] else {
        unreachable!("there are at least two rounds")
    };
    for now in later {
        ensure!(now.free_vram >= warm.free_vram, "free VRAM fell");
        ensure!(now.pinned == warm.pinned, "pinned memory changed");
        ensure!(
            now.allocations == warm.allocations,
            "memory was allocated or pinned"
        );
        ensure!(now.rss <= warm.rss + RSS_SLACK, "RSS grew");
    }
    println!("level: {proofs} verified proofs");
    Ok(())
}
