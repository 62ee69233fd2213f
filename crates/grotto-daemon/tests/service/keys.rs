//! Which keys are loaded.

use grotto_daemon::proto::*;
use tonic::{Code, Status};

use crate::harness::*;

async fn preload(rig: &Rig, id: &str) -> Result<bool, Status> {
    let call = PreloadSrsRequest {
        circuit_id: id.into(),
    };
    Ok(rig
        .client()
        .preload_srs(call)
        .await?
        .get_ref()
        .already_loaded)
}

async fn evict(rig: &Rig, id: &str) -> Result<(bool, u64), Status> {
    let call = EvictSrsRequest {
        circuit_id: id.into(),
    };
    let reply = rig.client().evict_srs(call).await?.into_inner();
    Ok((reply.was_loaded, reply.freed_bytes))
}

fn history(rig: &Rig) -> String {
    let events = rig.script.events(&["load", "unload"]).join(" ");
    events
        .replace("-2k", "")
        .replace("unload ", "-")
        .replace("load ", "+")
}

#[tokio::test]
async fn winning_posts_key_comes_first_and_stays_while_the_least_used_makes_room() {
    let rig = Rig::new("srs.preload = ['porep-2k']").await;
    for (kind, word) in [(SNAP, "a"), (POREP, "b"), (WINDOW, "c"), (POREP, "d")] {
        assert_eq!(
            rig.proved(job(kind, word)).await.status(),
            Verdict::Completed
        );
    }
    assert_eq!(history(&rig), "+winning +porep +snap -snap +wpost");
}

#[tokio::test]
async fn keys_are_preloaded_and_evicted_on_request_unless_in_use() {
    let rig = Rig::new("").await;
    assert!(!preload(&rig, "porep-2k").await.unwrap());
    assert!(preload(&rig, "porep-2k").await.unwrap());
    assert_refused(
        preload(&rig, "x").await,
        Code::InvalidArgument,
        "not a circuit",
    );
    assert_refused(
        preload(&rig, "porep-32g").await,
        Code::FailedPrecondition,
        "fit",
    );
    assert_eq!(evict(&rig, "snap-2k").await.unwrap(), (false, 0));

    rig.stall().await;
    assert_refused(
        evict(&rig, "porep-2k").await,
        Code::FailedPrecondition,
        "in use",
    );
    rig.script.release("hold");
    rig.verdict("next").await;
    assert_eq!(evict(&rig, "porep-2k").await.unwrap(), (true, 1000));
    assert_eq!(history(&rig), "+winning +porep -porep");
}

#[tokio::test]
async fn an_evicted_winning_key_returns_for_its_job_or_ahead_of_a_large_key() {
    let rig = Rig::new("").await;
    evict(&rig, "winning-2k").await.unwrap();
    assert_eq!(rig.proved(job(WINNING, "ab")).await.proof, b"ba");

    let rig = Rig::new("").await;
    evict(&rig, "winning-2k").await.unwrap();
    rig.proved(job(POREP, "ab")).await;
    assert_eq!(history(&rig), "+winning -winning +winning +porep");
}

#[tokio::test]
async fn a_key_that_does_not_load_fails_its_own_jobs_or_the_start() {
    let rig = Rig::new("").await;
    let mut large = job(SNAP, "ab");
    large.registered_proof = 1;
    assert_eq!(rig.proved(large).await.error_message, "a damaged key");
    assert_refused(preload(&rig, "snap-8m").await, Code::Internal, "damaged");
    assert_eq!(rig.proved(job(SNAP, "ab")).await.proof, b"ba");

    let mut rig = Rig::new("srs.preload = ['snap-8m']").await;
    let error = (&mut rig.served).await.unwrap().unwrap_err();
    assert_eq!(error.to_string(), "cannot load snap-8m: a damaged key");
}
