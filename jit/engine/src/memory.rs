//! Executable memory that is freed when it is dropped.
//!
//! Code is written once, to fresh pages, which are then made executable and never written again. On
//! aarch64 that is what keeps stale instructions from running. Arm asks for three steps:
//!
//! | Step | What does it |
//! |---|---|
//! | Clean the data cache | The kernel, when a page first becomes executable. `cranelift-jit` does not |
//! | Invalidate the instruction cache | `finalize_definitions`, and the kernel again |
//! | A barrier on each core that will run the code | `finalize_definitions`, by `membarrier` on Linux |
//!
//! An address is known only after all three, and reaches other threads through a lock or a
//! `OnceLock`. To reuse a page, or to patch one, would need a cleaning of its own.
#![allow(unsafe_code)]

use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, ModuleError};
use ipujit_host::sync::Mutex;

/// One function's machine code.
pub struct Executable {
    address: usize,
    /// Cranelift leaks a module that is merely dropped. The lock only makes this `Sync`.
    module: Mutex<Option<JITModule>>,
}

impl Executable {
    /// Machine code, aligned to a cache line. Profilers show it by `name`.
    pub fn new(isa: &OwnedTargetIsa, name: &str, code: &[u8]) -> Result<Executable, String> {
        #[cfg(test)]
        crate::containment::tests::panic_if_due();
        let builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
        let mut executable = Executable { address: 0, module: Mutex::new(None) };
        let module = executable.module.get_mut().insert(JITModule::new(builder));
        let describe = |error: ModuleError| error.to_string();
        let signature = Signature::new(isa.default_call_conv());
        let id = module.declare_function(name, Linkage::Local, &signature).map_err(describe)?;
        module.define_function_bytes(id, 64, code, &[]).map_err(describe)?;
        module.finalize_definitions().map_err(describe)?;
        executable.address = module.get_finalized_function(id).expose_provenance();
        Ok(executable)
    }

    /// The first instruction. It may be run for as long as `self` lives.
    #[inline]
    pub fn address(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address)
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().take() {
            // SAFETY: code is only run through a borrow of its owner.
            unsafe { module.free_memory() }
        }
    }
}
