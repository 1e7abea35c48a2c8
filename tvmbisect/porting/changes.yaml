# The known changes to TVM's Python API, oldest first. docs/porting.md describes the keys, and
# tools/compare_api.py proposes entries. Each entry uses the names of its own time.

# 2020

- why: Tensor expressions got a namespace.
  since: 2020-02
  old: tvm
  new: tvm.te
  names: [placeholder, compute, create_schedule, reduce_axis, thread_axis, var, size_var, extern,
    scan, sum, min, max, comm_reducer, tag_scope, decl_tensor_intrin, exp, log, sqrt, tanh, sigmoid,
    floor, ceil, abs, power, floordiv, floormod, indexdiv, indexmod, if_then_else, all, any]

- why: The low-level IR got a namespace.
  since: 2020-02
  old: tvm
  new: tvm.tir
  names: [decl_buffer, ir_builder, call_extern, call_packed, expr, stmt]

- why: The runtime got a namespace.
  since: 2020-02
  old: tvm
  new: tvm.runtime
  names: {module.load: load_module, module.enabled: enabled, module.system_lib: system_lib,
    convert: convert, const: const, ndarray: ndarray}

- why: Relay's module and passes became common to all IRs.
  since: 2020-02
  old: tvm.relay
  new: tvm
  names: {Module: IRModule, transform.PassContext: transform.PassContext,
    transform.Sequential: transform.Sequential}

- why: topi moved into TVM.
  since: 2020-08
  old: topi
  new: tvm.topi

- why: A target is made by its constructor.
  since: 2020-09
  old: tvm.target.create
  new: tvm.target.Target
  only: forward

- why: The helper modules were renamed.
  since: 2020-10
  old: tvm
  new: tvm
  names: {contrib.util: contrib.utils, topi.util: topi.utils}

# 2021

- why: The graph runtime was renamed.
  since: 2021-03
  old: tvm.contrib
  new: tvm.contrib
  names: {graph_runtime: graph_executor, debugger.debug_runtime: debugger.debug_executor}

- why: Contexts became devices.
  since: 2021-03
  old: tvm
  new: tvm
  names: {context: device, runtime.context: runtime.device, runtime.TVMContext: runtime.Device}

- why: Contexts became devices.
  since: 2021-03
  old: ctx=
  new: device=

- why: Contexts became devices.
  since: 2021-03
  old: .ctx
  new: .device
  has_new: tvm.runtime.Device.__name__ == "Device"
  made_by: [tvm.nd]

- why: CUDA devices are called by their name.
  since: 2021-05
  old: tvm
  new: tvm
  names: {gpu: cuda, runtime.gpu: runtime.cuda}

- why: The conversion to numpy was renamed.
  since: 2021-05
  old: .asnumpy
  new: .numpy
  of: tvm.nd.NDArray

- why: The host became part of the target.
  since: "2021"
  old: tvm.build($mod, *$rest, target=$target, target_host=$host)
  new: tvm.build($mod, *$rest, target=tvm.target.Target($target, $host))
  has_old: '"target_host" in parameters(tvm.build)'
  has_new: '"host" in parameters(tvm.target.Target)'

- why: TVMScript's decorator for functions got a name of its own.
  since: 2021-10
  old: "@tvm.script.tir"
  new: "@tvm.script.tir.prim_func(s_tir=True)"
  has_new: '"s_tir" in parameters(tvm.script.tir.prim_func)'
  only: forward

- why: TVMScript's decorator for functions got a name of its own.
  since: 2021-10
  old: "@tvm.script.tir"
  new: "@tvm.script.tir.prim_func"
  has_old: callable(tvm.script.tir)
  only: forward

- why: TVMScript's types joined its other words.
  since: 2021-10
  old: tvm.script.ty
  new: tvm.script.tir
  only: forward

- why: TVMScript's words left tvm.tir.
  since: 2021-10
  old: tvm.tir.$word
  new: tvm.script.tir.$word
  has_old: callable(tvm.script.tir)
  in_functions_with: tvm.script.ty
  only: forward

# 2022 to 2024

- why: It gave a buffer until 2022-08, and gives a pointer since.
  since: 2022-08
  old: tvm.script.tir.allocate
  new: tvm.script.tir.allocate
  has_old: hasattr(tvm.tir, "Allocate") and not hasattr(tvm.tir, "DeclBuffer")
  same_meaning: false

- why: A buffer's type is written as a call.
  since: 2023-02
  old: tvm.script.tir.Buffer[$shape, $dtype]
  new: tvm.script.tir.Buffer($shape, $dtype)
  has_old: hasattr(type(tvm.script.tir.Buffer), "__getitem__")
  has_new: hasattr(tvm.script.tir.Buffer((1,), "int32"), "shape")

- why: One word declares a buffer and its type.
  since: 2023-02
  old: tvm.script.tir.buffer_decl
  new: tvm.script.tir.Buffer
  only: forward

- why: A variable is made by calling its type.
  since: 2023-02
  old: tvm.script.tir.var("int32")
  new: tvm.script.tir.int32()
  has_old: &var tvm.script.tir.var is not None
  has_new: &type_call isinstance(tvm.script.tir.int32(), tvm.tir.Var)

- why: A variable is made by calling its type.
  since: 2023-02
  old: tvm.script.tir.var("int64")
  new: tvm.script.tir.int64()
  has_old: *var
  has_new: *type_call

- why: The decorator for modules got a namespace.
  since: "2023"
  old: tvm.script.ir_module
  new: tvm.script.ir.ir_module

- why: VTA was removed in 2024-11.
  old: vta

# 2025

- why: Relay was removed in 2025-02, and nothing can be ported across that. Relax is another IR.
  old: tvm
  names: [relay, autotvm, auto_scheduler, micro, contrib.graph_executor, contrib.debugger]

- why: >-
    Schedules of tensor expressions were removed with Relay in 2025-02, and nothing can be ported
    across that. Schedule the result of te.create_prim_func instead.
  old: tvm
  names: [te.create_schedule, te.schedule, te.decl_tensor_intrin, te.hybrid, lower]

