"""Partitions MLIR modules with Shardwright, as a persistent worker."""

def _on_path(ctx):
    binary = ctx.which("shardwright")
    if not binary:
        fail("shardwright is not on PATH; install it with `cargo install`")
    ctx.symlink(binary, "shardwright")
    ctx.file("BUILD.bazel", 'exports_files(["shardwright"])\n')

shardwright_on_path = repository_rule(
    doc = "Makes the installed `shardwright` a file of the build.",
    implementation = _on_path,
    environ = ["PATH"],
    local = True,
)

def _partition(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".mlir")
    inputs = [ctx.file.src]
    arguments = ctx.actions.args()
    arguments.add("partition", ctx.file.src)
    arguments.add("-o", output)
    if ctx.file.plan:
        inputs.append(ctx.file.plan)
        arguments.add("--plan", ctx.file.plan)
    arguments.add_all(ctx.attr.flags)

    # Bazel sends the lines of the flag file as the work request.
    arguments.use_param_file("@%s", use_always = True)
    arguments.set_param_file_format("multiline")
    ctx.actions.run(
        executable = ctx.executable._shardwright,
        arguments = [arguments],
        inputs = inputs,
        outputs = [output],
        mnemonic = "Shardwright",
        progress_message = "Partitioning %{input}",
        execution_requirements = {
            "requires-worker-protocol": "json",
            "supports-multiplex-sandboxing": "1",
            "supports-multiplex-workers": "1",
            "supports-worker-cancellation": "1",
            "supports-workers": "1",
        },
    )
    return [DefaultInfo(files = depset([output]))]

shardwright_partition = rule(
    doc = "Writes the program that each device runs to `<name>.mlir`.",
    implementation = _partition,
    attrs = {
        "src": attr.label(doc = "The module.", allow_single_file = [".mlir"], mandatory = True),
        "plan": attr.label(doc = "A sharding plan.", allow_single_file = [".toml"]),
        "flags": attr.string_list(doc = "More flags of `shardwright partition`."),
        "_shardwright": attr.label(
            default = "@shardwright",
            allow_single_file = True,
            executable = True,
            cfg = "exec",
        ),
    },
)
