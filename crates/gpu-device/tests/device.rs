//! Buffers, copies, budgets and faults. The crates that own kernels test launches.

use gpu_device::testing::Suite;
use gpu_device::{Arena, Device, Error, Fault, Relay, tests};

fn copies_and_fills_keep_their_order(device: &Device) {
    let stream = device.stream().unwrap();
    let mut buffer = stream.buffer_from(&[1u32, 2, 3, 4, 5, 6]).unwrap();
    let (front, back) = buffer.view_mut().split_at(3);
    stream.copy(*front, back).unwrap();
    stream.fill(front.slice(1..3), 0).unwrap();
    assert_eq!(stream.to_vec(buffer.view()).unwrap(), [1, 0, 0, 1, 2, 3]);
    assert_eq!(
        stream
            .to_vec(device.buffer::<u32>(0).unwrap().view())
            .unwrap(),
        []
    );
}

fn mismatched_copies_are_refused(device: &Device) {
    let stream = device.stream().unwrap();
    let mut ours = device.buffer::<u32>(2).unwrap();
    assert!(matches!(
        stream.upload(&[1], ours.view_mut()),
        Err(Error::Length {
            expected: 2,
            found: 1,
            ..
        })
    ));
    let theirs = Device::emulated(64).buffer::<u32>(2).unwrap();
    assert_eq!(
        stream.copy(theirs.view(), ours.view_mut()),
        Err(Error::WrongDevice)
    );
}

fn the_limit_holds_and_memory_returns(device: &Device) {
    device.set_vram_limit(device.driver_bytes() + 1000);
    let first = device.buffer::<u8>(600).unwrap();
    assert_eq!(device.available_bytes(), Ok(400));
    assert_eq!(
        device.buffer::<u8>(600).unwrap_err(),
        Error::OutOfMemory {
            needed: 600,
            available: 400
        }
    );
    assert!(matches!(
        device.buffer::<u64>(usize::MAX),
        Err(Error::OutOfMemory { .. })
    ));
    drop(first);
    drop(device.buffer::<u8>(1000).unwrap());
    assert_eq!(
        (
            device.usage().buffer_bytes,
            device.usage().peak_buffer_bytes
        ),
        (0, 1000)
    );
}

fn an_arena_gives_disjoint_pieces_until_it_is_spent(device: &Device) {
    let mut buffer = device.buffer(512).unwrap();
    let mut arena = Arena::new(&mut buffer);
    let (first, second) = (
        arena.take::<u32>(3).unwrap(),
        arena.take::<u64>(32).unwrap(),
    );
    assert_eq!(
        (
            first.len(),
            second.len(),
            second.address() - first.address()
        ),
        (3, 32, 256)
    );
    assert!(matches!(
        arena.take::<u8>(1),
        Err(Error::OutOfMemory { available: 0, .. })
    ));
}

fn a_relay_delivers_every_chunk(device: &Device) {
    let (worker, mut relay) = (device.stream().unwrap(), Relay::new(device).unwrap());
    let (mut slots, mut all) = (
        device.buffer::<u8>(2 << 20).unwrap(),
        device.buffer::<u8>(9 << 20).unwrap(),
    );
    let (slots, target) = (slots.view_mut(), all.view_mut());
    let part = |index: usize| index << 20..(index + 1) << 20;
    for chunk in 0..9 {
        let load =
            |loader: &gpu_device::Stream, slot| loader.fill(slots.slice(part(slot)), chunk as u8);
        relay
            .pass(&worker, load, |slot| {
                worker.copy(*slots.slice(part(slot)), target.slice(part(chunk)))
            })
            .unwrap();
    }
    assert!(
        worker
            .to_vec(all.view())
            .unwrap()
            .iter()
            .enumerate()
            .all(|(i, &byte)| usize::from(byte) == i >> 20)
    );
}

fn injected_faults_show(device: &Device) {
    let stream = device.stream().unwrap();
    let buffer = stream.buffer_from(&[4u8, 4]).unwrap();
    device.inject(Some(Fault::BadDownloads(1)));
    assert_eq!(
        [0; 2].map(|_| stream.to_vec(buffer.view()).unwrap()),
        [[4, 5], [4, 4]]
    );
    device.inject(Some(Fault::LostAfter(0)));
    assert!(matches!(
        stream.to_vec(buffer.view()),
        Err(Error::Driver { .. })
    ));
}

fn an_absent_gpu_is_an_error() {
    let error = Device::open(1 << 20).unwrap_err();
    assert!(
        matches!(error, Error::NoDriver | Error::NoSuchDevice { .. }),
        "{error}"
    );
}

fn main() {
    Suite::default()
        .everywhere(tests![
            copies_and_fills_keep_their_order,
            mismatched_copies_are_refused,
            the_limit_holds_and_memory_returns,
            an_arena_gives_disjoint_pieces_until_it_is_spent,
            a_relay_delivers_every_chunk,
        ])
        .emulator(tests![injected_faults_show])
        .host("an_absent_gpu_is_an_error", an_absent_gpu_is_an_error)
        .run()
}
