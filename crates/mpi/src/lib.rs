//! Internal to Shardwright, with no stable interface: lowers collectives to MPI.
