//! Choosing cards.

use gpu_device::Device;

use crate::Result;

/// Opens every GPU that the driver sees. Having none is an error, which says why.
pub fn all_gpus() -> Result<Vec<Device>> {
    let ordinals = 0..Device::count()?.max(1);
    Ok(ordinals.map(Device::open).collect::<Result<_, _>>()?)
}
