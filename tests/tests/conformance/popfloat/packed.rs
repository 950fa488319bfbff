//! Packing rounded numbers into codes of 8 or 16 bits, and unpacking them.

use crate::harness::Library::Popfloat;
use crate::harness::{Case, Family, Tolerance::Exact, array};
use ipujit::{ContextId, Slot};
use ipujit_poplibs::gfloat::format::{E4M3, E5M2, Format};
use ipujit_poplibs::gfloat::packed::{group, prepare};

const LARGE: usize = 32_768;

pub fn families() -> Vec<Family> {
    let pack = ["CastHalfToGf8Supervisor", "CastFloatToGf8Supervisor", "CastFloatToGf16Supervisor"];
    let unpack =
        ["CastGf8ToHalfSupervisor", "CastGf8ToFloatSupervisor", "CastGf16ToFloatSupervisor"];
    vec![
        Family::new(Popfloat, "pack", &pack, converts),
        Family::new(Popfloat, "unpack", &unpack, converts),
        Family::new(Popfloat, "pack_after_another_vertex", &pack[2..], after_another_vertex),
    ]
}

fn formats(case: &Case) -> Vec<Format> {
    let plain = |format| Format { denormals: false, ..format };
    match case.arguments.first().map(String::as_str) {
        Some("ONE_FIVE_TWO_GF8") => vec![E5M2],
        Some("MAX_NORM_ALIGN_GF8") => vec![Format { infinities: false, bias: 16, ..E5M2 }],
        Some("MIN_NORM_ALIGN_GF8") => vec![E4M3, Format::ieee(3, 4)],
        Some("BFLOAT16") => vec![plain(Format::ieee(8, 7))],
        Some("NO_DENORM_GF16") => vec![plain(Format::ieee(6, 9)), plain(Format::ieee(7, 8))],
        Some("ENABLE_DENORM_GF16") => vec![Format::ieee(6, 9), Format::ieee(4, 11)],
        _ => vec![E4M3, E5M2],
    }
}

/// The bug in the handling of a last, partial group, and the elements past the end that it writes.
fn tail_bug(case: &Case, left_over: usize) -> Option<(&'static str, &'static [u32])> {
    Some(match (case.class.as_str(), left_over) {
        (_, 0) => return None,
        _ if case.has("BFLOAT16") => ("bfloat16-tail", &[0, 11]),
        ("CastFloatToGf16Supervisor", _) => ("float-to-gf16-tail", &[0]),
        ("CastFloatToGf8Supervisor", 1) => ("float-to-gf8-tail", &[0, 1, 2]),
        ("CastFloatToGf8Supervisor", 2) => ("float-to-gf8-tail", &[0, 1]),
        ("CastGf8ToHalfSupervisor", 1) => ("gf8-to-half-tail", &[0]),
        ("CastGf8ToHalfSupervisor", _) => ("gf8-to-half-tail", &[]),
        _ => return None,
    })
}

fn converts(case: &Case) {
    let formats = formats(case);
    for length in case.each((0..=50).chain([4001, 4002, LARGE])) {
        let (mut prepared, outputs) = prepare(case, formats[length % formats.len()], length);
        let left_over = length % group(case);
        let Some((bug, beyond)) = tail_bug(case, left_over) else {
            prepared.run().expect("out", &outputs, Exact);
            continue;
        };
        let (element, end) = (case.vertex().element("out"), prepared.addresses("out")[0].end);
        let size = element.size() as u32;
        for index in beyond {
            prepared = prepared.may_write(end + index * size..end + (index + 1) * size);
        }
        let run = prepared.run();
        if beyond.is_empty() {
            // Only the first element of the group is written.
            let unwritten = (left_over - 1) * element.size();
            let kept = case.succeed(run.before.read(end - unwritten as u32, unwritten));
            let written = array(element, &outputs[..length + 1 - left_over]);
            run.expect_bits("out", [written.bytes(), kept].concat());
        } else {
            run.expect("out", &outputs, Exact);
            case.upstream_bug(bug, run.has_changed(end..end + 64));
        }
    }
}

fn after_another_vertex(case: &Case) {
    let (mut prepared, outputs) = prepare(case, formats(case)[0], 24);
    for worker in ContextId::workers() {
        prepared.tile.set_register(worker, Slot::m(0), 6);
    }
    let end = prepared.addresses("out")[0].end;
    let run = prepared.may_write(end..end + 24).run();
    run.expect("out", &outputs, Exact);
    case.upstream_bug("float-to-gf16-count", run.has_changed(end..end + 24));
}
