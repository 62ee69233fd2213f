//! The eight calls of `cuzk.v1.ProvingEngine`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{task::spawn_blocking, time::timeout};
use tonic::{Response, Status};
use tracing::warn;

use crate::{
    CircuitId,
    engine::{Chore, Engine},
    jobs::millis,
    proto::{await_proof_response::Status as Verdict, proving_engine_server::ProvingEngine, *},
    request::Request,
    status,
};

type Call<T> = tonic::Request<T>;
type Reply<T> = Result<Response<T>, Status>;

pub(crate) struct Service(pub Arc<Engine>);

impl Service {
    /// Runs `work`, which may hash, read a file or ask the driver, off the network's threads.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T, Status> + Send + 'static,
    ) -> Result<T, Status> {
        let engine = Arc::clone(&self.0);
        let outcome = spawn_blocking(move || work(&engine)).await;
        outcome.map_err(|_| Status::internal("the call's thread panicked"))?
    }

    async fn check(&self, message: SubmitProofRequest) -> Result<Request, Status> {
        let checked = self.blocking(|engine| {
            let request = Request::new(message)?;
            check_key(engine, request.circuit)?;
            Ok(request)
        });
        checked.await.inspect_err(log_refusal)
    }
}

fn check_key(engine: &Engine, circuit: CircuitId) -> Result<(), Status> {
    if engine.state().key(circuit).is_some() {
        return Ok(());
    }
    let checked = engine.provers.check(circuit);
    checked.map_err(|failure| Status::failed_precondition(failure.to_string()))
}

fn circuit(id: &str) -> Result<CircuitId, Status> {
    (id.parse()).map_err(|unknown| Status::invalid_argument(format!("{unknown}")))
}

fn log_refusal(refusal: &Status) {
    warn!(why = ?refusal.message(), "refused");
}

#[tonic::async_trait]
impl ProvingEngine for Service {
    async fn prove(&self, call: Call<ProveRequest>) -> Reply<ProveResponse> {
        // The extensions keep the message counted as an upload until the queue counts it.
        let (_, upload, ProveRequest { submit }) = call.into_parts();
        let message = submit.ok_or_else(|| Status::invalid_argument("submit is missing"))?;
        let request = self.check(message).await?;
        // A deadline or a lost connection drops this future, and the waiter with it.
        let waiter = self.0.prove(request).inspect_err(log_refusal)?;
        drop(upload);
        let result = Some(waiter.answer().await);
        Ok(Response::new(ProveResponse { result }))
    }

    async fn submit_proof(&self, call: Call<SubmitProofRequest>) -> Reply<SubmitProofResponse> {
        let (_, _upload, message) = call.into_parts();
        let request = self.check(message).await?;
        let receipt = self.0.submit(request).inspect_err(log_refusal)?;
        Ok(Response::new(receipt))
    }

    async fn await_proof(&self, call: Call<AwaitProofRequest>) -> Reply<AwaitProofResponse> {
        let AwaitProofRequest { job_id, timeout_ms } = call.into_inner();
        let answer = self.0.find(&job_id)?.answer();
        let patience = match timeout_ms {
            0 => Duration::MAX,
            _ => Duration::from_millis(timeout_ms),
        };
        let timed_out = |_| AwaitProofResponse {
            job_id,
            status: Verdict::Timeout.into(),
            error_message: format!("the job is not done after {timeout_ms} ms"),
            ..Default::default()
        };
        let answer = timeout(patience, answer).await;
        Ok(Response::new(answer.unwrap_or_else(timed_out)))
    }

    async fn cancel_proof(&self, call: Call<CancelProofRequest>) -> Reply<CancelProofResponse> {
        let was_running = self.0.cancel(&call.get_ref().job_id);
        Ok(Response::new(CancelProofResponse { was_running }))
    }

    async fn get_status(&self, _: Call<GetStatusRequest>) -> Reply<GetStatusResponse> {
        let status = self.blocking(|engine| Ok(status::status(engine))).await?;
        Ok(Response::new(status))
    }

    async fn get_metrics(&self, _: Call<GetMetricsRequest>) -> Reply<GetMetricsResponse> {
        let prometheus_text = self.blocking(|engine| Ok(status::metrics(engine))).await?;
        Ok(Response::new(GetMetricsResponse { prometheus_text }))
    }

    async fn preload_srs(&self, call: Call<PreloadSrsRequest>) -> Reply<PreloadSrsResponse> {
        let (circuit, start) = (circuit(&call.get_ref().circuit_id)?, Instant::now());
        let already_loaded = self.0.state().key(circuit).is_some();
        if !already_loaded {
            (self.blocking(move |engine| check_key(engine, circuit))).await?;
            let loaded = self.0.ask(|reply| Chore::Load(circuit, reply)).await?;
            loaded.map_err(|failure| Status::internal(failure.to_string()))?;
        }
        Ok(Response::new(PreloadSrsResponse {
            already_loaded,
            load_time_ms: millis(start.elapsed()),
        }))
    }

    async fn evict_srs(&self, call: Call<EvictSrsRequest>) -> Reply<EvictSrsResponse> {
        let circuit = circuit(&call.get_ref().circuit_id)?;
        self.0.state().check_unused(circuit)?;
        let is_loaded = self.0.state().key(circuit).is_some();
        let freed = match is_loaded {
            true => self.0.ask(|reply| Chore::Evict(circuit, reply)).await??,
            false => None,
        };
        Ok(Response::new(EvictSrsResponse {
            was_loaded: freed.is_some(),
            freed_bytes: freed.unwrap_or(0),
        }))
    }
}
