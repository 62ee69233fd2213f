//! The order of events in the pipeline, with stages that only record it.

use std::sync::Condvar;

use SectorSize::{GiB32, GiB64};
use rayon::prelude::*;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Seen {
    /// The sector was taken from the stream, so all before it are queued or further.
    Read(u64),
    Prepared(u64),
    Started(u64),
    Finished(u64),
}

/// Sectors of ten witnesses, named by number. Number 13 fails to prepare, and 14 to prove.
/// Number 15 is cancelled, and those from 100 on are urgent.
struct Recorder {
    depth: usize,
    room: Room,
    /// The batch of sector 0 leaves the device only after this.
    hold_device_until: Option<Seen>,
    /// The batch of sector 0 finishes only after this.
    hold_result_until: Option<Seen>,
    seen: Mutex<Vec<Seen>>,
    changed: Condvar,
    batches: Mutex<Vec<Vec<u64>>>,
}

impl Recorder {
    fn new(depth: usize) -> Self {
        Self {
            depth,
            room: Room::default(),
            hold_device_until: None,
            hold_result_until: None,
            seen: Mutex::default(),
            changed: Condvar::new(),
            batches: Mutex::default(),
        }
    }

    fn record(&self, event: Seen) {
        self.seen.lock().unwrap().push(event);
        self.changed.notify_all();
    }

    fn wait_for(&self, event: Option<Seen>) {
        let pending = |seen: &mut Vec<Seen>| event.is_some_and(|event| !seen.contains(&event));
        let seen = self.seen.lock().unwrap();
        let waited = (self.changed).wait_timeout_while(seen, Duration::from_secs(120), pending);
        assert!(!waited.unwrap().1.timed_out(), "{event:?} never happened");
    }

    fn most_in_flight(&self) -> u64 {
        let (mut alive, mut peak) = (0, 0);
        for event in self.seen.lock().unwrap().iter() {
            match event {
                Seen::Prepared(_) => alive += 1,
                Seen::Finished(_) => alive -= 1,
                _ => {}
            }
            peak = alive.max(peak);
        }
        peak
    }

    /// Sector 0 reaches the device before any other is read, and must do so alone.
    fn run(&self, sectors: &[(u64, SectorSize)]) -> Vec<Option<u64>> {
        let stream = sectors.iter().map(|&(number, key)| {
            self.wait_for((number != 0).then_some(Seen::Started(0)));
            self.record(Seen::Read(number));
            match number {
                12 => Err(Error::WrongSector { sector: number }),
                _ => Ok((number, key)),
            }
        });
        let mut results = Vec::new();
        run(self, &self.room, stream, |index, result| {
            results.push((index, result.ok()))
        });
        results.sort_unstable();
        assert!(results.iter().map(|(index, _)| *index).eq(0..sectors.len()));
        results.into_iter().map(|(_, proof)| proof).collect()
    }
}

impl Stages for Recorder {
    type Sector = (u64, SectorSize);
    type Prepared = (u64, SectorSize);
    type Proof = u64;

    fn demand(&self, &(number, key): &Self::Sector) -> Result<Demand> {
        Ok(Demand {
            key,
            witnesses: 10,
            depth: self.depth,
            priority: if number >= 100 {
                Priority::High
            } else {
                Priority::Normal
            },
        })
    }

    fn is_cancelled(&self, sector: &Self::Sector) -> bool {
        sector.0 == 15
    }

    fn prepare(&self, sector: Self::Sector, _alone: bool) -> Result<Self::Prepared> {
        if sector.0 == 13 {
            return Err(Error::WrongSector { sector: 13 });
        }
        // As the real stage does, this needs rayon's global pool.
        rayon::join(|| self.record(Seen::Prepared(sector.0)), || ());
        Ok(sector)
    }

