//! Turns a bellpepper circuit into a compact shape and a packed witness.
