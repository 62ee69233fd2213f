//! Why a daemon did not start, or stopped.

use std::{io, net::SocketAddr};

use crate::{Address, CircuitId, Failure};

/// Why a daemon did not start, or stopped. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The configuration is not TOML, or has a bad value.
    #[error("{0}")]
    Config(String),
    /// Text is not an [`Address`].
    #[error("expected unix:///path or ip:port")]
    Address,
    /// The address is open to other hosts, and no networks are listed.
    #[error(
        "{0} is not a loopback address and the protocol has no authentication: \
         list the networks that may connect with --allow or daemon.allow"
    )]
    Exposed(SocketAddr),
    /// The address could not be bound.
    #[error("cannot listen on {0}: {1}")]
    Listen(Address, io::Error),
    /// A key that the configuration names could not be loaded.
    #[error("cannot load {0}: {1}")]
    Preload(CircuitId, Failure),
    /// The daemon gave up its jobs, because a card was lost or it was told to.
    #[error("{0}")]
    Halted(String),
    /// The gRPC server failed.
    #[error("the server failed: {0}")]
    Server(#[from] tonic::transport::Error),
}