- why: One function compiles both Relax and TIR.
  since: 2025-03
  old: &either >-
    (tvm.relax.build if any(isinstance(f, tvm.relax.Function) for f in
    getattr($mod, "functions", {}).values()) else tvm.build)($mod, target=$target)
  new: tvm.compile($mod, $target)
  has_old: tvm.relax.build
  has_new: &compile tvm.compile.__name__ == "compile"
  in_files_with: &has_relax [tvm.relax, tvm.script.relax]
  only: backward

- why: One function compiles both Relax and TIR.
  since: 2025-03
  old: *either
  new: tvm.compile($mod, target=$target)
  has_old: tvm.relax.build
  has_new: *compile
  in_files_with: *has_relax
  only: backward

- why: One function compiles both Relax and TIR.
  since: 2025-03
  old: tvm.build($mod, target=$target)
  new: tvm.compile($mod, $target)
  has_old: tvm.build
  has_new: *compile
  only: backward

- why: One function compiles both Relax and TIR.
  since: 2025-03
  old: tvm.build($mod, target=$target)
  new: tvm.compile($mod, target=$target)
  has_old: tvm.build
  has_new: *compile
  only: backward

- why: TIR has a build function of its own.
  since: 2025-03
  old: tvm.build($mod, target=$target)
  new: tvm.tir.build($mod, $target)
  has_old: '"args" in parameters(tvm.build)'
  only: backward

- why: TIR has a build function of its own.
  since: 2025-03
  old: tvm.build
  new: tvm.tir.build

- why: The FFI was rewritten.
  since: 2025-05
  old: tvm._ffi
  new: tvm.ffi

- why: The FFI became a package of its own.
  since: 2025-08
  old: tvm.ffi
  new: tvm_ffi

- why: A module's methods were renamed.
  since: 2025-08
  old: .get_source
  new: .inspect_source
  of: tvm.runtime.Module

- why: A module's methods were renamed.
  since: 2025-08
  old: .imported_modules
  new: .imports
  of: tvm.runtime.Module
  unique: old

- why: NDArray became Tensor.
  since: 2025-09
  old: tvm.runtime.ndarray
  new: tvm.runtime
  names: {array: tensor, NDArray: Tensor}
  only: forward

- why: NDArray became Tensor.
  since: 2025-09
  old: tvm.runtime.NDArray
  new: tvm.runtime.Tensor
  only: forward

- why: NDArray became Tensor.
  since: 2025-09
  old: tvm.nd
  new: tvm.runtime
  names: {array: tensor, NDArray: Tensor, empty: empty, from_dlpack: from_dlpack}

- why: NDArray became Tensor.
  since: 2025-09
  old: tvm
  new: tvm
  names: {nd: runtime, runtime.ndarray: runtime}
  only: forward

- why: The function that registers global functions was renamed.
  since: 2025-09
  old: tvm.register_func
  new: tvm.register_global_func

- why: The function that registers global functions was renamed.
  since: 2025-09
  old: tvm_ffi.register_func
  new: tvm_ffi.register_global_func

- why: A device's number is its index, as in PyTorch.
  since: 2025-09
  old: .device_id
  new: .index
  has_old: hasattr(tvm.cpu(), "device_id")
  has_new: hasattr(tvm.cpu(), "index")
  made_by: [tvm.cpu, tvm.cuda, tvm.device, tvm.opencl, tvm.vulkan, tvm.metal, tvm.rocm]

# 2026, up to 0.25

- why: Schedulable blocks were renamed.
  since: 2026-01
  old: tvm.script.tir
  new: tvm.script.tir
  names: {block: sblock, block_attr: sblock_attr}

- why: Schedulable blocks were renamed.
  since: 2026-01
  old: tvm.tir
  new: tvm.tir
  names:
    Block: SBlock
    BlockRealize: SBlockRealize
    BlockScope: SBlockScope
    BlockDependenceInfo: SBlockDependenceInfo
    schedule.BlockRV: schedule.SBlockRV
    schedule.BlockScope: schedule.SBlockScope
    analysis.find_anchor_block: analysis.find_anchor_sblock
    analysis.get_block_access_region: analysis.get_sblock_access_region
    analysis.get_block_read_write_region: analysis.get_sblock_read_write_region

- why: Schedulable blocks were renamed.
  since: 2026-01
  old: .get_block
  new: .get_sblock
  of: tvm.tir.Schedule
  unique: new

- why: Scheduling moved to s_tir.
  since: 2026-02
  old: tvm
  new: tvm.s_tir
  names: [meta_schedule, dlight]

- why: Scheduling moved to s_tir.
  since: 2026-02
  old: tvm.tir
  new: tvm.s_tir
  names: [Schedule, ScheduleError, ScheduleState, StmtSRef, SBlockScope, SBlockDependenceInfo,
    schedule, tensor_intrin, data_layout]

- why: The passes for schedulable TIR moved to s_tir.
  since: 2026-02
  old: tvm.tir.transform
  new: tvm.s_tir.transform
  names: [AnnotateIrregularLoop, CompactBufferAllocation, ConvertBlocksToOpaque,
    DecorateDeviceScope, DefaultGPUSchedule, HoistExpression, HoistIfThenElse, InferFragment,
    InjectDoubleBuffer, InjectPTXAsyncCopy, InjectPTXLDG32, InjectPermutedLayout,
    InjectSoftwarePipeline, InjectVirtualThread, InstrumentBoundCheckers,
    InstrumentProfileIntrinsics, LiftThreadBinding, LoopPartition, LowerAsyncDMA, LowerAutoCopy,
    LowerCrossThreadReduction, LowerInitBlock, LowerMatchBuffer, LowerOpaqueBlock,
    LowerThreadAllreduce, LowerVtcmAlloc, ManifestSharedMemoryLocalStage,
    MergeSharedMemoryAllocations, PlanAndUpdateBufferAllocationLocation, RemoveStoreUndef,
    RemoveWeightLayoutRewriteBlock, RenormalizeSplitPattern, RewriteUnsafeSelect, ThreadSync,
    TransformMmaBufferLayout, UnifyThreadBinding, UseAssumeToReduceBranches, VerifyVTCMLimit]

