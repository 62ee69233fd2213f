//! A daemon on a socket of its own, and short ways to call it.

use std::{sync::Arc, time::Duration};

use grotto_daemon::{
    Address, Config, Daemon, Error, Provers, Stopper,
    proto::{proving_engine_client::ProvingEngineClient, *},
};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tonic::{
    Code, Status,
    transport::{Channel, Endpoint},
};

pub use await_proof_response::Status as Verdict;
pub use grotto_daemon::proto::ProofKind::{
    PorepSealCommit as POREP, SnapDealsUpdate as SNAP, WindowPostPartition as WINDOW,
    WinningPost as WINNING,
};

use crate::script::Script;

/// A 2 KiB request whose id and input are both `word`.
pub fn job(kind: ProofKind, word: &str) -> SubmitProofRequest {
    SubmitProofRequest {
        request_id: word.trim_end().into(),
        proof_kind: kind.into(),
        registered_proof: if kind == WINDOW { 10 } else { 0 },
        vanilla_proof: if kind == POREP { word.into() } else { vec![] },
        vanilla_proofs: Vec::from_iter((kind != POREP).then(|| word.into())),
        randomness: vec![0; 32],
        comm_r_old: vec![0; 32],
        comm_r_new: vec![0; 32],
        comm_d_new: vec![0; 32],
        ..Default::default()
    }
}

pub struct Rig {
    pub script: Script,
    pub address: Address,
    pub stopper: Stopper,
    pub served: JoinHandle<Result<(), Error>>,
    pub channel: Channel,
    _directory: TempDir,
}

impl Rig {
    pub async fn new(settings: &str) -> Self {
        let script = Script::default();
        let mut rig = Self::with(Arc::new(script.clone()), settings).await;
        rig.script = script;
        rig
    }

    pub async fn with(provers: Arc<dyn Provers>, settings: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let mut config: Config = settings.parse().unwrap();
        if !settings.contains("listen") {
            config.listen = Address::Unix(directory.path().join("run/grotto.sock"));
        }
        let daemon = Daemon::bind(config, provers).await.unwrap();
        let uri = match daemon.address() {
            Address::Tcp(address) => format!("http://{address}"),
            socket => socket.to_string(),
        };
        Self {
            script: Script::default(),
            address: daemon.address().clone(),
            stopper: daemon.stopper(),
            served: tokio::spawn(daemon.serve()),
            channel: Endpoint::try_from(uri).unwrap().connect_lazy(),
            _directory: directory,
        }
    }

    pub fn client(&self) -> ProvingEngineClient<Channel> {
        ProvingEngineClient::new(self.channel.clone())
    }

    /// Starts a call of `Prove`, which aborting the handle drops.
    pub fn prove(&self, job: SubmitProofRequest) -> JoinHandle<Result<AwaitProofResponse, Status>> {
        let (mut client, submit) = (self.client(), Some(job));
        tokio::spawn(async move {
            let reply = client.prove(ProveRequest { submit }).await?;
            Ok(reply.into_inner().result.unwrap())
        })
    }

    pub async fn proved(&self, job: SubmitProofRequest) -> AwaitProofResponse {
        self.prove(job).await.unwrap().unwrap()
    }

    pub async fn submit(&self, job: SubmitProofRequest) -> Result<SubmitProofResponse, Status> {
        Ok(self.client().submit_proof(job).await?.into_inner())
    }

    pub async fn queue(&self, kind: ProofKind, word: &str) -> SubmitProofResponse {
        self.submit(job(kind, word)).await.unwrap()
    }

    /// Fills PoRep's pipeline with `hold` and `next`, so that whatever comes later waits.
    pub async fn stall(&self) {
        self.queue(POREP, "hold").await;
        self.queue(POREP, "next").await;
        eventually(async || self.script.taken().ends_with("next")).await;
    }

    pub async fn wait(&self, id: &str, timeout_ms: u64) -> Result<AwaitProofResponse, Status> {
        let job_id = id.into();
        let call = AwaitProofRequest { job_id, timeout_ms };
        Ok(self.client().await_proof(call).await?.into_inner())
    }

    pub async fn verdict(&self, id: &str) -> Verdict {
        self.wait(id, 0).await.unwrap().status()
    }

    pub async fn cancel(&self, id: &str) -> bool {
        let call = CancelProofRequest { job_id: id.into() };
        let reply = self.client().cancel_proof(call).await;
        reply.unwrap().into_inner().was_running
    }

    pub async fn status(&self) -> GetStatusResponse {
        let reply = self.client().get_status(GetStatusRequest {}).await;
        reply.unwrap().into_inner()
    }

    pub async fn metrics(&self) -> String {
        let reply = self.client().get_metrics(GetMetricsRequest {}).await;
        reply.unwrap().into_inner().prometheus_text
    }

    /// The jobs that wait, and those that run.
    pub async fn counts(&self) -> (u32, u32) {
        let queues = self.status().await.queues.into_iter();
        queues.fold((0, 0), |(w, r), q| (w + q.pending, r + q.in_progress))
    }

    pub async fn counts_reach(&self, waiting: u32, running: u32) {
        eventually(async || self.counts().await == (waiting, running)).await;
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.stopper.halt("the test is over");
    }
}

/// Polls until something holds. The limit only turns a hang into a failure.
pub async fn eventually(holds: impl AsyncFn() -> bool) {
    let poll = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    let limit = Duration::from_secs(60);
    tokio::time::timeout(limit, poll).await.unwrap();
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(reply: Result<T, Status>, code: Code, cause: &str) {
    let refusal = reply.unwrap_err();
    let is_expected = refusal.code() == code && refusal.message().contains(cause);
    assert!(is_expected, "{refusal} is not {code:?} with {cause:?}");
}
