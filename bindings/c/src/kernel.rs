//! An entry point as a function of the caller's arrays.

use crate::arguments::{Checked, ipujit_argument, overlap};
use crate::boundary::{Result, give, guard, ipujit_error, ipujit_string, need, span};
use crate::module::ipujit_module;
use ipujit::machine::Engine;
use ipujit::vertex::{DEFAULT_BUDGET, VertexClass};
use ipujit::{Kernel, RunOptions};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

/// Room on the stack for the fields of most vertices.
/// cbindgen:ignore
type Few<T> = SmallVec<[T; 4]>;

/// What runs the code. All give the same bits.
pub type ipujit_engine = u32;
/// Compiled code, once compiling pays.
pub const IPUJIT_JIT: ipujit_engine = 0;
/// The interpreter.
pub const IPUJIT_INTERPRETER: ipujit_engine = 1;
/// Both, with an error at the first difference. It is for kernels only.
pub const IPUJIT_VERIFY: ipujit_engine = 2;

/// How to run code.
#[repr(C)]
pub struct ipujit_options<'a> {
    /// The engine.
    pub engine: ipujit_engine,
    /// The seed of the workers' random streams. Without it, each run of a kernel draws a fresh one,
    /// and a tile has 0.
    pub fixed_seed: Option<&'a u64>,
    /// Floating-point flags to turn on, such as "nanoo,esr".
    pub fp: ipujit_string,
    /// The most bundles that a kernel runs on one tile. The default is 2 billion.
    pub budget: u64,
    /// The most threads for a kernel's large arrays. The default is one for each core.
    pub threads: usize,
}

pub(crate) fn run_options(options: Option<&ipujit_options<'_>>) -> Result<RunOptions> {
    let Some(options) = options else { return Ok(RunOptions::default()) };
    Ok(RunOptions {
        engine: match options.engine {
            IPUJIT_JIT | IPUJIT_VERIFY => Engine::Jit,
            IPUJIT_INTERPRETER => Engine::Interpreter,
            other => return Err(format!("{other} is not an engine").into()),
        },
        verify: options.engine == IPUJIT_VERIFY,
        seed: options.fixed_seed.copied(),
        fp_control: options.fp.parse("`fp`")?.unwrap_or_default(),
        budget: if options.budget == 0 { DEFAULT_BUDGET } else { options.budget },
    })
}

/// An entry point as a function of arrays. Make one for each thread.
pub struct ipujit_kernel {
    pub(crate) kernel: Kernel,
    pub(crate) class: VertexClass,
}

/// Finds an entry point by its symbol, its C++ spelling, or a part of either. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_kernel_new(
    module: Option<&ipujit_module>,
    name: ipujit_string,
    options: Option<&ipujit_options<'_>>,
    kernel: Option<&mut MaybeUninit<Box<ipujit_kernel>>>,
) -> Option<Box<ipujit_error>> {
    give(kernel, || {
        let ipujit_module { module, classes } = need(module, "`module`")?;
        let entry = module.entry(name.text("`name`")?)?.described_by(classes.as_ref())?;
        let mut kernel = Kernel::new(&entry, run_options(options)?)?;
        kernel.set_threads(options.map_or(0, |options| options.threads));
        Ok(Box::new(ipujit_kernel { class: kernel.class().clone(), kernel }))
    })
}

/// Runs a kernel, and fills the data of every `Output` and `InOut`, which must all be given.
/// A bundled element-wise codelet takes arrays of any size. An output may overlap an input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ipujit_kernel_run(
    kernel: Option<&mut ipujit_kernel>,
    arguments: *const ipujit_argument,
    count: usize,
) -> Option<Box<ipujit_error>> {
    guard(|| {
        let ipujit_kernel { kernel, class } = need(kernel, "`kernel`")?;
        // SAFETY: C promises this many arguments.
        let arguments = unsafe { &*span(arguments, count, "`arguments`")? };
        let (mut checked, mut bindings) = (Few::new(), Few::new());
        for argument in arguments {
            checked.push(argument.check(class)?);
        }
        let outputs = outputs(class, &checked)?;
        for argument in &checked {
            bindings.push(argument.binding(outputs.iter().copied())?);
        }
        // SAFETY: C promises the outputs, and they overlap neither each other nor any binding.
        let mut rooms: Few<_> = outputs.iter().map(|&room| unsafe { &mut *room }).collect();
        Ok(kernel.call(&bindings)?.finish(&mut rooms, || ControlFlow::Continue(()))?)
    })
}

/// The bytes of each field that is written, in order.
fn outputs(class: &VertexClass, arguments: &[Checked]) -> Result<Few<*mut [u8]>> {
    let mut outputs = Few::<*mut [u8]>::new();
    for field in class.fields().iter().filter(|field| field.direction.is_written()) {
        let (name, found) =
            (&field.name, arguments.iter().find(|it| std::ptr::eq(it.field, field)));
        let room = found.ok_or_else(|| format!("`{name}` needs room for its results"))?.bytes()?;
        if outputs.iter().any(|&earlier| overlap(earlier, room)) {
            return Err(format!("`{name}` overlaps another output").into());
        }
        outputs.push(room);
    }
    Ok(outputs)
}

/// Frees a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn ipujit_kernel_free(kernel: Option<Box<ipujit_kernel>>) {
    drop(kernel);
}
