//! Keeps the device busy over a stream of sectors, in bounded memory. No arithmetic happens here.
//!
//! ```text
//! feeder:    read, check, witnesses ─▶ queue ─▶ two workers in turn: device, then verification
//! ```
//!
//! A batch is formed only at the moment the device falls free, from whatever waits then. So
//! sectors that have to wait share a batch, and a lone one never waits for company. With two
//! workers, one starts the next batch while the other verifies the last.

mod queue;
mod room;
#[cfg(test)]
mod tests;

use std::{
    sync::{
        Mutex,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use porep_circuit::SectorSize;

pub(crate) use self::room::Room;
use self::{queue::Queue, room::Reserved};
use crate::{Error, Priority, Result};

/// The most witnesses in a batch. Those of one batch share their additions of the key's bases,
/// through 2^k buckets for k witnesses, which stops paying at about this many.
pub(crate) const MAX_BATCH: usize = 20;

const WORKERS: usize = 2;

/// What a sector asks of the pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub key: SectorSize,
    /// At least one.
    pub witnesses: usize,
    /// The most witnesses that may be in flight together with these.
    pub depth: usize,
    pub priority: Priority,
}

/// The work that the pipeline schedules.
pub(crate) trait Stages: Sync {
    type Sector;
    type Prepared: Send;
    type Proof: Send;

    fn demand(&self, sector: &Self::Sector) -> Result<Demand>;

    fn is_cancelled(&self, sector: &Self::Sector) -> bool;

    /// The CPU's work. `alone` says that no other sector is in flight.
    fn prepare(&self, sector: Self::Sector, alone: bool) -> Result<Self::Prepared>;

    /// One result for each sector. Calls `device_done` as soon as the next batch may start.
    fn prove(
        &self,
        key: SectorSize,
        batch: Vec<Self::Prepared>,
        device_done: &(dyn Fn() + Sync),
    ) -> Vec<Result<Self::Proof>>;
}

/// A sector's position in the stream, with something about it.
type Numbered<T> = (usize, T);

/// Sectors whose witnesses are ready, with the room that those take.
type Ready<'a, S> = Queue<(Numbered<<S as Stages>::Prepared>, Reserved<'a>)>;

/// Proves every sector, and hands each result to `finished` on the calling thread.
pub(crate) fn run<S: Stages, E: From<Error> + Send>(
    stages: &S,
    room: &Room,
    sectors: impl Iterator<Item = Result<S::Sector, E>> + Send,
    mut finished: impl FnMut(usize, Result<S::Proof, E>),
) {
    let queue = &Queue::new();
    thread::scope(|scope| {
        let (results, receiver) = mpsc::channel();
        for _ in 0..WORKERS {
            let results = results.clone();
            scope.spawn(move || work(stages, queue, &results));
        }
        scope.spawn(move || feed(stages, room, sectors, queue, &results));
        while let Some((index, result)) = receive(&receiver) {
            finished(index, result);
        }
    });
}

fn feed<'a, S: Stages, E: From<Error>>(
    stages: &S,
    room: &'a Room,
    sectors: impl Iterator<Item = Result<S::Sector, E>>,
    queue: &Ready<'a, S>,
    results: &Sender<Numbered<Result<S::Proof, E>>>,
) {
    let _open = queue.hold_open();
    let admit = |index, sector| -> Result<()> {
        let demand = stages.demand(&sector)?;
        let unwanted = || stages.is_cancelled(&sector) || queue.is_closed();
        let reserved = room.reserve(demand, unwanted).ok_or(Error::Cancelled)?;
        let prepared = stages.prepare(sector, reserved.alone)?;
        queue.push(demand, ((index, prepared), reserved));
        Ok(())
    };
    for (index, sector) in sectors.enumerate() {
        let error = sector.and_then(|sector| Ok(admit(index, sector)?)).err();
        if queue.is_closed()
            || error.is_some_and(|error| results.send((index, Err(error))).is_err())
        {
            return;
        }
    }
}

fn work<S: Stages, E: From<Error>>(
    stages: &S,
    queue: &Ready<'_, S>,
    results: &Sender<Numbered<Result<S::Proof, E>>>,
) {
    let _open = queue.hold_open();
    while let Some(batch) = queue.take_batch() {
        let ((indices, sectors), room): ((Vec<_>, Vec<_>), Vec<_>) =
            batch.sectors.into_iter().unzip();
        let device = Mutex::new(Some(batch.device));
        let device_done = || drop(device.lock().map(|mut claim| claim.take()));
        let proofs = stages.prove(batch.key, sectors, &device_done);
        drop((device, room));
        for (index, proof) in indices.into_iter().zip(proofs) {
            if results.send((index, proof.map_err(E::from))).is_err() {
                return;
            }
        }
    }
}

/// The next message. The stages need rayon's pool, so a caller that is one of its threads does that
/// pool's work meanwhile: with all of them blocked here, nothing would ever finish.
fn receive<T>(receiver: &Receiver<T>) -> Option<T> {
    while let Some(yielded) = rayon::yield_now() {
        let patience = Duration::from_millis((yielded == rayon::Yield::Idle).into());
        match receiver.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return message.ok(),
        }
    }
    receiver.recv().ok()
}
