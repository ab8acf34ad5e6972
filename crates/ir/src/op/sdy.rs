//! Shardy's dialect. [`crate::sdy`] reads and builds its attributes.

use super::builtin::RETURN;
use super::declaration::{Class, Class::*, Declaration, Family::*, Need::*, dialect, op};
use super::stablehlo::{ANY, CONSTANT};
use crate::{Attr, Key};

/// An op that Shardy writes to take a value to `out_sharding`. The whole value stays the same.
macro_rules! collective {
    ($axes:literal) => {
        op(SdyAnnotation, "r", "r").attrs(&[Must(Key::OUT_SHARDING, SHARDING)]).form(
            concat!($axes, " {0} out_sharding={out_sharding:sharding}{attrs} : {T}"),
            "T -> T",
        )
    };
}

const SHARDING: Class = Only(|it| matches!(it, Attr::Sharding(_)), "a `#sdy.sharding`");
const SHARDINGS: Class = Only(|it| matches!(it, Attr::Shardings(_)), "a `#sdy.sharding_per_value`");
const CONSTRAINT: Declaration = op(SdyAnnotation, "r", "r")
    .attrs(&[Must(Key::SHARDING, SHARDING)])
    .form(" {0} {sharding:sharding}{attrs} : {T}", "T -> T");

dialect! {
    keys {
        ALLOWED_DIRECTION = "allowed_direction", GATHERING_AXES = "gathering_axes", GROUP_ID = "group_id",
        IN_SHARDINGS = "in_shardings", MANUAL_AXES = "manual_axes", MESH = "mesh",
        MHLO_SHARDING = "mhlo.sharding", OUT_SHARDING = "out_sharding", OUT_SHARDINGS = "out_shardings",
        PARAMS = "params", REDUCE_SCATTER_AXES = "reduce_scatter_axes", REDUCTION_AXES = "reduction_axes",
        SDY_SHARDING = "sdy.sharding", SDY_SHARDING_RULE = "sdy.sharding_rule", SHARDING = "sharding",
        SLICING_AXES = "slicing_axes",
    }
    ops {
        SdyMesh = "sdy.mesh", op(Structure, "", "")
            .attrs(&[Must(Key::SYM_NAME, Text), Must(Key::MESH, Only(|it| matches!(it, Attr::Mesh(_)), "a `#sdy.mesh`"))])
            .form(" {sym_name:name} = {mesh:mesh}{attrs}", "->");
        SdyConstant = "sdy.constant", CONSTANT;
        SdyShardingConstraint = "sdy.sharding_constraint", CONSTRAINT;
        SdyReshard = "sdy.reshard", CONSTRAINT;
        SdyShardingGroup = "sdy.sharding_group",
            op(SdyAnnotation, "r", "").effect().attrs(&[Must(Key::GROUP_ID, Integer)])
            .form(" {0} group_id={group_id:i64}{attrs} : {T}", "T ->");
        SdyPropagationBarrier = "sdy.propagation_barrier", op(SdyAnnotation, "r", "r")
            .attrs(&[Must(Key::ALLOWED_DIRECTION, Integer)])
            .form(" {0} allowed_direction={allowed_direction:direction}{attrs} : {T}", "T -> T");
        SdyDataFlowEdge = "sdy.data_flow_edge", op(SdyAnnotation, "_", "_").attrs(&[May(Key::SHARDING, SHARDING)])
            .form(" {0}< sharding={sharding:sharding}>{attrs} : {T}", "T -> T");
        SdyFuncDataFlowEdge = "sdy.func_data_flow_edge",
            op(SdyAnnotation, "_", "_").form(" {0}{attrs} : {T}", "T -> T");
        SdyAllGather = "sdy.all_gather", collective!(" {gathering_axes:bare list_of_axis_ref_lists}");
        SdyAllReduce = "sdy.all_reduce", collective!(" {reduction_axes:bare axis_ref_list}");
        SdyAllSlice = "sdy.all_slice", collective!(" {slicing_axes:bare list_of_axis_ref_lists}");
        SdyAllToAll = "sdy.all_to_all", collective!(" {params:bare all_to_all_param_list}");
        SdyCollectivePermute = "sdy.collective_permute", collective!("");
        SdyReduceScatter = "sdy.reduce_scatter", collective!(" {reduce_scatter_axes:bare list_of_axis_ref_lists}");
        SdyReplicatedToUnreduced = "sdy.replicated_to_unreduced", collective!(" {axes:bare axis_ref_list}");
        SdyShardedToUnreduced = "sdy.sharded_to_unreduced", collective!(" {axes:bare list_of_axis_ref_lists}");
        SdyManualComputation = "sdy.manual_computation", op(Control, "_*", "_*").regions(1)
            .attrs(&[Must(Key::IN_SHARDINGS, SHARDINGS), Must(Key::OUT_SHARDINGS, SHARDINGS),
                Must(Key::MANUAL_AXES, Only(|it| matches!(it, Attr::ManualAxes(_)), "a `#sdy<manual_axes>`"))])
            .form("({0}) in_shardings={in_shardings:shardings} out_shardings={out_shardings:shardings} \
                   manual_axes={manual_axes:manual_axes} {computation}{attrs} : {signature}", ANY);
        SdyNamedComputation = "sdy.named_computation", op(Control, "_*", "_*").regions(1)
            .attrs(&[Must(Key::NAME, Text), May(Key::IN_SHARDINGS, SHARDINGS), May(Key::OUT_SHARDINGS, SHARDINGS)])
            .form("{name:angled}({0})< in_shardings={in_shardings:shardings}>\
                   < out_shardings={out_shardings:shardings}> {computation}{attrs} : {signature}", ANY);
        SdyReturn = "sdy.return", RETURN;
    }
}
