//! Lets clients built on gRPC's C core, such as Python's grpcio, use a Unix socket.
//!
//! They send the socket's escaped path as `:authority`, as in `run%2Fcurio%2Fcuzk.sock`. That is a
//! legal host, but the `http` crate refuses a `%` there, and `h2` resets the stream before any
//! service sees it. The C core writes the field's name and value as plain HPACK literals, so each
//! `%` is changed to `-` as it is read. No length changes, and so the HPACK tables stay in step.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::UnixStream,
};
use tonic::transport::server::Connected;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FRAME_HEAD_BYTES: usize = 9;
const HEADERS: u8 = 1;
/// The literal name, after its length.
const NAME: &[u8] = b"\x0a:authority";

/// Where the next byte falls in what a client sends.
enum Place {
    /// After so many bytes of the preface.
    Preface(usize),
    /// After these bytes of a frame's head.
    Head(Vec<u8>),
    /// With so many bytes to go of a HEADERS frame.
    Headers(usize, Field),
    /// With so many bytes to go that are not looked at.
    Other(usize),
}

/// Where the next byte falls in a HEADERS frame.
#[derive(Clone, Copy)]
enum Field {
    /// After so many bytes of [`NAME`].
    Name(usize),
    Length,
    /// With so many bytes to go of the value.
    Value(u8),
}

impl Field {
    fn after(self, byte: &mut u8) -> Self {
        match self {
            Self::Name(seen) if *byte != NAME[seen] => Self::Name((*byte == NAME[0]).into()),
            Self::Name(seen) if seen + 1 < NAME.len() => Self::Name(seen + 1),
            Self::Name(_) => Self::Length,
            // From 127 up, the length has more bytes or the value is Huffman-coded.
            Self::Length if (1..127).contains(byte) => Self::Value(*byte),
            Self::Length => Self::Name(0),
            Self::Value(left) => {
                if *byte == b'%' {
                    *byte = b'-';
                }
                if left > 1 {
                    Self::Value(left - 1)
                } else {
                    Self::Name(0)
                }
            }
        }
    }
}

impl Place {
    fn mend(&mut self, mut bytes: &mut [u8]) {
        while let [byte, ..] = bytes {
            let mut used = 1;
            match self {
                // This is HTTP/1.
                Self::Preface(seen) if *byte != PREFACE[*seen] => *self = Self::Other(usize::MAX),
                Self::Preface(seen) if *seen + 1 < PREFACE.len() => *seen += 1,
                Self::Preface(_) => *self = Self::Other(0),
                Self::Head(head) => {
                    head.push(*byte);
                    if head.len() == FRAME_HEAD_BYTES {
                        let length = u32::from_be_bytes([0, head[0], head[1], head[2]]) as usize;
                        *self = match head[3] {
                            HEADERS => Self::Headers(length, Field::Name(0)),
                            _ => Self::Other(length),
                        };
                    }
                }
                Self::Headers(0, _) | Self::Other(0) => *self = Self::Head(vec![*byte]),
                Self::Headers(left, field) => (*left, *field) = (*left - 1, field.after(byte)),
                Self::Other(left) => {
                    used = bytes.len().min(*left);
                    *left -= used;
                }
            }
            bytes = &mut bytes[used..];
        }
    }
}

/// A connection whose authorities are mended as it is read.
pub(crate) struct Mended(UnixStream, Place);

impl Mended {
    pub fn new(stream: UnixStream) -> Self {
        Self(stream, Place::Preface(0))
    }

    fn stream(self: Pin<&mut Self>) -> Pin<&mut UnixStream> {
        Pin::new(&mut self.get_mut().0)
    }
}

impl AsyncRead for Mended {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(self.as_mut().stream().poll_read(cx, buffer))?;
        self.1.mend(&mut buffer.filled_mut()[start..]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Mended {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream().poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream().poll_shutdown(cx)
    }
}

impl Connected for Mended {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_authority_in_a_headers_frame_changes_however_the_bytes_arrive() {
        let frame = |kind: u8, payload: &[u8]| {
            [&[0, 0, payload.len() as u8, kind, 0, 0, 0, 0, 1], payload].concat()
        };
        let escaped = b"%\x40\x0a:authority\x05a%2Fb%";
        let mended = b"%\x40\x0a:authority\x05a-2Fb%";
        let stream = |preface: &[u8], headers: &[u8]| {
            let frames = [frame(4, b""), frame(HEADERS, headers), frame(0, escaped)].concat();
            [preface, &frames, &frames].concat()
        };
        for (preface, expected) in [(PREFACE, mended), (b"GET / HTTP/1.1\r\n", escaped)] {
            for chunk in 1..200 {
                let (mut bytes, mut place) = (stream(preface, escaped), Place::Preface(0));
                bytes.chunks_mut(chunk).for_each(|chunk| place.mend(chunk));
                assert_eq!(bytes, stream(preface, expected));
            }
        }
    }
}
