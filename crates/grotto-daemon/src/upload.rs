//! Bounds the memory of requests that are still arriving, which no queue has counted yet.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use http_body_util::{BodyStream, StreamBody};
use tokio_stream::StreamExt;
use tonic::{Status, body::Body, codegen::http::Request};

use crate::Config;

/// A flag byte, then the message's length as a big-endian u32.
const PREFIX_BYTES: u64 = 5;

/// Requests up to this size are not counted, so WinningPoSt and the small calls always get in.
const SMALL_BYTES: u64 = 512 << 10;

pub(crate) struct Uploads {
    arriving: AtomicU64,
    limit: u64,
    max_request: u64,
}

impl Uploads {
    pub fn new(config: &Config) -> Self {
        Self {
            arriving: AtomicU64::new(0),
            limit: config.upload_bytes(),
            max_request: config.max_request,
        }
    }

    /// The same request, whose body fails at its first frame if the length that it announces has
    /// no room. Its bytes count until its body and its extensions have both been dropped.
    ///
    /// It does not wait for room: a stalled stream would use up its connection's window, and stall
    /// the other calls on it.
    pub fn meter(self: &Arc<Self>, mut request: Request<Body>) -> Request<Body> {
        let upload = Arc::new(Mutex::new(Upload::new(self)));
        request.extensions_mut().insert(Arc::clone(&upload));
        request.map(|body| {
            Body::new(StreamBody::new(BodyStream::new(body).map(move |frame| {
                let frame = frame?;
                if let Some(data) = frame.data_ref() {
                    let mut upload = upload.lock().unwrap_or_else(PoisonError::into_inner);
                    upload.receive(data)?;
                }
                Ok::<_, Status>(frame)
            })))
        })
    }
}

struct Upload {
    uploads: Arc<Uploads>,
    received: u64,
    counted: u64,
}

impl Upload {
    fn new(uploads: &Arc<Uploads>) -> Self {
        Self {
            uploads: Arc::clone(uploads),
            received: 0,
            counted: 0,
        }
    }

    fn receive(&mut self, data: &[u8]) -> Result<(), Status> {
        let announced = match (self.received, data) {
            (0, &[_, a, b, c, d, ..]) => u32::from_be_bytes([a, b, c, d]).into(),
            _ => 0,
        };
        self.received += data.len() as u64;
        let length = self.received.saturating_sub(PREFIX_BYTES).max(announced);
        let (limit, max_request) = (self.uploads.limit, self.uploads.max_request);
        if length > max_request {
            return Err(Status::resource_exhausted(format!(
                "the request has {length} bytes, and daemon.max_request is {max_request}"
            )));
        }
        if length > self.counted.max(SMALL_BYTES) {
            let more = length - self.counted;
            let add = |total: u64| Some(total + more).filter(|&total| total <= limit);
            (self.uploads.arriving.fetch_update(Relaxed, Relaxed, add)).map_err(|_| {
                Status::resource_exhausted("too many large requests are arriving; try again")
            })?;
            self.counted = length;
        }
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.uploads.arriving.fetch_sub(self.counted, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_uploads_share_a_limit_that_small_ones_pass() {
        let config = "daemon.max_request = '2MiB'\nqueue.max_bytes = '6MiB'".parse();
        let uploads = Arc::new(Uploads::new(&config.unwrap()));
        let begin = |length: u32| {
            let mut upload = Upload::new(&uploads);
            let prefix = [&[0], &length.to_be_bytes()[..]].concat();
            upload.receive(&prefix).ok().map(|()| upload)
        };
        let (first, mut second) = (begin(2 << 20).unwrap(), begin(1 << 20).unwrap());
        assert!(begin(1 << 20).is_none() && begin(200_000).is_some());
        // More than was announced counts too.
        assert!(second.receive(&vec![0; (1 << 20) + 1]).is_err());
        drop(first);
        assert!(begin(2 << 20).is_some());
    }
}
