//! Bad requests get an error that says what is wrong.

use rand_chacha::{
    ChaCha8Rng,
    rand_core::{RngCore, SeedableRng},
};
use snap_post::{Error, Kind, Request, Sample};

use crate::{circuit, sample};

#[track_caller]
fn refused(name: &str, change: impl FnOnce(&mut Request), expected: &str) {
    let mut request = sample(name);
    change(&mut request);
    let message = request.check().unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn wrong_fields_are_named() {
    refused("snap-2k", |r| r.kind = Kind::PoRep, "C1");
    refused("snap-2k", |r| r.registered_proof = 5, "not a type of snap");
    refused(
        "wpost-2k",
        |r| r.registered_proof = 0,
        "not a type of wpost",
    );
    refused(
        "winning-2k",
        |r| r.registered_proof = u64::MAX,
        "not a type of winning",
    );
    refused("wpost-2k", |r| r.sector_size = 4096, "sector_size is 4096");
    refused(
        "wpost-2k",
        |r| r.randomness.clear(),
        "randomness has 0 bytes",
    );
    refused(
        "winning-2k",
        |r| r.randomness[31] = 0xff,
        "randomness is not",
    );
    refused(
        "winning-2k",
        |r| r.randomness[0] ^= 1,
        "but the challenge is node",
    );
    refused(
        "snap-2k",
        |r| r.comm_d_new.push(0),
        "comm_d_new has 33 bytes",
    );
    refused(
        "snap-2k",
        |r| r.comm_d_new[0] ^= 1,
        "does not belong to comm_d_new",
    );
    refused(
        "snap-2k",
        |r| r.comm_r_old[0] ^= 1,
        "does not belong to comm_r_old",
    );
    Request {
        sector_size: 0,
        ..sample("snap-2k")
    }
    .check()
    .unwrap();
}

#[test]
fn wrong_lists_of_proofs_are_refused() {
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs.clear(),
        "0 vanilla proofs, but wpost-2k takes 1 to 2",
    );
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs.push(vec![]),
        "3 vanilla proofs",
    );
    refused(
        "snap-8m",
        |r| r.vanilla_proofs.truncate(3),
        "snap-8m takes 4",
    );
    refused(
        "snap-8m",
        |r| r.vanilla_proofs.swap(1, 2),
        "vanilla proof 1: challenge 0",
    );
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs[1][0] = 1,
        "sector 1 has two different",
    );
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs[1].truncate(999),
        "vanilla proof 1: it is cut short",
    );
    refused("wpost-2k", |r| r.vanilla_proofs[0].push(0), "bincode");
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs[0] = vec![0; 2 << 20],
        "that long",
    );
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs[0][48..56].fill(0xff),
        "vanilla proof 0",
    );
    refused(
        "wpost-2k",
        |r| r.vanilla_proofs = sample("wpost-8m").vanilla_proofs,
        "shape of its tree",
    );
    refused(
        "winning-2k",
        |r| r.vanilla_proofs[0] = sample("wpost-2k").vanilla_proofs.remove(0),
        "10 paths, but needs 66",
    );
    // The first apex leaf, which no path holds as such.
    refused("snap-2k", |r| r.vanilla_proofs[0][40] ^= 1, "apex");
}

#[test]
fn sectors_are_taken_as_the_verifier_takes_them() {
    let statement = |request: &Request| request.check().unwrap().statement();
    let mut request = Sample {
        v1: true,
        ..Sample::new(circuit("wpost-2k"), 2)
    }
    .generate()
    .unwrap();
    let in_order = statement(&request);
    request.vanilla_proofs.reverse();
    assert_eq!(statement(&request), in_order);

    request.vanilla_proofs.remove(0);
    let alone = statement(&request);
    request.vanilla_proofs.extend_from_within(..);
    assert_eq!(statement(&request), alone);
}

#[test]
fn no_bit_of_a_vanilla_proof_goes_unchecked() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    for name in ["wpost-2k", "snap-2k"] {
        let mut request = sample(name);
        let length = request.vanilla_proofs[0].len();
        // The start holds the counts and tags, where a panic would hide.
        let random: Vec<_> = (0..300).map(|_| rng.next_u32() as usize % length).collect();
        for byte in (0..160).chain(random).chain(length - 70..length) {
            let bit = 1 << (rng.next_u32() % 8);
            request.vanilla_proofs[0][byte] ^= bit;
            assert!(request.check().is_err(), "{name}, byte {byte}");
            request.vanilla_proofs[0][byte] ^= bit;
        }
    }
}

#[test]
fn json_keeps_every_field_and_refuses_other_text() {
    let later = Request {
        partition_index: 3,
        ..sample("wpost-2k")
    };
    for request in [later, sample("snap-2k"), sample("winning-2k")] {
        assert_eq!(Request::from_json(&request.to_json()).unwrap(), request);
    }
    for text in [
        "",
        r#"{"proof_kind":"X","vanilla_proofs":[]}"#,
        r#"{"proof_kind":"WINNING_POST","vanilla_proofs":["?"]}"#,
    ] {
        assert!(matches!(
            Request::from_json(text.as_bytes()),
            Err(Error::Json(_))
        ));
    }
}
