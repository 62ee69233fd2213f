//! Wrong results, lost cards and refused pinning, on emulated devices.

use gpu_device::{Device, Fault};
use groth16_prover::{Backend, Error, Limits, MAX_ATTEMPTS, Suspect};

use crate::circuits::Sample;
use crate::memory::Case;
use crate::setup::twin;

/// A flipped bit in a sum's result, and in a transform's vector.
const FLIPS: [fn(usize) -> Fault; 2] = [Fault::BadDownloads, Fault::BadCopies];

fn blames(error: &Error, device: &Device, attempts: usize) -> bool {
    matches!(error, Error::ProofWithheld { devices, suspect: Suspect::Device }
        if *devices == vec![device.to_string(); attempts])
}

pub fn a_flipped_bit_is_retried_a_bounded_number_of_times(device: &Device) {
    let case = Case::new(Sample::dense(5, 1), 1);
    let prover = case.on(&[device], Limits::default());
    for flip in FLIPS {
        device.inject(Some(flip(1)));
        let proved = prover.prove(&case.witnesses, |_| ());
        assert!(matches!(&proved.faults[..], [fault] if blames(fault, device, 1)));
        case.check(&prover, proved);

        device.inject(Some(flip(usize::MAX)));
        let error = prover
            .prove(&case.witnesses, |_| ())
            .into_proofs()
            .unwrap_err();
        assert!(blames(&error, device, MAX_ATTEMPTS), "{error}");
    }
}

pub fn another_card_makes_up_for_a_faulty_one(faulty: &Device) {
    let case = Case::new(Sample::dense(5, 1), 2);
    let prover = case.on(&[faulty, &twin(faulty)], Limits::default());
    faulty.inject(Some(Fault::BadDownloads(usize::MAX)));
    // One card may be done with the first witness before the second is handed out.
    let proved = (0..20).map(|_| prover.prove(&case.witnesses, |_| ()));
    let proved = { proved }.find(|proved| !proved.faults.is_empty()).unwrap();
    assert!(proved.faults.iter().all(|fault| blames(fault, faulty, 1)));
    case.check(&prover, proved);
}

pub fn a_lost_card_is_dropped_and_the_others_carry_on(lost: &Device) {
    let (case, other) = (Case::new(Sample::dense(5, 1), 3), twin(lost));
    // Both stream the key, from memory that the card to be lost has pinned and filled.
    let floor = case.limit_to_the_floor(lost, Limits::default());
    other.set_vram_limit(floor);
    let prover = case.on(&[lost, &other], Limits::default());
    assert!(prover.plans()[1].key_bytes()[1] > 0);
    let is_the_loss = |errors: &[Error]| matches!(errors, [Error::DeviceLost { device, .. }] if *device == lost.to_string());

    lost.inject(Some(Fault::LostAfter(30)));
    let proved = prover.prove(&case.witnesses, |_| ());
    assert!(is_the_loss(&proved.faults) && is_the_loss(&prover.lost_devices()));
    case.check(&prover, proved);
    let launches = lost.usage().launches;
    case.check(&prover, prover.prove(&case.witnesses, |_| ()));
    assert_eq!(lost.usage().launches, launches);

    drop(prover);
    let prover = case.on(&[lost, &other], Limits::default());
    assert!(is_the_loss(&prover.lost_devices()));
    other.inject(Some(Fault::LostAfter(5)));
    for _ in 0..2 {
        let proofs = prover.prove(&case.witnesses, |_| ()).proofs;
        assert!(
            proofs
                .iter()
                .all(|proof| matches!(proof, Err(Error::DeviceLost { .. })))
        );
    }
    let refusal = case.load(&Backend::Gpu(vec![other]), Limits::default());
    assert!(matches!(refusal, Err(Error::DeviceLost { .. })));
}

pub fn pinning_that_fails_part_way_falls_back_to_staged_copies(device: &Device) {
    let case = Case::new(Sample::dense(5, 1), 1);
    case.limit_to_the_floor(device, Limits::default());
    device.inject(Some(Fault::PinningFailsAfter(4)));
    let prover = case.on(&[device], Limits::default());
    // The three slots and one query are pinned, and four queries are not.
    assert_eq!(device.usage().pinned_bytes, 4 * 4096);
    assert_eq!(device.usage().unpinned_bytes, 4 * 4096);
    case.check(&prover, prover.prove(&case.witnesses, |_| ()));
}