- why: The analyses of schedulable TIR moved to s_tir.
  since: 2026-02
  old: tvm.tir.analysis
  new: tvm.s_tir.analysis
  names: [OOBChecker, assert_pure_function, calculate_allocated_bytes, detect_buffer_access_lca,
    estimate_tir_flops, find_anchor_sblock, get_sblock_access_region, get_sblock_read_write_region,
    get_vtcm_compaction_passes, is_pure_function, verify_gpu_code]

- why: A pass's options moved with the pass.
  since: 2026-02
  old: '"tir.LoopPartition"'
  new: '"s_tir.LoopPartition"'
  has_new: '"s_tir.LoopPartition" in tvm.transform.PassContext.list_configs()'

- why: A pass's options moved with the pass.
  since: 2026-02
  old: '"tir.InjectDoubleBuffer"'
  new: '"s_tir.InjectDoubleBuffer"'
  has_new: '"s_tir.InjectDoubleBuffer" in tvm.transform.PassContext.list_configs()'

- why: A pass's options moved with the pass.
  since: 2026-02
  old: '"tir.HoistIfThenElse"'
  new: '"s_tir.HoistIfThenElse"'
  has_new: '"s_tir.HoistIfThenElse" in tvm.transform.PassContext.list_configs()'

- why: A target's options are no longer parsed from a string.
  since: 2026-02
  old: '"llvm -mcpu=x"'
  new: '{"kind": "llvm", "mcpu": "x"}'
  target_kinds: [c, cuda, hexagon, llvm, metal, nvptx, opencl, rocm, vulkan, webgpu]
  has_old: tvm.target.Target("llvm -keys=cpu") is not None
  has_new: 'tvm.target.Target({"kind": "llvm"}) is not None'

- why: TIR became tirx.
  since: 2026-03
  old: tvm
  new: tvm
  names: {tir: tirx, script.tir: script.tirx, script.ir_builder.tir: script.ir_builder.tirx,
    script.parser.tir: script.parser.tirx}

- why: Config keys, attributes, operators and passes are named after tirx.
  since: 2026-03
  old: '"tir.*"'
  new: '"tirx.*"'
  has_new: tvm.ir.Op.get("tirx.exp") is not None

# The first entry that fits is taken, so these three come before the ones that they supersede.
- why: &own_dialect Schedulable functions got a dialect of their own.
  since: 2026-10
  old: "@tvm.script.tirx.prim_func(s_tir=True, *$rest)"
  new: "@tvm.script.s_tir.prim_func(*$rest)"
  has_new: &dialect hasattr(tvm.script, "s_tir")
  only: forward

- why: *own_dialect
  since: 2026-10
  old: "@tvm.script.tirx.prim_func"
  new: "@tvm.script.s_tir.prim_func"
  has_new: *dialect
  in_functions_with: &old_style [tvm.script.tir, tvm.script.tirx.sblock]
  only: forward

- why: *own_dialect
  since: 2026-10
  old: "@tvm.script.tirx.prim_func(s_tir=True)"
  new: "@tvm.script.s_tir.prim_func"
  has_old: '"s_tir" in parameters(tvm.script.tirx.prim_func)'
  in_functions_with: tvm.script.s_tir
  only: backward

- why: A function in the style of the old TIR must say so.
  since: "0.25"
  old: "@tvm.script.tirx.prim_func"
  new: "@tvm.script.tirx.prim_func(s_tir=True)"
  has_new: &s_tir '"s_tir" in parameters(tvm.script.tirx.prim_func)'
  in_functions_with: *old_style
  only: forward

- why: A function in the style of the old TIR must say so.
  since: "0.25"
  old: "@tvm.script.tirx.prim_func(*$rest)"
  new: "@tvm.script.tirx.prim_func(s_tir=True, *$rest)"
  has_new: *s_tir
  in_functions_with: *old_style
  only: forward

- why: Only some revisions have the option s_tir.
  old: "@tvm.script.tirx.prim_func"
  new: "@tvm.script.tirx.prim_func(s_tir=True)"
  has_new: *s_tir
  only: backward

- why: Only some revisions have the option s_tir.
  old: "@tvm.script.tirx.prim_func(*$rest)"
  new: "@tvm.script.tirx.prim_func(s_tir=True, *$rest)"
  has_new: *s_tir
  only: backward

- why: alloc_buffer became a statement, and a block's allocation got another name.
  since: "0.25"
  old: tvm.script.tirx.alloc_buffer(*$arguments)
  new: tvm.script.tirx.sblock_alloc_buffer(*$arguments)
  has_new: tvm.script.tirx.sblock_alloc_buffer
  in_functions_with: tvm.script.tir
  only: forward

- why: alloc_buffer became a statement, and a block's allocation got another name.
  since: "0.25"
  old: tvm.script.tirx.alloc_buffer(*$arguments)
  new: tvm.script.tirx.sblock_alloc_buffer(*$arguments)
  has_new: tvm.tirx.SBlock and tvm.script.tirx.sblock_alloc_buffer
  has_old: tvm.tirx.SBlock and not hasattr(tvm.script.tirx, "sblock_alloc_buffer")
  only: backward

- why: Two passes were renamed.
  since: "0.25"
  old: tvm.tirx.transform
  new: tvm.tirx.transform
  names: {Simplify: StmtSimplify, CommonSubexprElimTIR: CommonSubexprElim}

- why: A pass's options were renamed with the pass.
  since: "0.25"
  old: '"tirx.Simplify"'
  new: '"tirx.StmtSimplify"'
  has_new: '"tirx.StmtSimplify" in tvm.transform.PassContext.list_configs()'

- why: The helpers for compilers and processes left contrib.
  since: "0.25"
  old: tvm.contrib
  new: tvm.support
  names: [cc, clang, emcc, ndk, nvcc, popen_pool, rocm, tar, utils, xcode]

- why: Structural comparison is the FFI's.
  since: "0.25"
  old: tvm.ir
  new: tvm_ffi
  names: [structural_equal, structural_hash]

- why: Tests ask tvm.testing.env what the machine has.
  since: "0.25"
  old: "@tvm.testing.requires_llvm"
  new: '@pytest.mark.skipif(not tvm.testing.env.has_llvm(), reason="needs LLVM")'
  only: forward

- why: Tests ask tvm.testing.env what the machine has.
  since: "0.25"
  old: "@tvm.testing.requires_cuda"
  new: '@pytest.mark.skipif(not tvm.testing.env.has_cuda(), reason="needs CUDA")'
  only: forward

