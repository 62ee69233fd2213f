//! Lists the GPUs, or says why there are none.

use gpu_device::Device;

fn main() {
    let list = || -> gpu_device::Result<()> {
        for ordinal in 0..Device::count()? {
            let device = Device::open(ordinal)?;
            println!(
                "{device}: {} of {} MiB free",
                device.free_bytes()? >> 20,
                device.info().total_bytes >> 20
            );
        }
        Ok(())
    };
    if let Err(error) = list() {
        println!("{error}");
    }
}
