//! Internal to Shardwright, with no stable interface: chooses a sharding option for every op.
