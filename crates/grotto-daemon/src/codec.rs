//! prost's codec, with a limit on the number of fields in a message.
//!
//! An empty vanilla proof is 2 bytes on the wire and 24 once decoded, so the limit on a message's
//! length does not by itself bound the memory that decoding it takes.

use prost::{
    Message,
    bytes::Buf,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::{ProstCodec, ProstDecoder, ProstEncoder};

/// A full WindowPoSt partition has 2,349 vanilla proofs.
const MAX_FIELDS: usize = 10_000;

#[derive(Default)]
pub(crate) struct Bounded<Inner>(Inner);

pub(crate) type BoundedCodec<T, U> = Bounded<ProstCodec<T, U>>;

impl<T: Message + 'static, U: Message + Default + 'static> Codec for BoundedCodec<T, U> {
    type Encode = T;
    type Decode = U;
    type Encoder = ProstEncoder<T>;
    type Decoder = Bounded<ProstDecoder<U>>;

    fn encoder(&mut self) -> Self::Encoder {
        self.0.encoder()
    }

    fn decoder(&mut self) -> Self::Decoder {
        Bounded(self.0.decoder())
    }
}

impl<U: Message + Default> Decoder for Bounded<ProstDecoder<U>> {
    type Item = U;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<U>, Status> {
        let mut fields = 0;
        // Malformed bytes end the count, and are for prost to report.
        count_fields(buffer.chunk(), true, &mut fields);
        if fields > MAX_FIELDS {
            let why = format!("the message has more than {MAX_FIELDS} fields");
            return Err(Status::invalid_argument(why));
        }
        self.0.decode(buffer)
    }
}

/// Adds a message's fields to `count`, and those inside its field 1, which in `Prove` is the job.
fn count_fields(mut bytes: &[u8], is_outer: bool, count: &mut usize) -> Option<()> {
    while !bytes.is_empty() && *count <= MAX_FIELDS {
        *count += 1;
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        if is_outer && (number, wire_type) == (1, WireType::LengthDelimited) {
            let length = decode_varint(&mut bytes).ok()?;
            count_fields(bytes.split_off(..length as usize)?, false, count);
        } else {
            skip_field(wire_type, number, &mut bytes, DecodeContext::default()).ok()?;
        }
    }
    Some(())
}
