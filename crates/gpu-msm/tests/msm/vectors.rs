//! Public vectors, from the folder that `GROTTO_FIXTURES` names.

use blstrs::{G1Affine, G2Affine, Scalar};
use ff::Field;
use gpu_device::Device;
use gpu_msm::encoding::Identity;
use gpu_msm::{FixedBase, Msm, Point};
use group::{Curve, UncompressedEncoding};

use crate::points::{decode, encoded};

fn read(name: &str) -> Vec<u8> {
    let path = std::path::Path::new(&std::env::var_os("GROTTO_FIXTURES").unwrap())
        .join("public")
        .join(name);
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// EIP-2537 pads elements to 64 bytes, puts `c0` first, and writes the identity as zeros.
fn eip_point<P: Point + UncompressedEncoding>(bytes: &[u8]) -> P {
    if bytes.iter().all(|&byte| byte == 0) {
        return P::identity();
    }
    let elements = bytes
        .chunks(bytes.len() / 2)
        .flat_map(|coordinate| coordinate.rchunks(64));
    let mut encoding = P::Uncompressed::default();
    encoding.as_mut().copy_from_slice(
        &elements
            .flat_map(|element| &element[16..])
            .copied()
            .collect::<Vec<_>>(),
    );
    P::from_uncompressed(&encoding).unwrap()
}

fn check_sums<P: Point + UncompressedEncoding>(
    device: &Device,
    cases: Vec<(String, String)>,
    count: usize,
) {
    let (mut msm, width) = (
        Msm::new(&device.stream().unwrap()),
        size_of::<P>() / 48 * 64,
    );
    assert_eq!(cases.len(), count);
    for (input, result) in cases {
        let term = |term: &[u8]| {
            let scalar = term[width..].iter().fold(Scalar::ZERO, |sum, &byte| {
                sum * Scalar::from(256) + Scalar::from(u64::from(byte))
            });
            (eip_point::<P>(&term[..width]), scalar)
        };
        let (points, scalars): (Vec<_>, Vec<_>) = hex::decode(&input)
            .unwrap()
            .chunks(width + 32)
            .map(term)
            .unzip();
        assert_eq!(
            msm.run(&points, &scalars).unwrap().to_affine(),
            eip_point(&hex::decode(result).unwrap()),
            "{input}"
        );
    }
}

pub fn fixtures_eip_2537(device: &Device) {
    let json = |name| {
        let cases: Vec<serde_json::Value> = serde_json::from_slice(&read(name)).unwrap();
        cases
            .iter()
            .map(|case| {
                ["Input", "Expected"]
                    .map(|key| case[key].as_str().unwrap().to_owned())
                    .into()
            })
            .collect()
    };
    check_sums::<G1Affine>(device, json("eip-2537/msm_G1_bls.json"), 109);
    check_sums::<G2Affine>(device, json("eip-2537/multiexp_G2_bls.json"), 9);
    let csv = String::from_utf8(read("eip-2537/g2_multiexp.csv")).unwrap();
    let rows = csv
        .lines()
        .skip(1)
        .map(|line| line.split_once(',').unwrap());
    check_sums::<G2Affine>(
        device,
        rows.map(|(input, result)| (input.into(), result.into()))
            .collect(),
        67,
    );
}

/// Entry `i` of each file is `i` times the generator.
pub fn fixtures_point_encodings(device: &Device) {
    fn check<P: Point>(device: &Device, group: &str) {
        let (stream, scalars) = (
            device.stream().unwrap(),
            (0..667).map(Scalar::from).collect::<Vec<_>>(),
        );
        let [long, short] = ["uncompressed", "compressed"].map(|form| {
            read(&format!(
                "point-encoding/{group}_{form}_valid_test_vectors.dat"
            ))
        });
        let multiples = FixedBase::new(&stream, P::generator(), scalars.len())
            .unwrap()
            .multiples_of(&scalars)
            .unwrap();
        let (decoded, refused) = decode::<P>(&stream, &long, Identity::Accept);
        let points = decoded.download(&stream).unwrap();
        assert_eq!(
            (&points, refused),
            (&multiples.download(&stream).unwrap(), None)
        );
        assert!(encoded(&stream, multiples) == long);
        assert!(
            points
                .iter()
                .flat_map(|point| point.to_bytes().as_ref().to_vec())
                .eq(short)
        );
    }
    check::<G1Affine>(device, "g1");
    check::<G2Affine>(device, "g2");
}
