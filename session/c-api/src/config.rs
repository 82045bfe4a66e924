//! The settings that sessions and runs take as a key and a value.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

use crate::status::{Result, Status};

/// These tune ONNX Runtime's own memory, threads and passes, and no result depends on them.
const HINTS: &[&str] = &[
    "disable_synchronize_execution_providers",
    "memory.enable_memory_arena_shrinkage",
    "mlas.nchwc_pointwise_conv_max_input_channel_batch",
    "optimization.disable_specified_optimizers",
    "session.allow_released_opsets_only",
    "session.disable_aot_function_inlining",
    "session.disable_prepacking",
    "session.dynamic_block_base",
    "session.force_spinning_stop",
    "session.inter_op.allow_spinning",
    "session.intra_op.allow_spinning",
    "session.use_device_allocator_for_initializers",
    "session.use_env_allocators",
    "session.use_ort_model_bytes_directly",
    "session.use_ort_model_bytes_for_initializers",
    // It asks for exact products of bytes, which ours always are.
    "session.x64quantprecision",
];

/// These are taken only with the value that asks for what happens anyway.
const DEFAULTS: &[(&str, &str)] = &[
    ("ep.context_enable", "0"),
    ("mlas.enable_gemm_fastmath_arm64_bfloat16", "0"),
    ("optimization.enable_cast_chain_elimination", "0"),
    ("optimization.enable_gelu_approximation", "0"),
    ("session.disable_cpu_ep_fallback", "0"),
    ("session.disable_double_qdq_remover", "0"),
    ("session.disable_quant_qdq", "0"),
    ("session.enable_quant_qdq_cleanup", "0"),
    ("session.load_model_format", "ONNX"),
    ("session.set_denormal_as_zero", "0"),
    ("session.strict_shape_type_inference", "0"),
];

/// The entries are only kept to be given back.
#[derive(Clone, Default)]
pub struct Config(BTreeMap<CString, CString>);

impl Config {
    pub fn add(&mut self, key: &CStr, value: &CStr) -> Result {
        let entry = (&*key.to_string_lossy(), &*value.to_string_lossy());
        if !HINTS.contains(&entry.0) && !DEFAULTS.contains(&entry) {
            return Err(Status::lacking(format!("the setting {}={}", entry.0, entry.1)));
        }
        self.0.insert(key.into(), value.into());
        Ok(())
    }

    pub fn get(&self, key: &CStr) -> Option<&CStr> {
        self.0.get(key).map(CString::as_c_str)
    }
}
