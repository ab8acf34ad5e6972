//! The shard dialect, as LLVM 22 spells it.

use super::declaration::{Class::*, Family::*, Need, Need::*, dialect, op};
use crate::Key;

/// A collective with these operands and results, and this part of its custom form.
macro_rules! collective {
    ($operands:literal, $results:literal, $own:literal) => {
        collective!($operands, $results, $own, "{T} -> {U}", "T -> U")
    };
    ($operands:literal, $results:literal, $own:literal, $written:literal, $types:literal) => {
        op(Collective, $operands, $results).form(
            concat!(
                " {0} on {grid:symbol}< {spelled grid_axes} = {grid_axes:i16s}>",
                $own,
                "{attrs} : ",
                $written
            ),
            $types,
        )
    };
}

/// A collective that names another device, whose dynamic coordinates are further operands.
macro_rules! with_peer {
    ($operands:literal, $results:literal, $own:literal) => {
        collective!($operands, $results, $own, "{signature}", "_ _* -> _*")
    };
}

const GRID: Need = Must(Key::GRID, Symbol);
const AXES: Need = May(Key::GRID_AXES, Integers);
const KIND: Need = May(Key::REDUCTION, Reduction);
const ROOT: Need = Must(Key::ROOT, Integers);
const HALOS: Need = May(Key::STATIC_HALO_SIZES, Integers);

