//! The partitioned module as an MPI program.