- why: Tests ask tvm.testing.env what the machine has.
  since: "0.25"
  old: "@tvm.testing.requires_gpu"
  new: '@pytest.mark.skipif(not tvm.testing.env.has_gpu(), reason="needs a GPU")'
  only: forward

- why: Data layouts were renamed, to tell them from tirx's.
  since: "0.25"
  old: tvm.tirx
  new: tvm.s_tir
  names: {bijective_layout: sbijective_layout, BijectiveLayout: SBijectiveLayout}

- why: TVM raises Python's own errors, and no one class covers just those that TVMError did.
  old: tvm
  names: [TVMError, base.TVMError, error.TVMError]

# 0.26

- why: Until 0.26 this was one of Relax's static types. Then struct info took over its name.
  since: "0.26"
  old: tvm.relax
  new: tvm.relax
  names: {TensorStructInfo: TensorType, ShapeStructInfo: ShapeType, TupleStructInfo: TupleType,
    FuncStructInfo: FuncType, ObjectStructInfo: ObjectType, StructInfo: Type}
  has_old: hasattr(tvm.relax, "StructInfo")
  reused: true

- why: Struct info became Relax's types.
  since: "0.26"
  old: tvm.relax
  new: tvm.relax
  names:
    struct_info: type
    struct_info.TensorStructInfo: type.TensorType
    struct_info.ShapeStructInfo: type.ShapeType
    struct_info.TupleStructInfo: TupleType
    struct_info.FuncStructInfo: type.FuncType
    struct_info.ObjectStructInfo: type.ObjectType
    struct_info.StructInfo: Type
    analysis.definable_tir_vars_in_struct_info: analysis.definable_tir_vars_in_type
    analysis.derive_call_ret_struct_info: analysis.derive_call_ret_type
    analysis.struct_info_base_check: analysis.type_base_check
    analysis.struct_info_lca: analysis.type_lca
    analysis.tir_vars_in_struct_info: analysis.tir_vars_in_type
    distributed.DTensorStructInfo: distributed.DTensorType
    dpl.StructInfoPattern: dpl.TypePattern
    expr._update_struct_info: expr._update_type
    transform.UpdateParamStructInfo: transform.UpdateParamType

- why: Struct info became Relax's types.
  since: "0.26"
  old: tvm.script.relax
  new: tvm.script.relax
  names: {emit_with_sinfo: emit_with_ty, func_ret_struct_info: func_ret_ty}

- why: Struct info became Relax's types.
  since: "0.26"
  old: tvm.script.ir_builder.relax
  new: tvm.script.ir_builder.relax
  names: {emit_with_sinfo: emit_with_ty, func_ret_struct_info: func_ret_ty}

- why: A scalar's struct info became a plain type, which cannot hold its value.
  since: "0.26"
  old: tvm.relax.PrimStructInfo($dtype)
  new: tvm.ir.PrimType($dtype)
  only: forward

- why: A scalar's struct info became a plain type, which cannot hold its value.
  since: "0.26"
  old: tvm.relax.PrimStructInfo(dtype=$dtype)
  new: tvm.ir.PrimType($dtype)
  only: forward

- why: A scalar's struct info became a plain type, which cannot hold its value.
  since: "0.26"
  old: isinstance($kind, tvm.relax.PrimStructInfo)
  new: isinstance($kind, tvm.ir.PrimType)
  has_old: tvm.relax.PrimStructInfo
  only: forward

- {why: &types Struct info became Relax's types., since: "0.26", old: .struct_info, new: .ty,
   of: tvm.relax.Var, unique: old, made_by: [tvm.relax, tvm.script.relax]}
- {why: *types, since: "0.26", old: .ret_struct_info, new: .ret_ty, of: tvm.relax.Function, unique: old}
- {why: *types, since: "0.26", old: .sinfo_args, new: .ty_args, of: tvm.relax.Call, unique: old}
- {why: *types, since: "0.26", old: .has_struct_info, new: .has_ty, of: tvm.relax.dpl.DFPattern, unique: old}
- {why: *types, since: "0.26", old: .with_struct_info, new: .with_type, of: tvm.relax.PyExprMutator,
   unique: old, made_by: tvm.relax}
- {why: *types, since: "0.26", old: .tensor_sinfo, new: .tensor_ty, has_new: 'hasattr(tvm.relax.Var, "ty")',
   unique: old, made_by: tvm.relax}
- {why: *types, since: "0.26", old: struct_info=, new: ty=}
- {why: *types, since: "0.26", old: ret_struct_info=, new: ret_ty=}
- {why: *types, since: "0.26", old: annotate_struct_info=, new: annotate_ty=}
- {why: *types, since: "0.26", old: check_struct_info=, new: check_ty=}
- {why: *types, since: "0.26", old: out_sinfo=, new: out_ty=}
- {why: *types, since: "0.26", old: sinfo_args=, new: ty_args=}
- {why: *types, since: "0.26", old: sinfo=, new: ty=}
- {why: *types, since: "0.26", old: func_sinfo=, new: func_ty=}
- {why: *types, since: "0.26", old: sinfo_func=, new: ty_func=}
- {why: *types, since: "0.26", old: tensor_sinfo=, new: tensor_ty=}
- {why: *types, since: "0.26", old: include_struct_info_annotations=, new: include_ty_annotations=}

- why: *types
  since: "0.26"
  old: $node.script(*$rest, show_all_struct_info=$shown)
  new: $node.script(*$rest, show_all_ty=$shown)
  has_new: hasattr(tvm.relax.Var, "ty")
  unique: [old, new]

- why: *types
  since: "0.26"
  old: $node.show(*$rest, show_all_struct_info=$shown)
  new: $node.show(*$rest, show_all_ty=$shown)
  has_new: hasattr(tvm.relax.Var, "ty")
  unique: [old, new]

- why: An expression whose type is not yet inferred has a missing type, in place of None.
  since: "0.26"
  old: $expression.struct_info_
  new: "(lambda ty: None if ty.is_missing() else ty)($expression.ty)"
  has_new: hasattr(tvm.relax.Var, "ty")
  unique: old
  only: forward

