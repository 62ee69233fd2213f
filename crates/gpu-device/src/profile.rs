//! Timing kernels with device events.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::{Device, Event, Result, Stream};

type Launches = Mutex<Vec<(&'static str, Event, Event)>>;

/// Where a device's streams report their launches. The link is weak, because events keep their
/// device alive.
#[derive(Debug, Default)]
pub(crate) struct Recorder(Mutex<Weak<Launches>>);

impl Recorder {
    pub(crate) fn time(
        &self,
        stream: &Stream,
        name: &'static str,
        launch: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(launches) = self.0.lock().unwrap().upgrade() else {
            return launch();
        };
        let start = stream.record()?;
        launch()?;
        let end = stream.record()?;
        launches.lock().unwrap().push((name, start, end));
        Ok(())
    }
}

/// Times every kernel that its device launches, for as long as it lives.
#[derive(Debug)]
pub struct Profile(Arc<Launches>);

/// All the launches of one kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelTime {
    /// The kernel's entry.
    pub name: &'static str,
    /// How often it ran.
    pub launches: usize,
    /// The sum of the times between an event just before each launch and one just after.
    pub time: Duration,
}

impl Device {
    /// Starts a profile, in place of any other. It costs a few microseconds a launch.
    pub fn profile(&self) -> Profile {
        let launches = Arc::default();
        *self.recorder().0.lock().unwrap() = Arc::downgrade(&launches);
        Profile(launches)
    }
}

impl Profile {
    /// Waits for the kernels launched so far, and lists them, longest first.
    pub fn kernels(&self) -> Result<Vec<KernelTime>> {
        let mut totals = BTreeMap::new();
        for &(name, ref start, ref end) in self.0.lock().unwrap().iter() {
            let total = totals.entry(name).or_insert(KernelTime {
                name,
                launches: 0,
                time: Duration::ZERO,
            });
            total.launches += 1;
            total.time += end.since(start)?;
        }
        let mut totals: Vec<_> = totals.into_values().collect();
        totals.sort_by_key(|total| std::cmp::Reverse(total.time));
        Ok(totals)
    }

    /// How long at least one kernel was running. Copies and fills do not count.
    pub fn busy_time(&self) -> Result<Duration> {
        let launches = self.0.lock().unwrap();
        let Some((_, origin, _)) = launches.first() else {
            return Ok(Duration::ZERO);
        };
        let spans = launches
            .iter()
            .map(|(_, start, end)| Ok((start.since(origin)?, end.since(start)?)));
        let mut spans = spans.collect::<Result<Vec<_>>>()?;
        spans.sort();
        let (mut busy, mut covered) = (Duration::ZERO, Duration::ZERO);
        for (start, length) in spans {
            busy += (start + length).saturating_sub(covered.max(start));
            covered = covered.max(start + length);
        }
        Ok(busy)
    }
}
