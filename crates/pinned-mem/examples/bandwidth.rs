//! Times an upload from ordinary memory, through a ring, and from pinned memory.

use std::time::Instant;

use gpu_device::{Device, Result};
use pinned_mem::{Pinned, Ring};

fn main() -> Result<()> {
    const BYTES: usize = 1 << 28;
    let device = Device::open(0).unwrap_or_else(|error| {
        println!("{error}; using the emulator");
        Device::emulated(BYTES)
    });
    let (stream, mut buffer) = (device.stream()?, device.buffer::<u8>(BYTES)?);
    let (target, source) = (buffer.view_mut(), vec![1; BYTES]);
    let (mut ring, pinned) = (
        Ring::new(&device, Ring::SLOT_BYTES),
        Pinned::new(&device, source.clone()),
    );

    let time = |name: &str, upload: &mut dyn FnMut() -> Result<()>| {
        let start = Instant::now();
        upload()?;
        stream.synchronize().map(|()| {
            println!(
                "{name}: {:.1} GB/s",
                BYTES as f64 / start.elapsed().as_secs_f64() / 1e9
            )
        })
    };
    time("ordinary", &mut || stream.upload(&source, target))?;
    time("ring", &mut || ring.upload(&stream, &source, target))?;
    time("pinned", &mut || pinned.upload(&stream, 0, target))
}
