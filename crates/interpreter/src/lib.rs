//! Internal to Shardwright, with no stable interface: runs a program on simulated devices.