- why: &scalar_value Relax takes a scalar expression as it is, and gives Python's floats 64 bits.
  since: "0.26"
  old: tvm.relax.PrimValue($value)
  new: >-
    (lambda x: tvm.tirx.IntImm("int64", x) if isinstance(x, int) else tvm.tirx.convert(x))($value)
  only: forward

- why: *scalar_value
  since: "0.26"
  old: >-
    (lambda x: tvm.relax.PrimValue(tvm.runtime.const(x, "bool" if isinstance(x, bool) else "float64")
    if isinstance(x, (bool, float)) else x))($value)
  new: tvm.relax.prim_value($value)
  has_old: tvm.relax.PrimValue
  only: backward

- why: Relax takes a scalar expression as it is.
  since: "0.26"
  old: isinstance($value, tvm.relax.PrimValue)
  new: tvm.ir.is_prim_expr($value)
  has_old: tvm.relax.PrimValue
  only: forward

- why: Relax and TIR share one kind of expression.
  since: "0.26"
  old: tvm.ir
  new: tvm.ir
  names: {BaseExpr: Expr, RelaxExpr: Expr}
  only: forward

- why: &submodule The changes to these classes also hold under the modules that defined them.
  old: tvm.relax.expr
  new: tvm.relax
  names: [Call, Constant, DataTypeImm, PrimValue]

- why: *submodule
  old: tvm.tirx
  new: tvm.tirx
  names: {expr.BufferLoad: BufferLoad, expr.Call: Call, expr.PrimExpr: PrimExpr, expr.SizeVar: SizeVar,
    function.TensorIntrin: TensorIntrin, stmt.BufferRegion: BufferRegion, stmt.SBlock: SBlock,
    stmt.MatchBufferRegion: MatchBufferRegion, stmt.SBlockRealize: SBlockRealize}

- why: *submodule
  old: tvm.ir
  new: tvm.ir
  names: {expr.PrimExpr: PrimExpr, global_info.DummyGlobalInfo: DummyGlobalInfo,
    global_info.VDevice: VDevice}

- why: A scalar is an expression with a PrimType.
  since: "0.26"
  old: isinstance($value, tvm.ir.PrimExpr)
  new: tvm.ir.is_prim_expr($value)
  has_new: &is_prim tvm.ir.is_prim_expr

- why: A scalar is an expression with a PrimType.
  since: "0.26"
  old: isinstance($value, tvm.tirx.PrimExpr)
  new: tvm.ir.is_prim_expr($value)
  has_new: *is_prim
  only: forward

- why: Relax and TIR share one kind of expression, so nothing is of this class alone.
  old: tvm
  names: [ir.PrimExpr, tirx.PrimExpr]

- why: Relax and TIR share one kind of call.
  since: "0.26"
  old: tvm.tirx.Call($dtype, $op, $arguments)
  new: tvm.ir.Call($op, $arguments, ret_ty=$dtype)
  only: forward

- why: Relax and TIR share one kind of call.
  since: "0.26"
  old: tvm.tirx.Call($dtype, $op, $arguments)
  new: tvm.ir.Call($op, $arguments, ret_ty=$dtype)
  quoted: dtype  # any other type may be Relax's
  only: backward

- why: Relax and TIR share one kind of call.
  since: "0.26"
  old: isinstance($value, tvm.tirx.Call)
  new: (isinstance($value, tvm.ir.Call) and tvm.ir.is_prim_expr($value))
  has_new: tvm.ir.Call
  only: forward

- why: A variable has a type in place of a dtype.
  since: "0.26"
  old: dtype=
  new: ty=
  of: [tvm.tirx.Var, tvm.script.tirx.Var, tvm.tirx.IntImm, tvm.tirx.FloatImm, tvm.tirx.Cast]

# An entry with equal forms keeps code that still works from the entries after it.
- {why: &kept Types and buffers still have a dtype., old: $x.ty.dtype, new: $x.ty.dtype, only: forward,
   has_old: &dtype 'hasattr(tvm.tirx.Var("i", "int32") + 1, "dtype")'}
- {why: *kept, old: $x.type_annotation.dtype, new: $x.type_annotation.dtype, has_old: *dtype, only: forward}
- {why: *kept, old: $x.element_type.dtype, new: $x.element_type.dtype, has_old: *dtype, only: forward}
- {why: *kept, old: $x.dtype.dtype, new: $x.dtype.dtype, has_old: *dtype, only: forward}
- {why: *kept, old: $x.buffer.dtype, new: $x.buffer.dtype, has_old: *dtype, only: forward}
- {why: *kept, old: $x.source.dtype, new: $x.source.dtype, has_old: *dtype, only: forward}

- why: A scalar expression has a type in place of a dtype.
  since: "0.26"
  old: $scalar.dtype
  new: $scalar.ty.dtype
  has_old: *dtype
  made_by: [tvm.tirx.Var, tvm.tirx.IntImm, tvm.tirx.FloatImm, tvm.tirx.Cast, tvm.tirx.const, tvm.te.var]

- {why: &scalar A scalar expression has a type in place of a dtype., since: "0.26",
   old: $loop.loop_var.dtype, new: $loop.loop_var.ty.dtype, has_old: *dtype, unique: [old, new]}
- {why: *scalar, since: "0.26", old: $loop.extent.dtype, new: $loop.extent.ty.dtype, has_old: *dtype}
- {why: *scalar, since: "0.26", old: $axis.var.dtype, new: $axis.var.ty.dtype, has_old: *dtype}

- why: A tensor's dtype is a PrimType, or None where it is unknown.
  since: "0.26"
  old: $tensor.struct_info.dtype
  new: '(lambda dtype: getattr(dtype, "dtype", dtype or ""))($tensor.ty.dtype)'
  unique: old
  has_new: hasattr(tvm.relax.Var, "ty")
  only: forward

- why: A tensor's dtype is a PrimType, which numpy does not take.
  since: "0.26"
  old: $tensor.dtype
  new: str($tensor.dtype)
  has_new: isinstance(tvm.te.placeholder((1,)).dtype, tvm.ir.PrimType)
  made_by: [tvm.te, tvm.topi, tvm.relax.TensorStructInfo]
  passed_to: numpy
  only: forward

