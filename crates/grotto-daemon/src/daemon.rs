//! A daemon's life: bind, load, serve, drain.

use std::{sync::Arc, time::Duration};

use tokio::{net::TcpStream, task::spawn_blocking, time::timeout};
use tokio_stream::{
    StreamExt,
    wrappers::{TcpListenerStream, UnixListenerStream},
};
use tonic::transport::Server;
use tonic_health::{ServingStatus, server::HealthReporter};
use tracing::{info, warn};

use crate::{
    Address, CircuitId, Config, Error, Kind, Provers,
    authority::Mended,
    engine::{Engine, Phase, State},
    lanes,
    listener::{Listener, is_allowed},
    proto::proving_engine_server::SERVICE_NAME,
    routes::{Route, routes},
};

/// How long a drained daemon waits for its last results to be fetched, and then for its
/// connections to close.
const LINGER: Duration = Duration::from_secs(5);

/// A peer that vanishes without a word is noticed within two of these, and its calls are dropped.
const PING: Duration = Duration::from_secs(30);

/// A daemon that has its address, and is not yet serving.
pub struct Daemon {
    config: Config,
    listener: Listener,
    address: Address,
    engine: Arc<Engine>,
}

/// Stops a daemon, from any thread.
#[derive(Clone)]
pub struct Stopper(Arc<Engine>);

impl Stopper {
    /// Refuses new jobs, and has [`Daemon::serve`] return once the accepted ones are done.
    pub fn drain(&self) {
        self.0.update(|state| {
            if state.phase == Phase::Serving {
                info!("draining");
                state.phase = Phase::Draining;
                state.chores.clear();
            }
        });
    }

    /// Fails every job, and has [`Daemon::serve`] return an error without waiting for provers.
    pub fn halt(&self, why: &str) {
        self.0.update(|state| state.halt(why));
    }
}

impl Daemon {
    /// Takes the address. Calls wait there until [`Self::serve`] has loaded its first keys.
    pub async fn bind(config: Config, provers: Arc<dyn Provers>) -> Result<Self, Error> {
        let (listener, address) = Listener::bind(&config).await?;
        Ok(Self {
            engine: Arc::new(Engine::new(&config, provers)),
            config,
            listener,
            address,
        })
    }

    /// Where it listens, with the port filled in if 0 was asked for.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The handle that stops it.
    pub fn stopper(&self) -> Stopper {
        Stopper(Arc::clone(&self.engine))
    }

    /// Loads every WinningPoSt key that there is, then those of `srs.preload`, then serves until it
    /// has drained. After an error, such as a lost card, the process should exit.
    pub async fn serve(self) -> Result<(), Error> {
        let (engine, preload) = (Arc::clone(&self.engine), self.config.preload.clone());
        let loaded = spawn_blocking(move || load_first_keys(&engine, &preload)).await;
        loaded.map_err(|panic| Error::Halted(panic.to_string()))??;

        let engine = &self.engine;
        let (routes, health) = routes(engine, &self.config);
        set_health(&health, ServingStatus::Serving).await;
        lanes::spawn(engine);
        info!(address = %self.address, "ready");

        let close = async || {
            engine.until(|state| state.phase != Phase::Serving).await;
            set_health(&health, ServingStatus::NotServing).await;
            engine.until(State::is_over).await;
            _ = timeout(LINGER, engine.until(all_fetched)).await;
        };
        let give_up = async {
            close().await;
            tokio::time::sleep(LINGER).await;
        };
        tokio::select! {
            served = accept(self.listener, &self.config, routes, close()) => served?,
            () = give_up => {}
        }
        match &engine.state().phase {
            Phase::Halted(why) => Err(Error::Halted(why.clone())),
            _ => Ok(()),
        }
    }
}

fn load_first_keys(engine: &Engine, preload: &[CircuitId]) -> Result<(), Error> {
    let is_there = |circuit: &CircuitId| engine.provers.check(*circuit).is_ok();
    let winning = CircuitId::all().filter(|circuit| circuit.kind == Kind::WinningPoSt);
    let winning: Vec<_> = winning.filter(is_there).collect();
    if winning.is_empty() {
        warn!("there is no usable WinningPoSt key");
    }
    for &circuit in winning.iter().chain(preload) {
        lanes::load(engine, circuit).map_err(|failure| Error::Preload(circuit, failure))?;
    }
    Ok(())
}

fn all_fetched(state: &State) -> bool {
    let mut jobs = state.jobs.all.iter();
    state.phase != Phase::Draining || jobs.all(|job| job.fetched || !job.detached)
}

async fn set_health(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}

/// Serves connections until `close`, and then until their calls have been answered.
async fn accept(
    listener: Listener,
    config: &Config,
    routes: Route,
    close: impl Future<Output = ()>,
) -> Result<(), tonic::transport::Error> {
    let server = Server::builder()
        .accept_http1(true)
        .max_concurrent_streams(1024)
        .initial_stream_window_size(4 << 20)
        .initial_connection_window_size(16 << 20)
        .http2_keepalive_interval(Some(PING))
        .http2_keepalive_timeout(Some(PING));
    match listener {
        Listener::Unix(listener, _file) => {
            let peers = UnixListenerStream::new(listener).map(|peer| peer.map(Mended::new));
            (server.serve_with_incoming_shutdown(routes, peers, close)).await
        }
        Listener::Tcp(listener) => {
            let peers = TcpListenerStream::new(listener)
                .filter(|peer| peer.as_ref().is_ok_and(|peer| welcome(peer, config)));
            (server.serve_with_incoming_shutdown(routes, peers, close)).await
        }
    }
}

fn welcome(stream: &TcpStream, config: &Config) -> bool {
    let Ok(peer) = stream.peer_addr() else {
        return false;
    };
    if !is_allowed(peer.ip(), &config.allow) {
        warn!(%peer, "connection refused: not in an allowed network");
        return false;
    }
    stream.set_nodelay(true).is_ok()
}
