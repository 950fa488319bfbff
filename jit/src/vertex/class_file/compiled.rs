//! The classes that .gp files record.

use super::{ClassFile, VertexClass, builtin};
use crate::Assembler;
use crate::program::CompiledClass;
use ipujit_vertex::spelling::{self, PREFIX};

/// Lays the class out as its C++ would be, which must give the offsets and the size that the
/// compiler recorded. It fails with what is in doubt.
pub(in crate::vertex) fn laid_out(compiled: &CompiledClass) -> Result<VertexClass, String> {
    let declaration = compiled.declaration.as_ref()?;
    let file = ClassFile::parse("", declaration, &Assembler::new());
    let Ok(class) = file.and_then(|file| file.class_for("Class")) else {
        return Err("it has a field that ipujit cannot lay out".into());
    };
    let offsets = class.fields.iter().map(|field| &field.offset);
    // An empty class takes a byte.
    let padded = |size: u32| size.max(1).checked_next_multiple_of(compiled.alignment.max(1));
    if !offsets.eq(&compiled.offsets) || padded(class.size()) != padded(compiled.size) {
        return Err("its fields do not account for its offsets and its size".into());
    }
    let name = compiled.name.split('<').next().unwrap_or_default();
    let mangled =
        compiled.symbol.strip_prefix(PREFIX).and_then(|it| spelling::arguments_of(it, name));
    let arguments = spelling::arguments(mangled.unwrap_or_default());
    Ok(builtin::recognise(VertexClass { name: name.into(), arguments, ..class }))
}