- {why: *kept, old: $buffer.dtype, new: $buffer.dtype, has_old: *dtype, only: forward,
   made_by: [tvm.tirx.decl_buffer, tvm.s_tir.meta_schedule]}

- why: A scalar expression has a type in place of a dtype. A buffer still has a dtype.
  since: "0.26"
  old: $value.dtype
  new: "(lambda x: x.ty if tvm.ir.is_prim_expr(x) else x)($value).dtype"
  has_old: *dtype
  made_by: [tvm.tirx, tvm.s_tir, tvm.arith, tvm.runtime.const, tvm.te.var, tvm.te.reduce_axis,
    tvm.script.tirx.prim_func, tvm.script.ir.ir_module]

- why: Relax and TIR share one kind of variable.
  since: "0.26"
  old: tvm.tirx.Var($name, $dtype)
  new: tvm.ir.Var($name, $dtype)
  has_new: hasattr(tvm.ir, "Var")
  quoted: dtype
  only: backward

- why: &no_id A Relax variable stands for itself, and has no separate id.
  since: "0.26"
  old: $var.vid.name_hint
  new: $var.name
  has_old: &vid hasattr(tvm.relax, "Id")
  unique: old
  only: forward

- {why: *no_id, since: "0.26", old: $mutator.get_var_remap($var.vid), new: $mutator.get_var_remap($var),
   has_old: *vid, unique: old, only: forward}
- {why: *no_id, since: "0.26", old: '$mutator.set_var_remap($var.vid, $other)',
   new: '$mutator.set_var_remap($var, $other)', has_old: *vid, unique: old, only: forward}

- why: A variable has a name, as TIR's had. A global variable still has a name_hint.
  since: "0.26"
  old: $var.name_hint
  new: ($var.name if isinstance($var, tvm.ir.Var) else $var.name_hint)
  unique: old
  has_old: not hasattr(tvm.ir, "Var") or hasattr(tvm.ir.Var("x"), "name_hint")
  only: forward

- why: A target's name no longer stands for its device.
  since: "0.26"
  old: tvm.device("llvm", *$rest)
  new: tvm.device("cpu", *$rest)
  has_old: &llvm_device tvm.device("llvm") is not None
  only: forward

- why: A target's name no longer stands for its device.
  since: "0.26"
  old: tvm.device(target, *$rest)
  new: tvm.device_from_target(target, *$rest)
  has_old: *llvm_device
  # Elsewhere the variable may hold a device's name, such as "cpu".
  in_functions_with: &compiling [tvm.build, tvm.compile, tvm.relax.build, tvm.target.Target,
    tvm.tir.build, tvm.tirx.build]
  only: forward

- why: A target's name no longer stands for its device.
  since: "0.26"
  old: tvm.device(str(target), *$rest)
  new: tvm.device_from_target(target, *$rest)
  has_old: *llvm_device
  in_functions_with: *compiling
  only: forward

- why: A target's name no longer stands for its device.
  since: "0.26"
  old: tvm.device(str($target), *$rest)
  new: tvm.device_from_target($target, *$rest)
  has_old: *llvm_device
  only: backward

- why: &no_target It takes only a device's name from 0.26. For a target, call tvm.device_from_target.
  old: tvm.device(target, *$rest)
  has_old: *llvm_device

- why: *no_target
  old: tvm.device(str($target), *$rest)
  has_old: *llvm_device

- why: A Var is not known to be non-negative, as a SizeVar was, so proofs can come out otherwise.
  since: "0.26"
  old: tvm
  new: tvm
  names: {tirx.SizeVar: tirx.Var, te.size_var: te.var, script.tirx.SizeVar: script.tirx.Var}
  same_meaning: false

- why: A function's parameters are its buffers.
  since: "0.26"
  old: $function.buffer_map[$function.params[$index]]
  new: $function.params[$index]
  has_old: &buffer_map hasattr(tvm.tirx.PrimFunc, "buffer_map") or not hasattr(tvm.tirx, "BufferType")
  unique: old
  only: forward

- why: A function's parameters are its buffers.
  since: "0.26"
  old: $function.buffer_map[$parameter]
  new: $parameter
  has_old: *buffer_map
  only: forward

- why: A function's parameters are its buffers.
  since: "0.26"
  old: $function.buffer_map.values()
  new: list(filter(tvm.tirx.is_buffer_var, $function.params))
  has_old: *buffer_map
  only: forward

- why: TVM's pytest plugin is gone, with its fixture dev.
  since: "0.26"
  old: '@tvm.testing.parametrize_targets("llvm")'
  new: '@pytest.mark.parametrize("target, dev", [("llvm", tvm.cpu())], ids=["llvm"])'
  in_functions_taking: dev
  only: forward

- why: TVM's pytest plugin is gone, with its fixture dev.
  since: "0.26"
  old: "@tvm.testing.parametrize_targets(*$targets)"
  new: >-
    @pytest.mark.parametrize("target, dev", [(t, tvm.device_from_target(t)) for t in [*$targets]
    if tvm.testing.device_enabled(t)])
  in_functions_taking: dev
  only: forward

- why: TVM's pytest plugin is gone.
  since: "0.26"
  old: "@tvm.testing.parametrize_targets(*$targets)"
  new: '@pytest.mark.parametrize("target", list(filter(tvm.testing.device_enabled, [*$targets])))'
  only: forward

- why: TVM's pytest plugin is gone, with its fixture dev.
  since: "0.26"
  old: "@tvm.testing.parametrize_targets"
  new: '@pytest.mark.parametrize("target, dev", tvm.testing.enabled_targets())'
  in_functions_taking: dev
  only: forward

- why: TVM's pytest plugin is gone, which made one parameter of several. The tests get other ids.
  since: "0.26"
  old: tvm.testing.parameters(*$rows)
  new: >-
    (rows_$line := [*$rows]) and (row_$line := tvm.testing.parameter(*rows_$line)) and
    [pytest.fixture(lambda *_, row_$line, i=i: row_$line[i]) for i in range(len(rows_$line[0]))]
  only: forward

- why: In a Relax function, only a call of a type declares a symbolic variable.
  since: "0.26"
  old: tvm.script.tirx.Var($name, "int64")
  new: tvm.script.tirx.int64()
  has_new: hasattr(tvm.ir, "Var")
  in_functions_with: [tvm.script.relax.function, tvm.script.parser.relax.function]
  only: forward

