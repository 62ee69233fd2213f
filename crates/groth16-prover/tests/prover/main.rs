//! The prover against bellperson, and on bad input.
//!
//! Each test that depends on the back end is a plain function of a [`Backend`], and `suite!` runs
//! them all on one.

mod batches;
mod circuits;
mod damaged_keys;
mod parity;
mod setup;
mod test_keys;
mod verifying;

use groth16_prover::Backend;

/// A module of tests that run the back-end-dependent functions on `$backend`.
macro_rules! suite {
    ($(#[$attribute:meta])* $name:ident, $backend:expr) => {
        suite!(@tests [$(#[$attribute])*] $name, $backend,
            parity::dense_witnesses_give_bellpersons_proof,
            parity::boolean_witnesses_give_bellpersons_proof,
            parity::the_smallest_circuits_give_bellpersons_proof,
            parity::full_and_just_overfull_domains_give_bellpersons_proof,
            parity::repeated_blocks_give_bellpersons_proof,
            parity::callers_rows_give_bellpersons_proof,
            parity::a_long_batch_gives_bellpersons_proofs,
            batches::a_bad_witness_fails_alone,
            batches::every_proof_is_blinded_afresh,
            batches::another_circuits_key_of_equal_size_gives_no_proof,
            batches::progress_and_timings_are_reported,
            batches::many_threads_share_one_prover,
            test_keys::test_keys_equal_bellpersons_for_one_trapdoor,
            test_keys::bellperson_proves_with_a_test_key,
            test_keys::no_file_is_overwritten_or_left_partial,
            damaged_keys::a_key_one_bit_off_is_refused,
            damaged_keys::an_infinite_point_is_refused,
            damaged_keys::a_key_of_another_size_is_refused,
            damaged_keys::trailing_bytes_are_ignored,
        );
    };
    (@tests $attributes:tt $name:ident, $backend:expr, $($module:ident::$test:ident,)*) => {
        mod $name {
            use super::*;
            $(suite!(@test $attributes $module::$test, $backend);)*
        }
    };
    (@test [$($attribute:tt)*] $module:ident::$test:ident, $backend:expr) => {
        #[test]
        $($attribute)*
        fn $test() {
            $module::$test(&$backend);
        }
    };
}

suite!(cpu, Backend::Cpu);
