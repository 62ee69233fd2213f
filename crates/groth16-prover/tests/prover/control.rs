//! Cancelling, and urgent work.

use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use groth16_prover::{Backend, Control, Error, Job, Limits, Priority, Progress, Prover};

use crate::circuits::Sample;
use crate::memory::Case;

fn jobs<'a>(case: &'a Case, control: impl Fn(usize) -> &'a Control) -> Vec<(Job<'a>, &'a Control)> {
    let witnesses = case.witnesses.iter().enumerate();
    witnesses
        .map(|(i, witness)| (witness.into(), control(i)))
        .collect()
}

pub fn a_cancelled_sector_stops_and_its_batch_carries_on(backend: &Backend) {
    let case = Case::new(Sample::dense(5, 1), 4);
    let prover = case.load(backend, Limits::default()).unwrap();
    let sectors = [Control::default(), Control::default()];
    let jobs = jobs(&case, |i| &sectors[usize::from(i == 1 || i == 2)]);
    let proved = prover.prove_with_control(&jobs, |progress| {
        if progress.done == 2 {
            sectors[1].cancel();
        }
    });
    assert!(
        matches!(proved.proofs[..], [Ok(_), _, Err(Error::Cancelled), Ok(_)]),
        "{:?}",
        proved.proofs
    );
    assert_eq!(sectors.each_ref().map(Control::done), [2, 1]);

    let proved = prover.prove_with_control(&jobs[1..3], |_| ());
    assert!(matches!(
        proved.proofs[..],
        [Err(Error::Cancelled), Err(Error::Cancelled)]
    ));
    assert!(proved.timings[groth16_prover::Stage::Rows].is_zero());
}

/// Starts `urgent` after the first of `sealing`'s witnesses, and gives the order in which they
/// counted their witnesses from then on.
fn interrupt(sealing: (&Case, &Prover), urgent: (&Case, &Prover), same_key: bool) -> String {
    let (order, (started, wait)) = (&Mutex::new(String::new()), mpsc::channel());
    let (normal, critical) = (Control::default(), Control::new(Priority::Critical));
    let wait = Mutex::new(wait);
    let run_urgent = || {
        let proved = (urgent.1).prove_with_control(&jobs(urgent.0, |_| &critical), |progress| {
            order
                .lock()
                .unwrap()
                .extend((progress.done > 0).then_some('u'));
            // Another key has its own memory, and so does not wait for the stage to end.
            if progress.done == u64::from(!same_key) {
                started.send(()).unwrap();
            }
        });
        urgent.0.check(urgent.1, proved);
    };
    thread::scope(|scope| {
        let progress = |Progress { done, .. }| match done {
            0 => {}
            1 => {
                scope.spawn(run_urgent);
                wait.lock().unwrap().recv().unwrap();
                // The urgent call reports its start just before it joins the queue.
                thread::sleep(Duration::from_millis(if same_key { 500 } else { 0 }));
            }
            _ => order.lock().unwrap().push('s'),
        };
        let proved = (sealing.1).prove_with_control(&jobs(sealing.0, |_| &normal), progress);
        sealing.0.check(sealing.1, proved);
    });
    order.lock().unwrap().clone()
}

pub fn urgent_work_goes_first_and_displaced_work_completes(backend: &Backend) {
    let (sealing, post) = (
        Case::new(Sample::dense(5, 1), 3),
        Case::new(Sample::boolean(9), 3),
    );
    let load = |case: &Case| case.load(backend, Limits::default()).unwrap();
    let (sealing, post) = ((&sealing, &load(&sealing)), (&post, &load(&post)));
    assert_eq!(interrupt(sealing, post, false), "uuuss");
    assert_eq!(interrupt(sealing, sealing, true), "uuuss");
}
