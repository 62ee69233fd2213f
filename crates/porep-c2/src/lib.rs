//! Filecoin's seal commit phase 2: from a C1 output to a verified proof.
