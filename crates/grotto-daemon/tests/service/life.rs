//! How a daemon stops.

use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::harness::*;

async fn health(rig: &Rig) -> ServingStatus {
    let service = "cuzk.v1.ProvingEngine".into();
    let mut client = HealthClient::new(rig.channel.clone());
    let reply = client.check(HealthCheckRequest { service }).await;
    reply.unwrap().get_ref().status()
}

#[tokio::test]
async fn draining_finishes_what_was_accepted_and_takes_no_more() {
    let mut rig = Rig::new("").await;
    assert_eq!(health(&rig).await, ServingStatus::Serving);
    rig.stall().await;
    let waiting = rig.prove(job(SNAP, "ab"));
    rig.counts_reach(1, 2).await;

    rig.stopper.drain();
    assert_refused(
        rig.submit(job(POREP, "new")).await,
        Code::Unavailable,
        "stopping",
    );
    eventually(async || health(&rig).await == ServingStatus::NotServing).await;
    let submitted = async { tokio::join!(rig.verdict("hold"), rig.verdict("next")) };
    rig.script.release("hold");
    assert_eq!(submitted.await, (Verdict::Completed, Verdict::Completed));
    assert_eq!(waiting.await.unwrap().unwrap().proof, b"ba");
    (&mut rig.served).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_lost_card_fails_every_job_and_the_daemon_without_waiting_for_stuck_work() {
    let mut rig = Rig::new("").await;
    let stuck = rig.prove(job(POREP, "hold-stubborn"));
    rig.counts_reach(0, 1).await;
    let waiting = rig.prove(job(SNAP, "waiting"));
    rig.counts_reach(1, 1).await;

    let why = "a GPU is lost: it fell off the bus";
    for call in [rig.prove(job(WINNING, "lose")), stuck, waiting] {
        let answer = call.await.unwrap().unwrap();
        assert_eq!(
            (answer.status(), &*answer.error_message),
            (Verdict::Failed, why)
        );
    }
    let error = (&mut rig.served).await.unwrap().unwrap_err();
    assert_eq!(error.to_string(), why);
    rig.script.release("hold-stubborn");
}
