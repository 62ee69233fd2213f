//! Filecoin's Stacked DRG circuit, its witness, C1 input and sample sectors.
