//! Internal to Shardwright, with no stable interface: writes the per-device program.
