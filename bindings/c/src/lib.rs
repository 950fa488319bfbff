//! The C interface. `include/ipujit.h` is generated from these sources.
//!
//! What C must promise is in the header's preamble, once for all functions. Where a pointer is to
//! one value, its type here is an `Option` of a reference, so that null is an error and not a crash.

#![expect(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod arguments;
mod boundary;
mod cast;
mod kernel;
mod module;
mod pool;
mod registers;
mod run;
mod tile;

pub use {
    arguments::*, boundary::*, cast::*, kernel::*, module::*, pool::*, registers::*, run::*,
    tile::*,
};

#[test]
fn the_header_is_up_to_date() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let (mut header, path) = (Vec::new(), root.join("include/ipujit.h"));
    builder.generate().unwrap().write(&mut header);
    if std::env::var_os("IPUJIT_BLESS").is_some() {
        std::fs::write(&path, &header).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap();
    let is_current = committed.lines().eq(str::from_utf8(&header).unwrap().lines());
    assert!(is_current, "ipujit.h is out of date; run this test with IPUJIT_BLESS=1");
}
