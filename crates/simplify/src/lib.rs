//! Internal to Shardwright, with no stable interface: rewrites of collectives, folding and CSE.
