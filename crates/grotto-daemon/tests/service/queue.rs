//! Bounds, priorities, ids and cancelling.

use std::time::Duration;

use grotto_daemon::proto::{Priority, ProveRequest, SubmitProofRequest};
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn a_stalled_device_under_fifty_jobs_holds_only_what_the_queue_allows() {
    let rig = Rig::new("queue.max_jobs = 8").await;
    rig.stall().await;
    for number in 0..48 {
        let reply = rig.submit(job(POREP, &format!("s{number}"))).await;
        match number {
            0..6 => assert_eq!(reply.unwrap().queue_position, number),
            _ => assert_refused(reply, Code::ResourceExhausted, "8 of 8 jobs"),
        }
    }
    assert_eq!(rig.counts().await, (6, 2));
    let refused = "grotto_jobs_refused_total{proof_kind=\"porep_c2\"} 42\n";
    assert!(rig.metrics().await.contains(refused));

    rig.script.release("hold");
    assert_eq!(rig.verdict("s5").await, Verdict::Completed);
    assert_eq!(rig.script.taken(), "hold next s0 s1 s2 s3 s4 s5");
    assert_eq!(rig.proved(job(POREP, "s6")).await.proof, b"6s");
}

#[tokio::test]
async fn bytes_are_bounded_and_come_back_on_cancelling() {
    let rig = Rig::new("queue.max_bytes = 40000").await;
    let large = |word: &str| job(POREP, &format!("{word:20000}"));
    rig.stall().await;
    rig.submit(large("a")).await.unwrap();
    let full = rig.submit(large("b")).await;
    assert_refused(full, Code::ResourceExhausted, "of 30000 bytes");
    rig.queue(WINDOW, "window").await;
    assert!(!rig.cancel("a").await);
    rig.submit(large("b")).await.unwrap();
}

#[tokio::test]
async fn winning_post_passes_a_full_queue_and_window_post_goes_before_sealing() {
    let rig = Rig::new("queue.max_jobs = 4").await;
    rig.stall().await;
    rig.queue(POREP, "seal").await;
    rig.queue(SNAP, "snap").await;
    assert!(rig.submit(job(POREP, "excess")).await.is_err());
    assert_eq!(rig.queue(WINDOW, "window").await.queue_position, 0);

    // It completes while sealing has not moved at all.
    assert_eq!(rig.proved(job(WINNING, "win")).await.proof, b"niw");
    assert_eq!(rig.script.events(&["done"]), ["done win"]);

    rig.script.release("hold");
    for displaced in ["hold", "next", "seal", "snap"] {
        assert_eq!(rig.verdict(displaced).await, Verdict::Completed);
    }
    assert_eq!(rig.script.taken(), "hold next win window seal snap");
}

#[tokio::test]
async fn higher_goes_first_then_older() {
    let rig = Rig::new("").await;
    rig.stall().await;
    use Priority::*;
    for (word, priority) in [
        ("low", Low),
        ("a", Unspecified),
        ("b", Normal),
        ("top", Critical),
    ] {
        let mut job = job(POREP, word);
        job.set_priority(priority);
        rig.submit(job).await.unwrap();
    }
    rig.script.release("hold");
    rig.verdict("low").await;
    assert_eq!(rig.script.taken(), "hold next top a b low");
}

#[tokio::test]
async fn waiting_jobs_of_one_key_go_together_but_latecomers_starve_nobody() {
    let rig = Rig::new("").await;
    rig.stall().await;
    for (kind, word) in [(SNAP, "hold1"), (POREP, "p1"), (SNAP, "s2"), (POREP, "p2")] {
        rig.queue(kind, word).await;
    }
    rig.script.release("hold");
    eventually(async || rig.script.taken().ends_with("s2")).await;
    rig.queue(SNAP, "late").await;
    rig.script.release("hold1");
    rig.verdict("late").await;
    assert_eq!(rig.script.taken(), "hold next hold1 s2 p1 p2 late");
}

#[tokio::test]
async fn one_id_with_other_inputs_is_another_job() {
    let rig = Rig::new("").await;
    let with_id = |word| SubmitProofRequest {
        request_id: "porep-1000-1".into(),
        ..job(POREP, word)
    };
    let calls = ["hold-a", "hold-b"].map(|word| rig.prove(with_id(word)));
    rig.counts_reach(0, 2).await;
    let third = rig.submit(with_id("c")).await.unwrap().job_id;
    assert!(third.starts_with("porep-1000-1~"));
    rig.script.release("hold-a");
    rig.script.release("hold-b");
    for (call, proof) in calls.into_iter().zip([b"a-dloh", b"b-dloh"]) {
        assert_eq!(call.await.unwrap().unwrap().proof, proof);
    }
    assert_eq!(rig.wait(&third, 0).await.unwrap().proof, b"c");
    // Nor is a finished job's result served by id alone.
    assert_eq!(rig.proved(with_id("d")).await.proof, b"d");
}

