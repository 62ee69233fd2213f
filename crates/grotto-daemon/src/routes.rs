//! Which service answers a request.

use std::{convert::Infallible, sync::Arc};

use tokio::task::spawn_blocking;
use tonic::{
    Status,
    body::Body,
    codegen::http::{Method, Request, Response, StatusCode, Version, header::CONTENT_TYPE},
    server::NamedService,
};
use tonic_health::server::{HealthReporter, health_reporter};
use tower::{ServiceExt, service_fn, util::BoxCloneSyncService};

use crate::{
    Config, engine::Engine, proto::proving_engine_server::ProvingEngineServer, service::Service,
    status, upload::Uploads,
};

const SCHEMA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/schema.bin"));

pub(crate) type Route = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// tonic's own router is axum, which would be the largest of the daemon's dependencies.
struct Routes {
    engine: Arc<Engine>,
    uploads: Arc<Uploads>,
    services: [(&'static str, Route); 4],
}

/// All that the daemon serves, and the handle that sets what its health service says.
pub(crate) fn routes(engine: &Arc<Engine>, config: &Config) -> (Route, HealthReporter) {
    let proving = ProvingEngineServer::new(Service(Arc::clone(engine)))
        .max_decoding_message_size(config.max_request as usize);
    let (reporter, health) = health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(SCHEMA)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = Arc::new(Routes {
        engine: Arc::clone(engine),
        uploads: Arc::new(Uploads::new(config)),
        services: [
            named(proving),
            named(health),
            named(reflection().build_v1().expect("the schemas are valid")),
            named(reflection().build_v1alpha().expect("the schemas are valid")),
        ],
    });
    let answer = move |request| Arc::clone(&routes).answer(request);
    (Route::new(service_fn(answer)), reporter)
}

fn named<S>(service: S) -> (&'static str, Route)
where
    S: NamedService + Clone + Send + Sync + 'static,
    S: tower::Service<Request<Body>, Response = Response<Body>, Error = Infallible, Future: Send>,
{
    (S::NAME, Route::new(service))
}

impl Routes {
    async fn answer(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, Infallible> {
        let path = request.uri().path();
        if request.method() == Method::GET && path == "/metrics" {
            return Ok(self.metrics().await);
        }
        // HTTP/1 is there for Prometheus alone. A web page could send calls over it.
        if request.version() != Version::HTTP_2 {
            return Ok(empty(StatusCode::NOT_FOUND));
        }
        let name = path.split('/').nth(1);
        let Some((_, service)) = self.services.iter().find(|(n, _)| Some(*n) == name) else {
            return Ok(Status::unimplemented("no such service").into_http());
        };
        service.clone().oneshot(self.uploads.meter(request)).await
    }

    async fn metrics(self: Arc<Self>) -> Response<Body> {
        let Ok(text) = spawn_blocking(move || status::metrics(&self.engine)).await else {
            return empty(StatusCode::INTERNAL_SERVER_ERROR);
        };
        let page = Response::builder().header(CONTENT_TYPE, "text/plain; version=0.0.4");
        page.body(Body::new(text)).expect("the header is valid")
    }
}

fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = status;
    response
}
