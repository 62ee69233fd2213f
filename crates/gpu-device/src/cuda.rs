//! The CUDA driver: finding it, a device's primary context, and loaded kernels.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::result::{self as driver, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use crate::{Error, Info, Result};

const OLDEST_DRIVER: i32 = 12_000;
const OLDEST_DEVICE: (u32, u32) = (7, 5);

/// Names the action in a driver's error.
pub(crate) fn failed_to(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let meaning = error
            .error_string()
            .map(|text| text.to_string_lossy())
            .unwrap_or_default();
        Error::Driver {
            action,
            cause: format!("{meaning} ({:?})", error.0),
        }
    }
}

fn check_driver(version: i32) -> Result<()> {
    (version >= OLDEST_DRIVER)
        .then_some(())
        .ok_or(Error::OldDriver { version })
}

/// The driver compiles PTX for any later card, and for no earlier one.
fn check_card(info: &Info) -> Result<()> {
    let (name, (major, minor)) = (info.name.clone(), info.compute_capability);
    (info.compute_capability >= OLDEST_DEVICE)
        .then_some(())
        .ok_or(Error::OldDevice { name, major, minor })
}

/// Starts the driver and counts its devices.
pub(crate) fn count() -> Result<usize> {
    let mut version = 0;
    // SAFETY: loads NVIDIA's library, and passes it a live integer. cudarc panics on a missing
    // library or symbol, so these two checks come before any other call.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Error::NoDriver);
        }
        sys::cuDriverGetVersion(&mut version)
            .result()
            .map_err(failed_to("report its driver's version"))?;
    }
    check_driver(version)?;
    match driver::init().and_then(|()| driver::device::get_count()) {
        Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        count => Ok(count.map_err(failed_to("start its driver"))? as usize),
    }
}

/// One of the driver's opaque handles.
#[derive(Debug)]
pub(crate) struct Handle<T>(pub(crate) *mut T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for Handle<T> {}
// SAFETY: the driver's API is thread-safe, and the pointer is never read on our side.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

type LazyModule = Arc<OnceLock<Result<Handle<sys::CUmod_st>>>>;

/// A device's primary context, which the CUDA runtime, `cust` and `cudarc` share with us.
#[derive(Debug)]
pub(crate) struct Context {
    device: sys::CUdevice,
    context: Handle<sys::CUctx_st>,
    /// By compressed PTX. Each has its own cell, so that threads can compile several at once.
    modules: Mutex<HashMap<&'static [u8], LazyModule>>,
    functions: Mutex<HashMap<&'static str, Handle<sys::CUfunc_st>>>,
}

impl Context {
    pub(crate) fn open(ordinal: usize) -> Result<(Self, Info)> {
        let count = count()?;
        if ordinal >= count {
            return Err(Error::NoSuchDevice { ordinal, count });
        }
        let device = driver::device::get(ordinal as i32).map_err(failed_to("open"))?;
        let info = describe(ordinal, device).map_err(failed_to("describe itself"))?;
        check_card(&info)?;
        // SAFETY: `device` came from the driver, and `drop` releases the context.
        let context = unsafe { driver::primary_ctx::retain(device) }
            .map_err(failed_to("create a context"))?;
        Ok((
            Self {
                device,
                context: Handle(context),
                modules: Mutex::default(),
                functions: Mutex::default(),
            },
            info,
        ))
    }

    /// Makes driver calls with this context current on the calling thread.
    pub(crate) fn call<T>(
        &self,
        action: &'static str,
        calls: impl FnOnce() -> Result<T, DriverError>,
    ) -> Result<T> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { driver::ctx::set_current(self.context.0) }
            .and_then(|()| calls())
            .map_err(failed_to(action))
    }

    /// The entry of `K`, whose module the driver compiles on first use.
    pub(crate) fn function<K: simt::Compiled>(&self) -> Result<Handle<sys::CUfunc_st>> {
        let (name, ptx) = (K::NAME, K::PTX);
        if let Some(&function) = self.functions.lock().unwrap().get(name) {
            return Ok(function);
        }
        let lazy = Arc::clone(self.modules.lock().unwrap().entry(ptx).or_default());
        let module = lazy.get_or_init(|| self.compile(ptx)).clone()?;
        let entry = CString::new(name).expect("an entry's name is an identifier");
        // SAFETY: the module stays loaded until `drop`.
        let function = Handle(self.call("find a kernel", || unsafe {
            let function = driver::module::get_function(module.0, entry)?;
            // Without this a block may have only 48 KiB.
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            driver::function::set_function_attribute(function, limit, K::SHARED_BYTES as i32)?;
            Ok(function)
        })?);
        self.functions.lock().unwrap().insert(name, function);
        Ok(function)
    }

    fn compile(&self, compressed: &[u8]) -> Result<Handle<sys::CUmod_st>> {
        let mut ptx =
            miniz_oxide::inflate::decompress_to_vec_zlib(compressed).map_err(|error| {
                Error::Driver {
                    action: "unpack its kernels",
                    cause: error.to_string(),
                }
            })?;
        ptx.push(0);
        // SAFETY: the text ends with a zero byte.
        self.call("compile its kernels", || unsafe {
            driver::module::load_data(ptx.as_ptr().cast())
        })
        .map(Handle)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let modules = std::mem::take(self.modules.get_mut().unwrap());
        for module in modules
            .values()
            .filter_map(|lazy| lazy.get()?.as_ref().ok())
        {
            // SAFETY: streams keep the context alive and drain when dropped, so no kernel is running.
            _ = self.call("unload its kernels", || unsafe {
                driver::module::unload(module.0)
            });
        }
        // SAFETY: pairs with the `retain` in `open`.
        _ = unsafe { driver::primary_ctx::release(self.device) };
    }
}

fn describe(ordinal: usize, device: sys::CUdevice) -> Result<Info, DriverError> {
    // SAFETY: `device` came from the driver.
    let attribute =
        |which| unsafe { driver::device::get_attribute(device, which) }.map(|value| value as u32);
    Ok(Info {
        ordinal: Some(ordinal),
        name: driver::device::get_name(device)?,
        compute_capability: (
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ),
        multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        // SAFETY: as above.
        total_bytes: unsafe { driver::device::total_mem(device) }?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_driver_is_refused_with_the_remedy() {
        let message = check_driver(11_080).unwrap_err().to_string();
        assert!(
            message.contains("CUDA 11.8") && message.contains("upgrade it to 525"),
            "{message}"
        );
        assert_eq!(
            [12_000, 13_000, 20_010].map(check_driver),
            [Ok(()), Ok(()), Ok(())]
        );
    }

    #[test]
    fn a_card_with_no_usable_image_is_refused_and_a_future_one_is_not() {
        let card = |compute_capability| {
            let name = "Some card".into();
            check_card(&Info {
                ordinal: Some(0),
                name,
                compute_capability,
                multiprocessors: 1,
                total_bytes: 0,
            })
        };
        let message = card((7, 0)).unwrap_err().to_string();
        assert!(
            message.contains("Some card has compute capability 7.0")
                && message.contains("need 7.5"),
            "{message}"
        );
        assert_eq!(
            [(7, 5), (8, 0), (15, 0)].map(card),
            [Ok(()), Ok(()), Ok(())]
        );
    }
}