    fn prove(
        &self,
        key: SectorSize,
        batch: Vec<Self::Prepared>,
        device_done: &(dyn Fn() + Sync),
    ) -> Vec<Result<u64>> {
        assert!(batch.iter().all(|sector| sector.1 == key));
        let numbers: Vec<_> = batch.iter().map(|sector| sector.0).collect();
        assert!(!numbers.contains(&99), "a stage panics");
        self.batches.lock().unwrap().push(numbers.clone());
        self.record(Seen::Started(numbers[0]));
        self.wait_for(self.hold_device_until.filter(|_| numbers[0] == 0));
        device_done();
        self.wait_for(self.hold_result_until.filter(|_| numbers[0] == 0));
        let finish = |sector| {
            self.record(Seen::Finished(sector));
            (sector != 14)
                .then_some(sector)
                .ok_or(Error::WrongSector { sector })
        };
        numbers.into_iter().map(finish).collect()
    }
}

fn of_one_key(numbers: impl IntoIterator<Item = u64>) -> Vec<(u64, SectorSize)> {
    numbers.into_iter().map(|number| (number, GiB32)).collect()
}

#[test]
fn a_lone_sector_starts_at_once_and_waiting_ones_share_batches_by_key() {
    let recorder = Recorder {
        hold_device_until: Some(Seen::Read(12)),
        ..Recorder::new(100)
    };
    let mut sectors = of_one_key([0, 1, 2, 3, 4, 5, 12]);
    sectors[2].1 = GiB64;
    recorder.run(&sectors);
    let batches = recorder.batches.into_inner().unwrap();
    assert_eq!(batches, [vec![0], vec![1, 3], vec![2], vec![4, 5]]);
}

#[test]
fn the_next_batch_starts_while_the_last_is_verified() {
    let recorder = Recorder {
        hold_result_until: Some(Seen::Started(1)),
        ..Recorder::new(40)
    };
    assert_eq!(recorder.run(&of_one_key(0..2)), [Some(0), Some(1)]);
}

#[test]
fn a_stalled_device_fills_the_pipeline_to_its_depth_and_no_further() {
    for (depth, sectors_at_once) in [(40, 4), (25, 2), (10, 1), (1, 1)] {
        let recorder = Recorder {
            hold_device_until: Some(Seen::Read(sectors_at_once)),
            ..Recorder::new(depth)
        };
        let results = recorder.run(&of_one_key([0].into_iter().chain(1..12).chain(20..58)));
        assert_eq!(results.iter().flatten().count(), 50);
        assert_eq!(recorder.most_in_flight(), sectors_at_once);
    }
}

#[test]
fn calls_from_many_threads_share_one_depth() {
    let recorder = &Recorder {
        hold_device_until: Some(Seen::Finished(20)),
        ..Recorder::new(20)
    };
    thread::scope(|scope| {
        for numbers in [0..1, 20..30, 30..40, 40..50, 50..60] {
            scope.spawn(move || recorder.run(&of_one_key(numbers)));
        }
    });
    assert_eq!(recorder.most_in_flight(), 2);
}

#[test]
fn an_urgent_sector_goes_first_and_alone() {
    let recorder = Recorder {
        hold_device_until: Some(Seen::Read(12)),
        ..Recorder::new(100)
    };
    recorder.run(&of_one_key([0, 1, 100, 2, 12]));
    let batches = recorder.batches.into_inner().unwrap();
    assert_eq!(batches, [vec![0], vec![100], vec![1, 2]]);
}

#[test]
fn a_cancelled_sector_does_not_wait_for_room() {
    let recorder = Recorder {
        hold_device_until: Some(Seen::Read(1)),
        ..Recorder::new(10)
    };
    assert_eq!(
        recorder.run(&of_one_key([0, 15, 1])),
        [Some(0), None, Some(1)]
    );
}

#[test]
fn a_sector_fails_alone_in_any_stage_and_frees_its_room() {
    for depth in [10, 40] {
        let results = Recorder::new(depth).run(&of_one_key([0, 12, 1, 13, 14, 2]));
        assert_eq!(results, [Some(0), None, Some(1), None, None, Some(2)]);
    }
}

#[test]
#[should_panic = "a scoped thread panicked"]
fn a_panic_in_a_stage_reaches_the_caller() {
    Recorder::new(10).run(&of_one_key([0, 99, 1, 99, 2, 3]));
}

#[test]
fn every_thread_of_rayons_pool_may_be_a_caller() {
    let callers = (0..4 * rayon::current_num_threads()).into_par_iter();
    callers.for_each(|_| {
        assert_eq!(Recorder::new(40).run(&of_one_key(0..2)), [Some(0), Some(1)]);
    });
}
