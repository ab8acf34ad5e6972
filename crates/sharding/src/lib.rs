//! Internal to Shardwright, with no stable interface: layouts, sharding rules and the reshard planner.
