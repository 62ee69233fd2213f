//! The BLS12-381 fields, for host and GPU alike.