#[tokio::test]
async fn every_input_tells_jobs_apart() {
    let rig = Rig::new("").await;
    let changes: [fn(&mut SubmitProofRequest); 11] = [
        |_| (),
        |job| job.registered_proof = 5,
        |job| job.sector_number = 1,
        |job| job.miner_id = 1,
        |job| job.partition_index = 1,
        |job| job.randomness[0] = 1,
        |job| job.comm_r_old[0] = 1,
        |job| job.comm_r_new[0] = 1,
        |job| job.comm_d_new[0] = 1,
        |job| job.vanilla_proof.push(1),
        |job| job.vanilla_proofs = vec![b"a".into(), b"b".into()],
    ];
    for change in changes {
        let mut job = job(WINDOW, "ab");
        change(&mut job);
        rig.proved(job).await;
    }
    assert_eq!(rig.status().await.total_proofs_completed, 11);
}

#[tokio::test]
async fn a_repeat_shares_the_work_but_not_a_failure() {
    let rig = Rig::new("").await;
    let first = rig.prove(job(POREP, "hold"));
    rig.counts_reach(0, 1).await;
    assert_eq!(rig.queue(POREP, "hold").await.job_id, "hold");
    // The job is still wanted by the second request.
    first.abort();
    assert_eq!(
        rig.wait("hold", 20).await.unwrap().status(),
        Verdict::Timeout
    );
    rig.script.release("hold");
    assert_eq!(rig.proved(job(POREP, "hold")).await.proof, b"dloh");

    for _ in 0..2 {
        let failed = rig.proved(job(POREP, "bad")).await;
        assert_eq!(failed.status(), Verdict::Failed);
        assert_eq!(failed.error_message, "a bad input");
    }
    assert_eq!(rig.script.taken(), "hold bad bad");
}

#[tokio::test]
async fn waiting_jobs_that_are_cancelled_or_dropped_never_start() {
    let rig = Rig::new("").await;
    rig.stall().await;
    let [cancelled, dropped] = ["cancelled", "dropped"].map(|word| rig.prove(job(POREP, word)));
    rig.counts_reach(2, 2).await;
    assert!(!rig.cancel("cancelled").await && !rig.cancel("unknown").await);
    let answer = cancelled.await.unwrap().unwrap();
    assert_eq!(answer.status(), Verdict::Cancelled);
    dropped.abort();
    rig.counts_reach(0, 2).await;

    rig.script.release("hold");
    rig.proved(job(POREP, "last")).await;
    assert_eq!(rig.script.taken(), "hold next last");
    assert!(rig.metrics().await.contains("grotto_queue_bytes 0\n"));
}

#[tokio::test]
async fn running_jobs_stop_when_cancelled_dropped_or_late() {
    let rig = Rig::new("").await;
    rig.queue(POREP, "hold-cancelled").await;
    rig.counts_reach(0, 1).await;
    assert!(rig.cancel("hold-cancelled").await);
    rig.counts_reach(0, 0).await;

    let call = rig.prove(job(SNAP, "hold-dropped"));
    rig.counts_reach(0, 1).await;
    call.abort();
    rig.counts_reach(0, 0).await;
    let stops = ["stop hold-cancelled", "stop hold-dropped"];
    assert_eq!(rig.script.events(&["stop"]), stops);

    let submit = Some(job(WINDOW, "hold-late"));
    let mut call = tonic::Request::new(ProveRequest { submit });
    call.set_timeout(Duration::from_millis(200));
    assert!(rig.client().prove(call).await.is_err());
    rig.counts_reach(0, 0).await;
    let status = rig.status().await;
    assert_eq!(
        status.total_proofs_completed + status.total_proofs_failed,
        0
    );
}

#[tokio::test]
async fn a_cancelled_job_counts_as_running_until_its_work_stops() {
    let rig = Rig::new("").await;
    rig.queue(POREP, "hold-stubborn").await;
    rig.counts_reach(0, 1).await;
    rig.cancel("hold-stubborn").await;
    assert_eq!(rig.verdict("hold-stubborn").await, Verdict::Cancelled);
    assert_eq!(rig.counts().await, (0, 1));
    rig.script.release("hold-stubborn");
    rig.counts_reach(0, 0).await;
    assert_eq!(rig.verdict("hold-stubborn").await, Verdict::Cancelled);
}

#[tokio::test]
async fn results_expire() {
    let rig = Rig::new("queue.keep_results = '0s'").await;
    assert_eq!(rig.proved(job(POREP, "ab")).await.proof, b"ba");
    assert_refused(rig.wait("ab", 0).await, Code::NotFound, "expired");
}
