//! `programs/*.S`: a case that both engines must run alike at every CPU level, followed by how it
//! stops and what became of its loops. With `dump=opt` in its settings, its SSA form follows too.

use ipujit::machine::{CpuLevel, Stage, VertexKind};
use ipujit_tests::case::{self, Failure};
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    crate::golden::trials("programs", "// ---- gives", produce)
}

fn describe(failure: Failure) -> String {
    let (Failure::Invalid(why) | Failure::Wrong(why)) = failure;
    why
}

fn produce(source: &str) -> Result<String, Failed> {
    let mut outcome = case::run(source, CpuLevel::Baseline).map_err(describe)?;
    for cpu in [CpuLevel::Avx2, CpuLevel::Avx512] {
        outcome = case::run(source, cpu).map_err(describe)?;
    }
    let tile = case::launch(source, CpuLevel::Baseline).map_err(describe)?;
    let (module, id) = (tile.module(), tile.current().ok_or("nothing was launched")?);
    let supervised = id == ipujit::ContextId::SUPERVISOR;
    let kind = if supervised { VertexKind::Supervisor } else { VertexKind::Vertex };
    let entry = tile.pc().ok_or("nothing was launched")?;

    let mut text = format!(
        "stop: {:x?}\nvector iterations: {}\n",
        outcome.stop, outcome.activity.vector_iterations
    );
    if let joint @ 1.. = outcome.activity.joint_iterations {
        text += &format!("joint iterations: {joint}\n");
    }
    if let lanes @ 1.. = outcome.activity.nest_iterations {
        text += &format!("outer iterations side by side: {lanes}\n");
    }
    if let rows @ 1.. = outcome.activity.product_rows {
        text += &format!("product rows: {rows}\n");
    }
    let coverage = module.compile(entry, kind)?;
    for remark in coverage.loops {
        text += &format!("loop: {}\n", remark.obstacle.unwrap_or("vectorised"));
    }
    for place in coverage.interpreted {
        text += &format!("interpreted: {}\n", place.message());
    }
    let widest = module.limited_to(CpuLevel::Avx512);
    crate::vector_files::round_trip(&widest.dump(entry, kind, Stage::Vector)?, widest.cpu_level())?;
    if case::setting::<String>(source, "dump").is_some() {
        text += module.dump(entry, kind, Stage::Opt)?.trim_end();
    }
    Ok(text.lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect())
}