- why: A function's parameters are its buffers.
  since: "0.26"
  old: $function.buffer_map.items()
  new: "[(p, p) for p in $function.params if tvm.tirx.is_buffer_var(p)]"
  has_old: *buffer_map
  only: forward

- why: A pointer has a type, as every expression does.
  since: "0.26"
  old: $buffer.data.type_annotation
  new: $buffer.data.ty
  unique: old
  has_new: hasattr(tvm.ir, "Var")
  only: forward

- why: A variable's annotation is its type.
  since: "0.26"
  old: .type_annotation
  new: .ty
  has_new: hasattr(tvm.ir, "Var")
  only: forward

- why: A buffer is a variable with a BufferType, so every variable is of the class Buffer.
  since: "0.26"
  old: isinstance($value, tvm.tirx.Buffer)
  new: tvm.tirx.is_buffer_var($value)
  has_new: tvm.tirx.is_buffer_var

- why: &return Returning is a statement, and no longer a call.
  since: "0.26"
  old: tvm.tirx.Evaluate(tvm.tirx.ret($value))
  new: tvm.tirx.Return($value)
  has_old: &ret tvm.tirx.ret

- {why: *return, since: "0.26", old: tvm.script.tirx.evaluate(tvm.script.tirx.ret($value)),
   new: tvm.script.tirx.Return($value), has_old: *ret}
# TVMScript ignored this keyword.
- {why: *return, since: "0.26", old: 'tvm.script.tirx.evaluate(tvm.script.tirx.ret($value, dtype=$dtype))',
   new: tvm.script.tirx.Return($value), has_old: *ret, only: forward}
- {why: *return, since: "0.26", old: tvm.script.tirx.ret($value), new: tvm.script.tirx.Return($value),
   has_old: *ret, as_statement: true, only: forward}

- why: &void A dtype that is left open is None. "void" is now a dtype like any other.
  since: "0.26"
  old: $operator(*$rest, out_dtype="void")
  new: $operator(*$rest, out_dtype=None)
  has_new: hasattr(tvm.relax.Var, "ty")
  made_by: &relax [tvm.relax, tvm.script.relax, tvm.script.parser.relax, tvm.script.ir_builder.relax]
  only: forward

- why: *void
  since: "0.26"
  old: $operator(*$rest, out_dtype="")
  new: $operator(*$rest, out_dtype=None)
  has_new: hasattr(tvm.relax.Var, "ty")
  made_by: *relax
  only: forward

- why: *void
  since: "0.26"
  old: $operator(*$rest, dtype="void")
  new: $operator(*$rest, dtype=None)
  has_new: hasattr(tvm.relax.Var, "ty")
  made_by: *relax
  only: forward

- why: *types
  since: "0.26"
  old: '"tvm.relax.struct_info.infer_view_sinfo"'
  new: '"tvm.relax.type.infer_view_ty"'
  has_new: hasattr(tvm.relax.Var, "ty")

- why: *types
  since: "0.26"
  old: '"tvm.relax.struct_info.infer_by_sinfo_args"'
  new: '"tvm.relax.type.infer_by_ty_args"'
  has_new: hasattr(tvm.relax.Var, "ty")

- why: *types
  since: "0.26"
  old: '"FInferStructInfo"'
  new: '"FInferType"'
  has_new: hasattr(tvm.relax.Var, "ty")

# 0.27

- why: The parser's words are those of the dialect.
  old: tvm.script.parser.tirx
  new: tvm.script.tirx

- why: The arithmetic analyses were renamed.
  since: "0.27"
  old: tvm.arith
  new: tvm.sym

- why: >-
    tvm_ffi.structural_walk replaced post_order_visit in 0.27, but it also visits buffers and the
    definitions of variables, and visits a shared node again.
  old: tvm.tirx.stmt_functor.post_order_visit

- why: >-
    tvm_ffi.structural_map replaced ir_transform and substitute in 0.27, but its callbacks follow
    other rules, and it also rewrites the definitions of variables.
  old: tvm.tirx.stmt_functor
  names: [ir_transform, substitute]

- why: An option of the pipeline for schedulable TIR was renamed.
  since: "0.27"
  old: '"tirx.ptx.ldg32"'
  new: '"tirx.s_tir.ldg32"'
  has_new: '"tirx.s_tir.ldg32" in tvm.transform.PassContext.list_configs()'

- why: renew_defs is s_tir's.
  since: "0.27"
  old: tvm.tirx.stmt_functor.renew_defs
  new: tvm.s_tir.renew_defs
  only: forward

- why: Blocks moved to s_tir.
  since: "0.27"
  old: tvm.tirx
  new: tvm.s_tir
  names: [SBlock, SBlockRealize, MatchBufferRegion, TensorIntrin]

- why: Devices and other global info are Relax's.
  since: "0.27"
  old: tvm.ir
  new: tvm.relax
  names: [VDevice, DummyGlobalInfo]

- why: Comparing expressions is common to all IRs.
  since: "0.27"
  old: tvm.tirx.analysis.expr_deep_equal
  new: tvm.ir.prim.expr_deep_equal

- why: Lowering rules are TIR's.
  since: "0.27"
  old: tvm.ir.register_intrin_lowering
  new: tvm.tirx.register_intrin_lowering

- why: Relax and TIR share one kind of string.
  since: "0.27"
  old: tvm
  new: tvm.ir
  names: {tirx.StringImm: StringImm, tirx.expr.StringImm: StringImm, relax.StringImm: StringImm,
    relax.expr.StringImm: StringImm, script.tirx.StringImm: StringImm}
  only: forward

- why: Relax's constants are generic ones.
  since: "0.27"
  old: tvm.relax.Constant($tensor)
  new: tvm.relax.const($tensor)
  only: forward

- why: Relax's constants are generic ones.
  since: "0.27"
  old: isinstance($value, tvm.relax.Constant)
  new: (isinstance($value, tvm.ir.GenericConst) and isinstance($value.value, tvm.runtime.Tensor))
  has_old: tvm.relax.Constant
  only: forward

