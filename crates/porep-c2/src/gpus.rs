//! Choosing cards.

use gpu_device::Device;

use crate::{Backend, Result};

/// Opens every GPU that the driver sees. Having none is an error, which says why.
pub fn all_gpus() -> Result<Vec<Device>> {
    let ordinals = 0..Device::count()?.max(1);
    Ok(ordinals.map(Device::open).collect::<Result<_, _>>()?)
}

/// The back end that proves on these cards.
pub fn gpu_backend(_devices: Vec<Device>) -> Result<Backend> {
    let cause = std::io::Error::other("this build has no GPU back end");
    Err(groth16_prover::Error::Device(std::sync::Arc::new(cause)).into())
}
