//! SnapDeals, WindowPoSt and WinningPoSt jobs.

use std::{mem, sync::Mutex, thread};

use groth16_prover::{KeyFile, Limits};
use rayon::{ThreadPool, ThreadPoolBuilder};
use snap_post::{Prover, Request};

use super::Filecoin;
use crate::{CircuitId, Failure, Key, Proved, Task};

/// Jobs at once where RAM allows: one computes its witnesses while the other has the device.
pub(super) const WORKERS: u64 = 2;

pub(super) struct GenericKey {
    prover: Prover,
    bytes: u64,
    /// One for each worker. In rayon's global pool, the last step of a WinningPoSt would wait
    /// behind sectors' witnesses.
    pools: Vec<ThreadPool>,
}

impl GenericKey {
    pub fn load(
        provers: &Filecoin,
        circuit: CircuitId,
        key: &KeyFile,
        mut limits: Limits,
    ) -> Result<Self, Failure> {
        let workers = if provers.has_ample_ram(circuit, key) {
            WORKERS
        } else {
            1
        };
        limits.caller_bytes = workers * snap_post::witness_bytes(circuit);
        let pool = |_| {
            ThreadPoolBuilder::new()
                .num_threads(rayon::current_num_threads())
                .build()
        };
        let pools = (0..workers).map(pool).collect::<Result<_, _>>();
        Ok(Self {
            pools: pools.map_err(|error| Failure::Job(error.to_string()))?,
            prover: Prover::load(&provers.backend, &provers.keys, circuit, limits, |_| ())?,
            bytes: key.bytes(),
        })
    }

    fn prove_one(&self, task: &mut Task) -> Result<Proved, Failure> {
        let message = mem::take(&mut task.request);
        let checked = Request {
            kind: self.prover.circuit().kind,
            registered_proof: message.registered_proof,
            sector_size: message.sector_size,
            vanilla_proofs: message.vanilla_proofs,
            randomness: message.randomness,
            partition_index: message.partition_index,
            comm_r_old: message.comm_r_old,
            comm_r_new: message.comm_r_new,
            comm_d_new: message.comm_d_new,
        }
        .check()?;
        let proved = self.prover.prove(&checked, &task.control, |_| ())?;
        Ok(Proved {
            bytes: proved.bytes,
            witness_time: proved.witness_time,
            device_time: proved.proving_time,
        })
    }
}

impl Key for GenericKey {
    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn prove(&self, tasks: &mut (dyn Iterator<Item = Task> + Send)) {
        let tasks = Mutex::new(tasks.fuse());
        let next = || tasks.lock().ok()?.next();
        thread::scope(|scope| {
            for pool in &self.pools {
                scope.spawn(|| {
                    while let Some(mut task) = next() {
                        let result = pool.install(|| self.prove_one(&mut task));
                        task.finish(result);
                    }
                });
            }
        });
    }
}
