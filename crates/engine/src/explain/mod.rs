//! What a partition costs, and why.
