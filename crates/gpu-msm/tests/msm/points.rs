use blstrs::Scalar;
use ff::Field;
use gpu_device::{Device, Stream};
use gpu_msm::encoding::{Decoder, Identity, encode};
use gpu_msm::{FixedBase, Point, Points};
use group::{Curve, UncompressedEncoding};

use crate::{bases, random};

pub fn fixed_base_multiples<P: Point>(device: &Device) {
    let (stream, base) = (device.stream().unwrap(), bases::<P>(1).0[0]);
    let scalars = [
        &[Scalar::ZERO, Scalar::ONE, -Scalar::ONE][..],
        &random(150, 1),
        &[Scalar::ZERO],
    ]
    .concat();
    let expected: Vec<P> = scalars
        .iter()
        .map(|&scalar| (base * scalar).to_affine())
        .collect();
    // The host's table in several pieces, and a larger table made with it.
    for hint in [70, 4000] {
        let multiples = FixedBase::new(&stream, base, hint)
            .unwrap()
            .multiples_of(&scalars)
            .unwrap();
        assert_eq!(multiples.download(&stream).unwrap(), expected);
    }
}

/// The points that `bytes` encode, and the first that is refused.
pub fn decode<P: Point>(
    stream: &Stream,
    bytes: &[u8],
    identity: Identity,
) -> (Points<P>, Option<usize>) {
    let mut points = Points(
        stream
            .device()
            .buffer(bytes.len() / size_of::<P>())
            .unwrap(),
    );
    stream.upload(bytes, points.0.view_mut().cast()).unwrap();
    let mut decoder = Decoder::new(stream, identity).unwrap();
    decoder.decode::<P>(stream, points.0.view_mut(), 0).unwrap();
    let refused = decoder.take_refusal(stream).unwrap();
    assert_eq!(decoder.take_refusal(stream), Ok(None));
    (points, refused)
}

pub fn encoded<P: Point>(stream: &Stream, mut points: Points<P>) -> Vec<u8> {
    encode::<P>(stream, points.0.view_mut()).unwrap();
    stream.to_vec(points.0.view().cast()).unwrap()
}

pub fn encodings_round_trip_and_damage_is_found<P: Point + UncompressedEncoding>(device: &Device) {
    let (stream, mut points, size) = (device.stream().unwrap(), bases::<P>(140).0, size_of::<P>());
    points[130] = P::identity();
    let bytes: Vec<u8> = points
        .iter()
        .flat_map(|point| point.to_uncompressed().as_ref().to_vec())
        .collect();
    let (decoded, refused) = decode::<P>(&stream, &bytes, Identity::Accept);
    assert_eq!(
        (decoded.download(&stream).unwrap(), refused),
        (points, None)
    );
    assert_eq!(encoded(&stream, decoded), bytes);
    assert_eq!(decode::<P>(&stream, &bytes, Identity::Refuse).1, Some(130));

    let refused_after = |damage: &dyn Fn(&mut [u8])| {
        let mut bytes = bytes.clone();
        damage(&mut bytes);
        decode::<P>(&stream, &bytes, Identity::Accept).1
    };
    for point in [0, 77, 130, 139] {
        for (byte, bit) in [
            (0, 0x80),
            (0, 0x40),
            (0, 0x20),
            (47, 1),
            (48, 0x40),
            (size - 1, 1),
        ] {
            assert_eq!(
                refused_after(&|bytes| bytes[point * size + byte] ^= bit),
                Some(point),
                "byte {byte}, bit {bit:#x}"
            );
        }
    }
    // The right coordinate plus the modulus.
    let add_modulus = |bytes: &mut [u8]| {
        let modulus = <fr_field::BaseModulus as fr_field::Modulus<12>>::P
            .map(u32::to_le_bytes)
            .concat();
        bytes[48..96]
            .iter_mut()
            .rev()
            .zip(modulus)
            .fold(false, |carry, (byte, addend)| {
                let overflow;
                (*byte, overflow) = byte.carrying_add(addend, carry);
                overflow
            });
    };
    assert_eq!(refused_after(&add_modulus), Some(0));
}