- why: Relax's constants are generic ones.
  since: "0.27"
  old: $constant.data.numpy()
  new: $constant.value.numpy()
  has_old: tvm.relax.Constant
  made_by: [tvm.relax.const, tvm.relax.Constant, tvm.relax.transform, tvm.relax.BlockBuilder,
    tvm.script.relax.function, tvm.script.ir.ir_module]

- why: Relax's constants are generic ones.
  since: "0.27"
  old: tvm.relax.DataTypeImm($dtype)
  new: tvm.script.relax.dtype($dtype)
  only: forward

- why: Relax's constants are generic ones.
  since: "0.27"
  old: isinstance($value, tvm.relax.DataTypeImm)
  new: (isinstance($value, tvm.ir.GenericConst) and isinstance($value.value, tvm.DataType))
  has_old: tvm.relax.DataTypeImm
  only: forward

- why: &source Loads and regions are common to all IRs, and call their buffer the source.
  since: "0.27"
  old: isinstance($value, tvm.tirx.BufferLoad)
  new: (isinstance($value, tvm.ir.TensorLoad) and tvm.tirx.is_buffer_var($value.source))
  has_new: &load tvm.ir.TensorLoad
  only: forward

- why: *source
  since: "0.27"
  old: isinstance($value, tvm.tirx.BufferRegion)
  new: (isinstance($value, tvm.ir.TensorRegion) and tvm.tirx.is_buffer_var($value.source))
  has_new: &region tvm.ir.TensorRegion
  only: forward

- {why: *source, since: "0.27", old: $access.buffer, new: $access.source, has_new: *load,
   made_by: [tvm.tirx.BufferLoad, tvm.tirx.BufferRegion]}
- {why: *source, since: "0.27", old: $store.value.buffer, new: $store.value.source, has_new: *load,
   made_by: [tvm.tirx, tvm.s_tir, tvm.script.tirx.prim_func, tvm.script.ir.ir_module]}
- {why: *source, since: "0.27", old: '$block.reads[$index].buffer', new: '$block.reads[$index].source',
   has_new: *region}
- {why: *source, since: "0.27", old: '$block.writes[$index].buffer', new: '$block.writes[$index].source',
   has_new: *region}

- {why: &prim Some operators are common to all IRs., since: "0.27", old: '"tirx.if_then_else"',
   new: '"prim.if_then_else"', has_new: &prim_ops 'tvm.ir.Op.get("prim.likely") is not None'}
- {why: *prim, since: "0.27", old: '"tirx.ceil"', new: '"prim.ceil"', has_new: *prim_ops}
- {why: *prim, since: "0.27", old: '"tirx.clz"', new: '"prim.clz"', has_new: *prim_ops}
- {why: *prim, since: "0.27", old: '"tirx.likely"', new: '"prim.likely"', has_new: *prim_ops}
- {why: *prim, since: "0.27", old: '"tirx.log2"', new: '"prim.log2"', has_new: *prim_ops}
- {why: *prim, since: "0.27", old: '"tirx.vscale"', new: '"prim.vscale"', has_new: *prim_ops}

# The split of tirx

- why: *own_dialect
  since: 2026-10
  old: tvm.script.tirx
  new: tvm.script.s_tir
  names: &block_words [sblock, axis, reads, writes, init, where, sblock_alloc_buffer, sblock_attr]

- why: *own_dialect
  since: 2026-10
  old: tvm.script.tirx
  new: tvm.script.s_tir
  only: backward

- why: Buffers became tensors, and PrimFunc became Function.
  since: 2026-10
  old: tvm.script.s_tir
  new: tvm.script.s_tir
  names: {prim_func: function, Buffer: Tensor}

- why: The core became a package of its own.
  since: 2026-10
  old: tvm
  new: tvm_tirx

- why: Only the FFI has these.
  since: 2026-10
  old: tvm
  new: tvm_ffi
  names: {register_global_func: register_global_func, get_global_func: get_global_func,
    register_object: register_object, device: device, DataType: dtype, ir.Array: Array, ir.Map: Map}
  only: forward

- why: Buffers became tensors, and PrimFunc became Function.
  since: 2026-10
  old: tvm_tirx.script.tirx
  new: tvm_tirx.script.tirx
  names: {prim_func: function, Buffer: Tensor, BufferLoad: TensorLoad}

- why: Buffers became tensors, and PrimFunc became Function.
  since: 2026-10
  old: tvm_tirx.tirx
  new: tvm_tirx.tirx
  names:
    PrimFunc: Function
    BufferType: TensorType
    is_buffer_var: is_tensor_var
    build: compile
    transform.PrimFuncPass: transform.FunctionPass
    transform.prim_func_pass: transform.function_pass
    transform.FlattenBuffer: transform.FlattenTensor

- why: The core compiles only TIR.
  since: 2026-10
  old: tvm.compile
  new: tvm_tirx.tirx.compile
  only: forward

- why: Statements and constants are common to all IRs.
  since: 2026-10
  old: tvm_tirx.tirx
  new: tvm_tirx.ir
  names: {AssertStmt: AssertStmt, Bind: Bind, Evaluate: Evaluate, FloatImm: FloatImm, For: For,
    ForKind: ForKind, IfThenElse: If, IntImm: IntImm, SeqStmt: SeqStmt, Stmt: Stmt, While: While,
    BufferLoad: TensorLoad, BufferStore: TensorStore}

- why: Instruments are beside the passes.
  since: 2026-10
  old: tvm.ir.instrument
  new: tvm_tirx.transform
  names: [pass_instrument, PassInstrument]

- why: Instruments are beside the passes.
  since: 2026-10
  old: tvm
  new: tvm_tirx.ir.transform
  names: {instrument.pass_instrument: pass_instrument, instrument.PassInstrument: PassInstrument}

- why: Spans became locations.
  since: 2026-10
  old: span=
  new: loc=

- why: A tensor is allocated by its type.
  since: 2026-10
  old: tvm.script.tirx.alloc_buffer($shape, $dtype, *$rest)
  new: tvm_tirx.script.tirx.alloc_tensor(ty_args=[tvm_tirx.script.tirx.Tensor($shape, $dtype, *$rest)])

- why: Functions with blocks are parsed by tvm.script.s_tir, which the core alone does not have.
  old: tvm.script.tirx
  names: *block_words
