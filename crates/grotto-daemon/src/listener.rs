//! Who can connect. The protocol has no authentication, so this is all the access control.

use std::{
    fmt,
    fs::{self, DirBuilder, Permissions},
    io::{self, ErrorKind},
    net::{AddrParseError, IpAddr, SocketAddr},
    os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt},
    path::{Path, PathBuf},
    str::FromStr,
};

use ipnet::IpNet;
use tokio::net::{TcpListener, UnixListener, UnixSocket, UnixStream};

use crate::{Config, Error};

/// Where a daemon listens: `unix:///path` or `ip:port`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A Unix socket.
    Unix(PathBuf),
    /// A TCP port.
    Tcp(SocketAddr),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.strip_prefix("unix://") {
            Some(path) if !path.is_empty() => Ok(Self::Unix(path.into())),
            _ => (text.parse().map(Self::Tcp)).map_err(|_: AddrParseError| Error::Address),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix://{}", path.display()),
            Self::Tcp(address) => address.fmt(f),
        }
    }
}

pub(crate) enum Listener {
    Unix(UnixListener, SocketFile),
    Tcp(TcpListener),
}

/// Removes a socket's file when dropped.
pub(crate) struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

impl Listener {
    /// Listens, and tells where, which matters for port 0.
    pub async fn bind(config: &Config) -> Result<(Self, Address), Error> {
        let failed = |cause| Error::Listen(config.listen.clone(), cause);
        match &config.listen {
            Address::Unix(path) => {
                let listener = bind_unix(path, config.socket_mode).await.map_err(failed)?;
                Ok((listener, config.listen.clone()))
            }
            &Address::Tcp(address) => {
                check_exposure(address, &config.allow)?;
                let listener = TcpListener::bind(address).await.map_err(failed)?;
                let address = listener.local_addr().map_err(failed)?;
                Ok((Self::Tcp(listener), Address::Tcp(address)))
            }
        }
    }
}

fn check_exposure(address: SocketAddr, allow: &[IpNet]) -> Result<(), Error> {
    if allow.is_empty() && !is_allowed(address.ip(), allow) {
        return Err(Error::Exposed(address));
    }
    Ok(())
}

/// Whether `peer` is in one of the networks or, if there are none, on this host.
pub(crate) fn is_allowed(peer: IpAddr, allow: &[IpNet]) -> bool {
    // A socket on [::] sees its IPv4 peers as ::ffff:a.b.c.d.
    let peer = peer.to_canonical();
    match allow {
        [] => peer.is_loopback(),
        _ => allow.iter().any(|network| network.contains(&peer)),
    }
}

async fn bind_unix(path: &Path, mode: u32) -> io::Result<Listener> {
    if let Some(directory) = path.parent() {
        // Whoever may write to the socket may also pass through a directory made for it.
        let passage = (mode & 0o022) >> 1;
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700 | passage);
        builder.create(directory)?;
    }
    // Only a dead socket is removed. On a live one or any other file, `bind` fails.
    let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
    let refused = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
    if is_socket && UnixStream::connect(path).await.is_err_and(refused) {
        fs::remove_file(path)?;
    }

    // Nobody can connect before `listen`, so the mode holds from the first connection.
    let socket = UnixSocket::new_stream()?;
    socket.bind(path)?;
    let file = SocketFile(path.into());
    fs::set_permissions(path, Permissions::from_mode(mode))?;
    Ok(Listener::Unix(socket.listen(1024)?, file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_needs_no_list() {
        let list = ["192.0.2.0/24".parse().unwrap()];
        let passes = |address: &str, list| check_exposure(address.parse().unwrap(), list).is_ok();
        assert!(passes("127.0.0.1:1", &[]) && passes("[::1]:1", &[]));
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            assert!(!passes(address, &[]) && passes(address, &list));
        }
    }

    #[test]
    fn a_list_admits_its_networks_and_nothing_else() {
        let list = ["192.0.2.0/24".parse().unwrap()];
        let peers = ["192.0.2.9", "::ffff:192.0.2.9", "192.0.3.9", "127.0.0.1"];
        let allowed = peers.map(|peer| is_allowed(peer.parse().unwrap(), &list));
        assert_eq!(allowed, [true, true, false, false]);
    }
}
