//! One device with a key loaded, and the order in which it works through a batch.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use blstrs::{G1Affine, G1Projective, G2Affine};
use gpu_device::{Arena, Buffer, Device, Event};
use gpu_msm::{BitReversed, Density, Plan, Sum};
use r1cs_synth::Shape;

use super::MemoryPlan;
use super::key::{DeviceKey, PinnedPoints};
use super::quotient::Quotient;
use super::rows::{Matrices, RowSource};
use super::transport::Transport;
use super::witness::{self, Batch, Placed};
use super::witness_sums::witness_sums;
use crate::engine::{Engine, Sums};
use crate::progress::Meter;
use crate::{Error, Job, KeyFile, Layout, Limits, Progress, Query, Result, Stage, Timings};

/// Loads `key` on each of `devices`, all at once.
pub(crate) fn load_engines(
    devices: &[Device],
    key: &Arc<KeyFile>,
    layout: &Layout,
    shape: &Arc<Shape>,
    limits: Limits,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Vec<Box<dyn Engine>>> {
    let plans = MemoryPlan::for_layout(devices, shape, layout, limits)?;
    let resident: Vec<_> = plans
        .iter()
        .map(|plan| plan.key_bytes()[0] as u64)
        .collect();
    let smallest = (0..plans.len())
        .min_by_key(|&device| resident[device])
        .ok_or(Error::NoDevice)?;
    let meter = &Meter::start(
        resident.iter().sum::<u64>() + layout.query_bytes() - resident[smallest],
        progress,
    );

    let (engines, mut pinned) = thread::scope(|scope| {
        let load = |(device, plan)| {
            scope.spawn(move || GpuEngine::load(device, plan, key, layout, shape, meter))
        };
        let loading: Vec<_> = devices.iter().zip(&plans).map(load).collect();
        let pinned = PinnedPoints::for_plans(&devices[smallest], &plans);
        let engines: Result<Vec<_>> = loading
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect();
        (engines, pinned)
    });
    let mut engines = engines?;
    let GpuEngine {
        stages: Stages { key, transport, .. },
        memory,
        ..
    } = &mut engines[smallest];
    key.load_rest(&mut pinned, transport, Arena::new(memory), meter)?;

    let pinned = Arc::new(pinned);
    engines
        .iter_mut()
        .for_each(|engine| engine.stages.key.pinned = Some(Arc::clone(&pinned)));
    Ok(engines
        .into_iter()
        .map(|engine| Box::new(engine) as _)
        .collect())
}

struct GpuEngine {
    stages: Stages,
    /// What the stages take turns to use. Nothing is allocated or pinned after loading.
    memory: Buffer<u8>,
    witness_bytes: usize,
}

struct Stages {
    transport: Transport,
    key: DeviceKey,
    quotient: Quotient,
    shape: Arc<Shape>,
    matrices: Matrices,
    /// Of L, A and B.
    densities: [Density; 3],
    domain: usize,
}

impl GpuEngine {
    fn load(
        device: &Device,
        plan: &MemoryPlan,
        key: &Arc<KeyFile>,
        layout: &Layout,
        shape: &Arc<Shape>,
        meter: &Meter<'_>,
    ) -> Result<Self> {
        thread::scope(|scope| {
            // Where the driver has not cached them, compiling the kernels takes as long as reading
            // the key. A failure shows again at the first launch.
            scope.spawn(|| gpu_msm::encoding::preload(device));
            scope.spawn(|| gpu_msm::preload(device));
            scope.spawn(|| gpu_ntt::preload(device));
            scope.spawn(|| device.preload::<kernels::rows::Index>());

            let mut transport = Transport::new(device, plan.slot_bytes)?;
            let memory = device.buffer(plan.work_bytes)?;
            let matrices = Matrices::upload(shape, &mut transport)?;
            let [l, a, b] = [layout.l(), layout.a(), layout.b()]
                .map(|support| Density::new(&transport.stream, support.words()));
            let key = DeviceKey::load(key, plan, &mut transport, meter)?;
            let quotient = Quotient::new(&transport.stream, plan.parked_bytes);
            let stages = Stages {
                transport,
                key,
                quotient,
                shape: Arc::clone(shape),
                matrices,
                densities: [l?, a?, b?],
                domain: layout.domain(),
            };
            Ok(Self {
                stages,
                memory,
                witness_bytes: plan.witness_bytes,
            })
        })
    }
}

impl Engine for GpuEngine {
    fn name(&self) -> String {
        self.stages.transport.stream.device().to_string()
    }

    fn sums(
        &mut self,
        mut jobs: &[Job<'_>],
        timings: &mut Timings,
        meter: &Meter<'_>,
    ) -> Result<Vec<Sums>> {
        let mut sums = Vec::new();
        while !jobs.is_empty() {
            // The sums of a batch are open together, and each takes some memory too.
            let most = (self.memory.len() - self.witness_bytes)
                / (4 * Plan::for_scalars::<G2Affine>(0, 0).bucket_bytes::<G2Affine>());
            let sizes = jobs.iter().scan(0, |total, job| {
                *total += witness::bytes_of(job.witness);
                Some(*total)
            });
            let fitting = sizes
                .take(most)
                .take_while(|&total| total <= self.witness_bytes)
                .count()
                .max(1);
            let batch;
            (batch, jobs) = jobs.split_at(jobs.len().div_ceil(jobs.len().div_ceil(fitting)));
            let outcome = self
                .stages
                .run(batch, Arena::new(&mut self.memory), timings, meter);
            // After a failure, queued work must not outlive the batch and overwrite the next one's.
            let Transport { stream, relay, .. } = &self.stages.transport;
            let drained = stream.synchronize().and(relay.loader().synchronize());
            sums.extend(outcome?);
            drained?;
        }
        Ok(sums)
    }
}

/// The device events at which each stage gave way to the next.
struct Laps(Vec<(Stage, Event)>);

impl Laps {
    fn begin(&mut self, stage: Stage, transport: &Transport) -> Result<()> {
        self.0.push((stage, transport.stream.record()?));
        Ok(())
    }
}

impl Stages {
    fn run<'a>(
        &mut self,
        jobs: &[Job<'a>],
        mut arena: Arena<'a>,
        timings: &mut Timings,
        meter: &Meter<'_>,
    ) -> Result<Vec<Sums>> {
        let (batch, mut laps) = (Batch::place(jobs, &mut arena)?, Laps(Vec::new()));
        batch.witnesses[0].upload(&mut self.transport)?;
        let mut h = Vec::new();
        for (index, &witness) in batch.witnesses.iter().enumerate() {
            h.push(self.quotient_sum(witness, batch.witnesses.get(index + 1), arena, &mut laps)?);
            // The last unit of progress waits for the batch's other sums.
            meter.advance(u64::from(index + 1 < jobs.len()));
        }

        laps.begin(Stage::WitnessMsm, &self.transport)?;
        let (
            Self {
                key,
                transport,
                densities: [in_l, in_a, in_b],
                ..
            },
            batch,
        ) = (self, &batch);
        let l = witness_sums::<G1Affine>(Query::L, in_l, batch, key, transport, arena)?;
        let a = witness_sums::<G1Affine>(Query::A, in_a, batch, key, transport, arena)?;
        let b_g1 = witness_sums::<G1Affine>(Query::BG1, in_b, batch, key, transport, arena)?;
        let b_g2 = witness_sums::<G2Affine>(Query::BG2, in_b, batch, key, transport, arena)?;
        laps.begin(Stage::Verification, transport)?;
        meter.advance(1);

        for [(stage, start), (_, end)] in laps.0.array_windows() {
            timings.record(*stage, end.since(start)?);
        }
        Ok((0..jobs.len())
            .map(|i| Sums {
                h: h[i],
                l: l[i],
                a: a[i],
                b_g1: b_g1[i],
                b_g2: b_g2[i],
            })
            .collect())
    }

    /// The quotient of `witness` times H. The `next` witness is uploaded behind its transforms.
    fn quotient_sum(
        &mut self,
        witness: Placed<'_>,
        next: Option<&Placed<'_>>,
        mut arena: Arena<'_>,
        laps: &mut Laps,
    ) -> Result<G1Projective> {
        let (transport, vector) = (&mut self.transport, arena.take(self.domain)?);
        let mut spare = arena;
        laps.begin(Stage::Rows, transport)?;
        let source = RowSource::new(&self.shape, &self.matrices, witness, transport, &mut spare)?;
        let BitReversed(h) =
            self.quotient
                .compute(vector, spare, transport, |targets, transport| {
                    laps.begin(Stage::Rows, transport)?;
                    source.fill(targets, transport)?;
                    laps.begin(Stage::Quotient, transport)
                })?;
        laps.begin(Stage::QuotientMsm, transport)?;
        if let Some(next) = next {
            next.upload(transport)?;
        }

        // The top coefficient of a quotient is zero, and H has no point for it.
        let plan = Plan::for_scalars::<G1Affine>(self.domain, arena.remaining() * 3 / 5);
        let mut sum = Sum::<G1Affine>::new(&transport.stream, plan, &mut arena)?;
        let slots = self.key.slots::<G1Affine>(Query::H, &mut arena)?;
        self.key
            .for_each_chunk(Query::H, slots, transport, |chunk| {
                Ok(sum.add(chunk, BitReversed(*h), arena)?)
            })?;
        Ok(sum.finish(arena)?)
    }
}
