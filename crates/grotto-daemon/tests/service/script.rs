//! Provers that do no arithmetic, log what happens, and finish a job only when told to.
//!
//! A job's input is a word, and its proof is that word reversed. Words that begin with `hold` stay
//! on the device until released or cancelled; `bad`, `panic` and `lose` go wrong.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use grotto_daemon::{
    CircuitId, Failure, Hardware, Key, Kind, Proved, Provers, Task, proto::GpuStatus,
};
use porep_c2::SectorSize;

#[derive(Clone, Default)]
pub struct Script(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    events: Vec<String>,
    released: HashSet<String>,
    large_keys: usize,
}

/// The keys of sealing and WindowPoSt that fit at once.
const ROOM: usize = 2;

impl Script {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.0.lock().unwrap())
    }

    fn log(&self, event: String) {
        self.change(|state| state.events.push(event));
    }

    pub fn release(&self, word: &str) {
        self.change(|state| state.released.insert(word.into()));
    }

    /// The events that begin with any of these verbs, in order.
    pub fn events(&self, verbs: &[&str]) -> Vec<String> {
        let mut events = self.change(|state| state.events.clone());
        events.retain(|event| verbs.iter().any(|verb| event.starts_with(verb)));
        events
    }

    /// The words of the jobs that provers have taken, in order.
    pub fn taken(&self) -> String {
        self.events(&["take"]).join(" ").replace("take ", "")
    }

    fn work(&self, task: Task) {
        let word = word(&task);
        while word.starts_with("hold") && !self.change(|state| state.released.contains(&word)) {
            // A stubborn job is one in the middle of a long stage.
            if task.control.is_cancelled() && !word.contains("stubborn") {
                self.log(format!("stop {word}"));
                return task.finish(Err(Failure::Job("cancelled".into())));
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.log(format!("done {word}"));
        task.finish(match word.as_str() {
            "bad" => Err(Failure::Job("a bad input".into())),
            "lose" => Err(Failure::CardLost("it fell off the bus".into())),
            _ => Ok(Proved {
                bytes: word.bytes().rev().collect(),
                ..Proved::default()
            }),
        });
    }
}

fn word(task: &Task) -> String {
    let input = task.request.vanilla_proofs.first();
    let input = input.unwrap_or(&task.request.vanilla_proof);
    String::from_utf8_lossy(input).trim_end().to_owned()
}

impl Provers for Script {
    fn check(&self, circuit: CircuitId) -> Result<(), Failure> {
        match (circuit.size, circuit.kind) {
            (SectorSize::KiB2, _) | (SectorSize::MiB8, Kind::Snap) => Ok(()),
            _ => Err(Failure::Job(format!("{circuit} can never fit"))),
        }
    }

    fn has_room(&self, circuit: CircuitId) -> bool {
        circuit.kind == Kind::WinningPoSt || self.change(|state| state.large_keys < ROOM)
    }

    fn load(&self, circuit: CircuitId) -> Result<Arc<dyn Key>, Failure> {
        if circuit.size == SectorSize::MiB8 {
            return Err(Failure::Job("a damaged key".into()));
        }
        self.log(format!("load {circuit}"));
        self.change(|state| state.large_keys += usize::from(circuit.kind != Kind::WinningPoSt));
        Ok(Arc::new(ScriptedKey(self.clone(), circuit)))
    }

    fn hardware(&self) -> Hardware {
        Hardware {
            gpus: vec![GpuStatus::default()],
            ..Hardware::default()
        }
    }
}

struct ScriptedKey(Script, CircuitId);

impl Key for ScriptedKey {
    fn bytes(&self) -> u64 {
        1000
    }

    /// A pipeline two jobs deep: one is on the device, and one is ready for it.
    fn prove(&self, tasks: &mut (dyn Iterator<Item = Task> + Send)) {
        let (ready, device) = mpsc::sync_channel(0);
        thread::scope(|scope| {
            scope.spawn(|| device.into_iter().for_each(|task| self.0.work(task)));
            let ready = ready;
            for task in tasks {
                assert_ne!(word(&task), "panic", "a scripted panic");
                self.0.log(format!("take {}", word(&task)));
                ready.send(task).unwrap();
            }
        });
    }
}

impl Drop for ScriptedKey {
    fn drop(&mut self) {
        let Self(script, circuit) = self;
        script.log(format!("unload {circuit}"));
        script.change(|state| state.large_keys -= usize::from(circuit.kind != Kind::WinningPoSt));
    }
}
