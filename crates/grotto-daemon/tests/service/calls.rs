//! Bad requests, status, metrics and who may connect.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::Path,
    sync::Arc,
};

use grotto_daemon::{Address, Config, Daemon, proto::*};
use tonic::Code;

use crate::{harness::*, script::Script};

#[tokio::test]
async fn bad_requests_are_refused_while_another_job_goes_on() {
    let rig = Rig::new("daemon.max_request = '1MiB'").await;
    let other = rig.prove(job(POREP, "hold"));
    rig.counts_reach(0, 1).await;

    type Change = fn(&mut SubmitProofRequest);
    let malformed: [(ProofKind, Change, &str); 11] = [
        (
            WINDOW,
            |job| job.vanilla_proofs.resize(10_000, vec![]),
            "more than 10000 fields",
        ),
        (POREP, |job| job.proof_kind = 0, "proof_kind is 0"),
        (POREP, |job| job.proof_kind = 9, "proof_kind is 9"),
        (POREP, |job| job.priority = -1, "priority is -1"),
        (POREP, |job| job.vanilla_proof.clear(), "is empty"),
        (POREP, |job| job.request_id = "x".repeat(257), "request_id"),
        (SNAP, |job| job.vanilla_proofs.clear(), "is empty"),
        (SNAP, |job| job.comm_r_new.push(0), "comm_r_new has 33"),
        (WINDOW, |job| job.sector_size = 8 << 20, "for 2KiB sectors"),
        (WINDOW, |job| job.registered_proof = 0, "are 5 to 14"),
        (WINNING, |job| job.randomness.clear(), "randomness has 0"),
    ];
    for (kind, change, cause) in malformed {
        let mut job = job(kind, "word");
        change(&mut job);
        assert_refused(rig.prove(job).await.unwrap(), Code::InvalidArgument, cause);
    }
    let empty = rig.client().prove(ProveRequest::default()).await;
    assert_refused(empty, Code::InvalidArgument, "submit is missing");

    let mut huge = job(POREP, "word");
    huge.vanilla_proof.resize(2 << 20, b' ');
    let huge = rig.submit(huge).await;
    assert_refused(huge, Code::ResourceExhausted, "max_request is 1048576");

    let mut unfit = job(POREP, "word");
    unfit.sector_size = 32 << 30;
    let unfit = rig.submit(unfit).await;
    assert_refused(unfit, Code::FailedPrecondition, "porep-32g can never fit");

    rig.script.release("hold");
    assert_eq!(other.await.unwrap().unwrap().proof, b"dloh");
    assert_eq!(rig.script.taken(), "hold");
}

#[tokio::test]
async fn a_prover_that_panics_fails_only_its_job() {
    let rig = Rig::new("").await;
    let answer = rig.proved(job(POREP, "panic")).await;
    assert_eq!(answer.status(), Verdict::Failed);
    assert_eq!(rig.proved(job(POREP, "ab")).await.proof, b"ba");
}

#[tokio::test]
async fn status_and_metrics_tell_what_is_happening_and_metrics_hold_no_request_text() {
    let rig = Rig::new("").await;
    let mut unnamed = job(WINNING, "win");
    unnamed.request_id.clear();
    assert_eq!(rig.proved(unnamed).await.job_id.len(), 32);
    rig.proved(job(WINNING, "bad")).await;
    let id = "hold\"} 1\nforged 1";
    rig.queue(POREP, id).await;
    rig.counts_reach(0, 1).await;

    let status = rig.status().await;
    assert_eq!(status.gpus[0].current_job_id, id);
    assert_eq!(status.gpus[0].current_proof_kind, "porep-c2");
    let keys = status.loaded_srs.iter();
    let keys: Vec<_> = keys.map(|key| (&*key.circuit_id, key.ref_count)).collect();
    assert_eq!(keys, [("winning-2k", 0), ("porep-2k", 1)]);

    let metrics = rig.metrics().await;
    for line in [
        "cuzk_proofs_completed_total 1",
        "cuzk_proofs_failed_total 1",
        "cuzk_running_jobs 1",
        "cuzk_proofs_failed{proof_kind=\"winning_post\"} 1",
        "cuzk_proof_duration_seconds_count{proof_kind=\"winning_post\"} 1",
        "grotto_key_bytes{circuit=\"porep-2k\"} 1000",
    ] {
        assert!(metrics.lines().any(|l| l == line), "{metrics} lacks {line}");
    }
    assert!(!metrics.contains("forged"));
}

#[tokio::test]
async fn tcp_serves_calls_and_metrics_but_no_calls_over_http_1() {
    let rig = Rig::new("daemon.listen = '127.0.0.1:0'").await;
    assert_eq!(rig.proved(job(POREP, "ab")).await.proof, b"ba");
    let fetch = |request: &'static str| {
        let address = rig.address.to_string();
        tokio::task::spawn_blocking(move || {
            let (mut stream, mut reply) = (TcpStream::connect(address)?, String::new());
            write!(stream, "{request} HTTP/1.0\r\n\r\n")?;
            stream.read_to_string(&mut reply).map(|_| reply)
        })
    };
    let page = fetch("GET /metrics").await.unwrap().unwrap();
    assert!(page.contains("\ncuzk_proofs_completed_total 1\n"), "{page}");
    let call = fetch("POST /cuzk.v1.ProvingEngine/GetStatus").await;
    assert!(call.unwrap().unwrap().starts_with("HTTP/1.0 404"));
}

#[tokio::test]
async fn only_listed_networks_may_connect() {
    for (network, is_served) in [("127.0.0.1/32", true), ("127.0.0.2/32", false)] {
        let settings = format!("daemon = {{ listen = '127.0.0.1:0', allow = ['{network}'] }}");
        let rig = Rig::new(&settings).await;
        let reply = rig.client().get_status(GetStatusRequest {}).await;
        assert_eq!(reply.is_ok(), is_served);
    }
}

#[tokio::test]
async fn the_socket_is_private_and_replaces_only_a_dead_socket() {
    let directory = tempfile::tempdir().unwrap();
    let bind = async |path: &Path| {
        let listen = Address::Unix(path.into());
        let config = Config {
            listen,
            ..Config::default()
        };
        Daemon::bind(config, Arc::new(Script::default())).await
    };
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;

    let path = directory.path().join("new/socket");
    let daemon = bind(&path).await.unwrap();
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    assert!(bind(&path).await.is_err() && path.exists());
    drop(daemon);
    assert!(!path.exists());

    drop(UnixListener::bind(&path).unwrap());
    drop(bind(&path).await.unwrap());

    fs::write(&path, "precious").unwrap();
    assert!(bind(&path).await.is_err());
    assert_eq!(fs::read(&path).unwrap(), b"precious");
}