dialect! {
    keys {
        ANNOTATE_FOR_USERS = "annotate_for_users", CONCAT_AXIS = "concat_axis", DESTINATION = "destination",
        DEVICE = "device", DIMS = "dims", GATHER_AXIS = "gather_axis", GRID = "grid",
        GRID_AXES = "grid_axes", OFFSET = "offset", PARTIAL_AXES = "partial_axes",
        PARTIAL_TYPE = "partial_type", REDUCTION = "reduction", ROOT = "root", ROTATE = "rotate",
        SCATTER_AXIS = "scatter_axis", SHAPE = "shape", SHIFT_AXIS = "shift_axis",
        SLICE_AXIS = "slice_axis", SOURCE = "source", SPLIT_AXES = "split_axes", SPLIT_AXIS = "split_axis",
        STATIC_HALO_SIZES = "static_halo_sizes",
        STATIC_SHARDED_DIMS_OFFSETS = "static_sharded_dims_offsets",
    }
    ops {
        ShardGrid = "shard.grid",
            op(Structure, "", "").attrs(&[Must(Key::SYM_NAME, Text), Must(Key::SHAPE, Integers)])
            .form(" {sym_name:name}(shape = {shape:shape}){attrs}", "->");
        ShardGetSharding = "shard.get_sharding", op(Annotation, "r", "s").form(" {0}{attrs} : {T} -> {U}", "T -> U");
        ShardShard = "shard.shard", op(Annotation, "rs", "r")
            .form(" {0} to {1}< annotate_for_users{annotate_for_users:unit}>{attrs} : {T}", "T sharding -> T");
        ShardSharding = "shard.sharding", op(Annotation, "l*", "s")
            .attrs(&[GRID, Must(Key::SPLIT_AXES, AxisLists), HALOS, May(Key::STATIC_SHARDED_DIMS_OFFSETS, Integers),
                May(Key::PARTIAL_AXES, Integers), May(Key::PARTIAL_TYPE, Reduction)])
            .form(" {grid:symbol} split_axes = {split_axes:axis_lists}\
                   < partial = {partial_type:reduction} {partial_axes:i16s}>\
                   < halo_sizes = {mixed 1 static_halo_sizes}>\
                   < sharded_dims_offsets = {mixed 0 static_sharded_dims_offsets}>{attrs} : {T}", "i64* i64* -> T");
        ShardGridShape = "shard.grid_shape", op(GridQuery, "", "i*").attrs(&[GRID, May(Key::AXES, Integers)])
            .form(" {grid:symbol}< axes = {axes:i16s}>{attrs} : {results}", "-> _*");
        ShardNeighborsLinearIndices = "shard.neighbors_linear_indices", op(GridQuery, "i*", "ii")
            .attrs(&[GRID, Must(Key::SPLIT_AXES, Integers)])
            .form(" on {grid:symbol}[{0}] split_axes = {split_axes:i16s}{attrs} : {results}", "index* -> _*");
        ShardProcessLinearIndex = "shard.process_linear_index", op(GridQuery, "", "i").attrs(&[GRID])
            .form(" on {grid:symbol}{attrs} : {T}", "-> T");
        ShardProcessMultiIndex = "shard.process_multi_index", op(GridQuery, "", "i*")
            .attrs(&[GRID, May(Key::AXES, Integers)])
            .form(" on {grid:symbol}< axes = {axes:i16s}>{attrs} : {results}", "-> _*");
        ShardShardShape = "shard.shard_shape", op(GridQuery, "__*", "i*")
            .attrs(&[Must(Key::DIMS, Integers), Must(Key::DEVICE, Integers)])
            .form(" dims = {mixed 0 dims} sharding = {1} device = {mixed 2 device}{attrs} : {results}",
                "index* sharding index* -> _*");
        ShardAllGather = "shard.all_gather", collective!("n", "n", " gather_axis = {gather_axis:index}")
            .attrs(&[GRID, AXES, Must(Key::GATHER_AXIS, Integer)]);
        ShardAllReduce = "shard.all_reduce", collective!("m", "m", "< reduction = {reduction:reduction}>")
            .attrs(&[GRID, AXES, KIND]);
        ShardAllSlice = "shard.all_slice", collective!("n", "n", " slice_axis = {slice_axis:index}")
            .attrs(&[GRID, AXES, Must(Key::SLICE_AXIS, Integer)]);
        ShardAllToAll = "shard.all_to_all", collective!("n", "n",
                " split_axis = {split_axis:index} concat_axis = {concat_axis:index}")
            .attrs(&[GRID, AXES, Must(Key::SPLIT_AXIS, Integer), Must(Key::CONCAT_AXIS, Integer)]);
        ShardBroadcast = "shard.broadcast",
            with_peer!("ri*", "r", " root = {mixed 1 root}").attrs(&[GRID, AXES, ROOT]);
        ShardGather = "shard.gather",
            with_peer!("ni*", "n", " gather_axis = {gather_axis:index} root = {mixed 1 root}")
            .attrs(&[GRID, AXES, ROOT, Must(Key::GATHER_AXIS, Integer)]);
        ShardRecv = "shard.recv", with_peer!("ni*", "r", "< source = {mixed 1 source}>").effect()
            .attrs(&[GRID, AXES, May(Key::SOURCE, Integers)]);
        ShardReduce = "shard.reduce",
            with_peer!("ri*", "r", "< reduction = {reduction:reduction}> root = {mixed 1 root}")
            .attrs(&[GRID, AXES, KIND, ROOT]);
        ShardReduceScatter = "shard.reduce_scatter", collective!("n", "r",
                "< reduction = {reduction:reduction}> {spelled scatter_axis} = {scatter_axis:index}")
            .attrs(&[GRID, AXES, KIND, Must(Key::SCATTER_AXIS, Integer)]);
        ShardScatter = "shard.scatter", with_peer!("ni*", "r",
                " {spelled scatter_axis} = {scatter_axis:index} root = {mixed 1 root}")
            .attrs(&[GRID, AXES, ROOT, Must(Key::SCATTER_AXIS, Integer)]);
        ShardSend = "shard.send", with_peer!("ni*", "r", " destination = {mixed 1 destination}").effect()
            .attrs(&[GRID, AXES, Must(Key::DESTINATION, Integers)]);
        ShardShift = "shard.shift", collective!("n", "r",
                " shift_axis = {shift_axis:index} offset = {offset:i64}< rotate{rotate:unit}>")
            .attrs(&[GRID, AXES, Must(Key::SHIFT_AXIS, Integer), Must(Key::OFFSET, Integer)]);
        ShardUpdateHalo = "shard.update_halo", op(Collective, "ml*", "m")
            .attrs(&[GRID, Must(Key::SPLIT_AXES, AxisLists), HALOS])
            .form(" {0} on {grid:symbol} split_axes = {split_axes:axis_lists}\
                   < halo_sizes = {mixed 1 static_halo_sizes}>{attrs} : {T}", "T i64* -> T");
    }
}
