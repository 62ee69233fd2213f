//! The emulator runs correct kernels correctly, and exposes the usual mistakes.

use simt::{Kernel, Slice, SliceMut, Thread};

type Body = fn(Thread, SliceMut<u32>);

#[derive(Clone, Copy)]
struct Test<'a>(Body, SliceMut<'a, u32>);

impl Kernel for Test<'_> {
    const THREADS: u32 = 32;
    const SHARED_BYTES: u32 = 128;

    fn run(self, thread: Thread) {
        self.0(thread, self.1);
    }
}

/// Runs two blocks over 64 numbers that belong to device 1.
fn run_on(device: u32, body: Body) -> Vec<u32> {
    let mut numbers: Vec<u32> = (0..64).collect();
    // SAFETY: the view is of host memory that outlives it and that nothing else uses meanwhile.
    unsafe {
        let view = Slice::from_raw(numbers.as_mut_ptr() as u64, numbers.len(), 1);
        simt::emulator::launch(Test(body, SliceMut::from_slice(view)), 2, device, 7);
    }
    numbers
}

fn swap_neighbours<const SYNC: bool>(thread: Thread, numbers: SliceMut<u32>) {
    thread
        .shared()
        .store(thread.index(), numbers.load(thread.id()));
    if SYNC {
        thread.sync();
    }
    numbers.store(thread.id(), thread.shared().load(thread.index() ^ 1));
}

#[test]
fn a_barrier_orders_shared_memory_and_a_missing_one_shows() {
    let swapped: Vec<u32> = (0..64).map(|i| i ^ 1).collect();
    assert_eq!(run_on(1, swap_neighbours::<true>), swapped);
    assert_ne!(run_on(1, swap_neighbours::<false>), swapped);
}

#[test]
fn atomics_see_every_thread() {
    let numbers = run_on(1, |thread, numbers| {
        numbers.fetch_add(0, thread.id() as u32);
        numbers.lower_to(63, 5 + thread.index());
    });
    assert_eq!((numbers[0], numbers[63]), (63 * 32, 5));
}

#[test]
#[should_panic(expected = "index outside a device slice")]
fn an_index_out_of_bounds_panics() {
    run_on(1, |thread, numbers| numbers.store(thread.id() + 1, 0));
}

#[test]
#[should_panic(expected = "only some of a block's threads")]
fn a_divergent_barrier_panics() {
    run_on(1, |thread, _| {
        if thread.index() == 3 {
            thread.sync();
        }
    });
}

#[test]
#[should_panic(expected = "outside the kernels of its device")]
fn another_devices_memory_is_refused() {
    run_on(2, swap_neighbours::<true>);
}
