// The extensions and floating-point modes of every shader. It comes before any declaration.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#if DEVICE_ADDRESS
#extension GL_EXT_buffer_reference : require
#endif
#ifdef FLOAT_ATOMICS
#extension GL_EXT_shader_atomic_float : require
#endif
#if HAS_SUBGROUPS
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#endif
// An engine asks for tensor cores with the option COOPERATIVE: 1 for float16, 2 for bfloat16.
#if COOPERATIVE
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#if COOPERATIVE == 2
#extension GL_EXT_bfloat16 : require
#define Half bfloat16_t
#else
#define Half float16_t
#endif
#define LeftMatrix coopmat<Half, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define RightMatrix coopmat<Half, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define SumMatrix coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
#endif
#if HAS_FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#endif

// Without SignedZeroInfNanPreserve, a driver may assume that these values never occur.
#if KEEPS_SPECIAL_FLOAT32
spirv_execution_mode(capabilities = [4466], 4461, 32);
#endif
#if KEEPS_SPECIAL_FLOAT64 && HAS_FLOAT64
spirv_execution_mode(capabilities = [4466], 4461, 64);
#endif
#if ROUNDS_FLOAT32_TO_EVEN
spirv_execution_mode(capabilities = [4467], 4462, 32);  // RoundingModeRTE
#endif
#if HAS_FLOAT16
spirv_execution_mode(capabilities = [4466], 4461, 16);
spirv_execution_mode(capabilities = [4467], 4462, 16);
#if !SOFTWARE_DEVICE
spirv_execution_mode(capabilities = [4464], 4459, 16);  // DenormPreserve
#endif
#endif

#define PASTE_EXPANDED(a, b) a##b
#define PASTE(a, b) PASTE_EXPANDED(a, b)
