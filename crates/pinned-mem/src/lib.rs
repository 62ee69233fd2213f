//! Page-locked host memory, pooled under a budget, and a staging ring.
