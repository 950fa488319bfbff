use crate::memory_map::{BASE, END, INTERLEAVED, banks_around};
use crate::*;
use crate::{array::*, error::*, machine::*, vertex::*};
use half::f16;

/// Entry points that do nothing, so that their state can be looked at.
fn idle(names: &[&str]) -> Module {
    let labels =
        names.iter().map(|name| format!(".globl __runCodelet_{name}\n__runCodelet_{name}:\n"));
    let source = labels.collect::<String>() + "exitz $mzero\n";
    Module::new(Assembler::new().text("idle.S", source).assemble().unwrap())
}

fn built_in(name: &str) -> Entry {
    idle(&[name]).entries().remove(0)
}

fn with_fields(entry: Entry, fields: &str) -> Entry {
    let file =
        ClassFile::parse("v.cpp", &format!("struct V : Vertex {{ {fields} }};"), &Assembler::new());
    entry.with_class(&file.unwrap()).unwrap()
}

fn bind(entry: &Entry, bindings: &Bindings) -> (Tile, BoundVertex) {
    entry.prepare(bindings, &RunOptions::default()).unwrap()
}

fn refusal(entry: &Entry, bindings: &Bindings) -> String {
    entry.prepare(bindings, &RunOptions::default()).map(drop).unwrap_err().to_string()
}

fn load<T: Element>(tile: &Tile, address: u32) -> T {
    T::from_bytes(tile.read(address, size_of::<T>()).unwrap())
}

fn shorts(tile: &Tile, address: u32, length: usize) -> Vec<u16> {
    (0..length as u32).map(|index| load(tile, address + 2 * index)).collect()
}

/// Reads a pointer as assembly would, and gives its address, its length if it has one, and its size.
fn follow(tile: &Tile, layout: &str, at: u32) -> (u32, Option<usize>, u32) {
    let (short, word) = (u32::from(load::<u16>(tile, at)), load::<u32>(tile, at));
    match layout {
        "SPAN" => (word, Some(load::<u32>(tile, at + 4) as usize), 8),
        "SHORT_SPAN" => (word & 0xF_FFFF, Some(word as usize >> 20), 4),
        "ONE_PTR" => (word, None, 4),
        "SCALED_PTR32" => (BASE + 4 * short, None, 2),
        "SCALED_PTR64" => (8 * short, None, 2),
        _ => (16 * short, None, 2),
    }
}

fn random_rows(random: &mut fastrand::Rng, most: usize) -> Vec<Vec<u16>> {
    (0..random.usize(..most))
        .map(|_| (0..random.usize(..9)).map(|_| random.u16(..)).collect())
        .collect()
}

#[test]
fn every_pair_of_layouts_leads_to_the_rows() {
    let layouts =
        ["SPAN", "SHORT_SPAN", "ONE_PTR", "SCALED_PTR32", "SCALED_PTR64", "SCALED_PTR128"];
    let mut random = fastrand::Rng::with_seed(1);
    for (outer, inner) in layouts.into_iter().flat_map(|outer| layouts.map(|inner| (outer, inner)))
    {
        let entry = with_fields(
            built_in("V"),
            &format!("Vector<Input<Vector<uint16_t, {inner}>>, {outer}> a;"),
        );
        let rows = random_rows(&mut random, 6);
        let (tile, vertex) = bind(&entry, &Bindings::new().input("a", Array::from_rows(&rows)));
        let (mut at, count, _) = follow(&tile, outer, vertex.launch().state);
        assert!(count.is_none_or(|count| count == rows.len()));
        for row in &rows {
            let (address, length, size) = follow(&tile, inner, at);
            assert_eq!(shorts(&tile, address, length.unwrap_or(row.len())), *row);
            at += size;
        }
        assert_eq!(vertex.read(&tile, "a").unwrap().to_rows::<u16>().unwrap(), rows);
    }
}

#[test]
fn a_list_packs_offsets_and_counts() {
    let mut random = fastrand::Rng::with_seed(2);
    for (alignment, offset_bits) in [(2, 20), (4, 19), (8, 18)] {
        let entry = with_fields(
            built_in("V"),
            &format!("Input<VectorList<uint16_t, DELTANELEMENTS, {alignment}>> a;"),
        );
        let mut rows = random_rows(&mut random, 300);
        rows.extend(vec![vec![7]; 256]);
        let (tile, vertex) = bind(&entry, &Bindings::new().input("a", Array::from_rows(&rows)));
        let [base, table] = [0, 4].map(|offset| load::<u32>(&tile, vertex.launch().state + offset));
        assert_eq!((base >> 24 << 8 | table >> 24) as usize, rows.len());
        for (row, index) in rows.iter().zip(0..) {
            let word = load::<u32>(&tile, (table & 0xFF_FFFF) + 4 * index);
            let address = (base & 0xFF_FFFF) + word % (1 << offset_bits) * alignment;
            assert_eq!(shorts(&tile, address, (word >> offset_bits) as usize), *row);
        }
    }
}

#[test]
fn numbers_stand_in_the_state_or_behind_pointers() {
    let entry = with_fields(
        built_in("V"),
        "half h; short s[2]; Input<float> p; Vector<Input<int>> each; Output<int> o;",
    );
    let bindings =
        Bindings::new().set("h", 1.5).input("s", &[-1i16, 2]).set("p", 3).input("each", &[5, 6]);
    let (tile, vertex) = bind(&entry, &bindings);
    let state = vertex.launch().state;
    assert_eq!(shorts(&tile, state, 3), [0x3E00, 0xFFFF, 2]);
    assert_eq!(load::<f32>(&tile, load(&tile, state + 8)), 3.0);
    let (table, count, _) = follow(&tile, "SPAN", state + 12);
    assert_eq!((count, load::<i32>(&tile, load(&tile, table + 4))), (Some(2), 6));
    assert_eq!(*vertex.shape("o").unwrap(), Shape::SCALAR);
}

#[test]
fn demands_are_met_and_nothing_overlaps_however_full_the_tile() {
    let source = "class [[poplar::constraint(\"elem(*a) != elem(**b)\")]] V : public Vertex {
        Input<Vector<char, ONE_PTR, 16, true>> wide; Input<Vector<char, SPAN, 256>> a;
        Vector<Output<Vector<char, SPAN, 8>>> b; Input<Vector<char>> c; };";
    let entry = built_in("V")
        .with_class(&ClassFile::parse("v.cpp", source, &Assembler::new()).unwrap())
        .unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let free = Tile::new(entry.module()).free_memory();
    let data = vec![1i8; free.len()];
    let (mut fitted, mut refused) = (0, 0);
    for spare in (0..200).map(|step| step * 10).chain([200_000]) {
        let rows = Shape::of_rows((0..40).map(|_| random.usize(..20)));
        let (wide, a) = (random.usize(..100_000), random.usize(..100_000));
        let c = free.len() - wide - a - rows.elements() - spare;
        let bindings = Bindings::new()
            .input("wide", &data[..wide])
            .input("a", &data[..a])
            .input("c", &data[..c]);
        let vertex = match entry.prepare(&bindings.shape("b", rows), &RunOptions::default()) {
            Ok((_, vertex)) => vertex,
            Err(error) => {
                assert!(matches!(error, Error::DoesNotFit { .. }) && spare < 1200, "{error}");
                refused += 1;
                continue;
            }
        };
        fitted += 1;
        let [wide, a, b, c] = ["wide", "a", "b", "c"].map(|name| vertex.addresses(name).unwrap());
        assert!(wide[0].start >= INTERLEAVED && wide[0].start % 16 == 0 && a[0].start % 256 == 0);
        assert!(b.iter().all(|row| row.start % 8 == 0));
        let mut all = [wide, a, b, c].concat();
        all.sort_by_key(|piece| (piece.start, piece.end));
        assert!(all.windows(2).all(|pair| pair[0].end <= pair[1].start));
        assert!(all[0].start >= free.start && all[all.len() - 1].end + 128 <= END);
        if spare == 200_000 {
            assert!(banks_around(a[0].end).end <= b[0].start);
        }
    }
    assert!(fitted > 50 && refused > 50, "{fitted} {refused}");
}

/// A vertex that copies a pair from `a` to `b` in one instruction, and has some other fields.
fn copy_beside(others: &str, attribute: &str, bank_conflicts: bool) -> Entry {
    let source = ".globl __runCodelet_V
        __runCodelet_V: ld32 $m0, $mvertex_base, 0
        ld32 $m1, $mvertex_base, 1
        ld64 $a0:1, $m0, $mzero, 0
        tapack $m0:1, $m0, $mzero, $m1
        ldst64pace $a0:1, $a0:1, $m0:1+=, $mzero, 0
        exitz $mzero";
    let class = format!(
        "struct {attribute} V : Vertex {{
            Input<Vector<char, ONE_PTR, 16>> a; Output<Vector<char, ONE_PTR, 16>> b; {others} }};"
    );
    let assembler = Assembler::new().bank_conflicts(bank_conflicts).text("v.S", source);
    let entry = Module::new(assembler.assemble().unwrap()).entry("V").unwrap();
    entry.with_class(&ClassFile::parse("v.cpp", &class, &Assembler::new()).unwrap()).unwrap()
}

fn simultaneous_copy(attribute: &str, bank_conflicts: bool) -> Entry {
    copy_beside("", attribute, bank_conflicts)
}

fn constraint(text: &str) -> String {
    format!("[[poplar::constraint(\"{text}\")]]")
}

#[test]
fn short_pointers_stay_within_their_reach() {
    for (layout, count) in [("SCALED_PTR64", 12), ("SCALED_PTR32", 14), ("SCALED_PTR64", 100)] {
        let names: Vec<String> = (0..count).map(|index| format!("o{index}")).collect();
        let fields = format!("Output<Vector<float, {layout}, 8>> {};", names.join(", "));
        let entry = copy_beside(&fields, "", true);
        let bindings = Bindings::new().input("a", &[7i8; 8]);
        let (mut tile, vertex) = bind(&entry, &bindings);
        for name in &names {
            let at = vertex.launch().state + vertex.class().field(name).unwrap().offset;
            assert_eq!(follow(&tile, layout, at).0, vertex.addresses(name).unwrap()[0].start);
        }
        vertex.run(&mut tile, 100).unwrap();
    }
    let entry = with_fields(built_in("V"), "Output<Vector<char, SCALED_PTR64>> a, b;");
    let with_b = |length: usize| Bindings::new().shape("a", 300_000).shape("b", length);
    bind(&entry, &with_b(8));
    assert!(refusal(&entry, &with_b(300_000)).contains("`b` would lie at"));
}

#[test]
fn a_large_buffer_keeps_small_ones_apart() {
    for attribute in [constraint("elem(*a) != elem(*b)"), String::new()] {
        let entry = copy_beside("Input<Vector<char, ONE_PTR>> table;", &attribute, true);
        let free = Tile::new(entry.module()).free_memory().len();
        for spare in (400..80_000).step_by(3_900) {
            let bindings =
                Bindings::new().input("a", &[7i8; 8]).input("table", vec![0i8; free - spare]);
            let (mut tile, vertex) = bind(&entry, &bindings);
            vertex.run(&mut tile, 100).unwrap();
        }
    }
}

#[test]
fn a_constraint_is_met_however_it_is_spelt() {
    let bindings = Bindings::new().input("a", &[7i8; 8]);
    let starts = |text: &str| {
        let entry = simultaneous_copy(&constraint(text), true);
        let vertex = entry.bind_closely(&mut Tile::new(entry.module()), &bindings).unwrap();
        ["a", "b"].map(|name| vertex.addresses(name).unwrap()[0].start)
    };
    for text in
        ["elem(*a ) != elem( *b )", "elem (* * a)!=elem(*b)", "elem(*a) != \" \"elem(*\" \"b)"]
    {
        let [a, b] = starts(text);
        assert_ne!(banks_around(a), banks_around(b), "{text}");
    }
    let [a, b] = starts("region(*a) != region(*b)");
    assert_ne!(a < INTERLEAVED, b < INTERLEAVED);
}

#[test]
fn regions_alternate_along_their_constraints() {
    let placed = |constraints: &[&str], fields: &str| {
        let attribute = constraint(&constraints.join("\", \""));
        let entry = copy_beside(fields, &attribute, true);
        let bindings = Bindings::new().input("a", &[7i8; 8]).shape("c", 1).shape("d", 300_000);
        let (_, vertex) = entry.prepare(&bindings, &RunOptions::default())?;
        let is_upper = |name| vertex.addresses(name).unwrap()[0].start >= INTERLEAVED;
        Result::<_>::Ok(["a", "b", "c", "d"].map(is_upper))
    };
    let [ab, cd, bc, ac] = [("a", "b"), ("c", "d"), ("b", "c"), ("a", "c")]
        .map(|(x, y)| format!("region(*{x}) != region(*{y})"));
    let plain = "Output<Vector<char>> c, d;";
    assert_eq!(placed(&[&ab, &cd, &bc], plain).unwrap(), [false, true, false, true]);
    let interleaved = "Output<Vector<char, SPAN, 8, true>> c, d;";
    assert_eq!(placed(&[&ab, &bc], interleaved).unwrap(), [true, false, true, true]);
    for (constraints, fields) in [(&[&*ab, &bc, &ac][..], plain), (&[&*cd], interleaved)] {
        let message = placed(constraints, fields).unwrap_err().to_string();
        assert!(message.contains("in different memory regions"), "{message}");
    }
}

#[test]
fn a_constraint_that_is_not_understood_is_refused() {
    for (text, expected) in [
        ("elem(*a) == elem(*b)", "v.cpp:1: cannot meet the constraint \"elem(*a) == elem(*b)\""),
        ("elem(*a) != region(*b)", "expected `elem(*a) != elem(*b)`"),
        ("upper(*a)", "expected `elem(*a) != elem(*b)`"),
        ("elem(*a) != elem(*c)", "there is no field `c`"),
        ("elem(*a) != elem(**a)", "it names `a` twice"),
    ] {
        let source = format!("struct {} V : Vertex {{ Input<int> a, b; }};", constraint(text));
        let file = ClassFile::parse("v.cpp", &source, &Assembler::new()).unwrap();
        let message = file.class_for("V").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn buffers_share_a_bank_only_if_there_is_no_room_and_the_class_allows_it() {
    const APART: &str = "[[poplar::constraint(\"elem(*a) != elem(*b)\")]]";
    let (pair, options) = ([7i8; 8], RunOptions::default());
    let bindings = Bindings::new().input("a", &pair);
    let within_a_bank = |entry: &Entry| {
        let mut tile = Tile::new(entry.module());
        let vertex = entry.bind_within(&mut tile, &bindings, 0x60000..0x64000)?;
        vertex.run(&mut tile, 100)
    };
    for entry in [simultaneous_copy("", true), simultaneous_copy(APART, true)] {
        assert_eq!(entry.run(&bindings, &options).unwrap().get("b").unwrap().bytes(), [7; 8]);
    }
    let fault = within_a_bank(&simultaneous_copy("", true)).unwrap_err().report();
    assert!(
        ["in one memory bank", "is `a[0]`", "is `b[0]`"].iter().all(|it| fault.contains(it)),
        "{fault}"
    );
    let refusal = within_a_bank(&simultaneous_copy(APART, true)).unwrap_err().to_string();
    assert!(refusal.contains("keeps `a`, `b` in different memory banks"), "{refusal}");
    within_a_bank(&simultaneous_copy(APART, false)).unwrap();
}

#[test]
fn a_large_select_fits_on_cache_lines() {
    let (numbers, flags) = (vec![0; 32_768], vec![true; 32_768]);
    let bindings =
        Bindings::new().input("in1", &numbers).input("in2", &numbers).input("in3", &flags);
    let (_, vertex) = bind(&built_in("popops__Select___int"), &bindings);
    let places =
        ["in1", "in2", "in3", "out"].map(|name| vertex.addresses(name).unwrap()[0].clone());
    assert!(places.iter().all(|place| place.start % 64 == 0));
    assert!(places.windows(2).all(|pair| pair[0].end + 128 <= pair[1].start));
    assert_eq!(places[3].len(), 4 * 32_768);
}

#[test]
fn bad_bindings_say_what_was_expected() {
    let entry = built_in("popops__Select___int");
    let inputs = || Bindings::new().input("in1", &[1, 2]).input("in2", &[3, 4]);
    let all = || inputs().input("in3", &[true, false]);
    let large = vec![0; 60_000];
    for (bindings, expected) in [
        (inputs(), "`in3` needs an array"),
        (inputs().input("in3", &[1u8, 0]), "`in3` holds uint8; expected bool"),
        (
            inputs().input("in3", &[true]),
            "`in3` has the shape (1,); expected (2,), the shape of `in1`",
        ),
        (all().shape("out", [2, 1]), "`out` has the shape (2, 1); expected (2,)"),
        (
            all().input("inn1", &[1]),
            "no field `inn1`; did you mean `in1`? its fields are: in1, in2, in3, out",
        ),
        (all().input("in1", &[1, 2]), "`in1` is given twice"),
        (all().input("out", &[1, 2]), "`out` is an output, and takes no data"),
        (all().shape("in1", 3), "`in1` cannot be reshaped"),
        (
            Bindings::new()
                .input("in1", &large)
                .input("in2", &large)
                .input("in3", vec![true; 60_000]),
            "needs 780008 bytes",
        ),
    ] {
        let message = refusal(&entry, &bindings);
        assert!(message.contains(expected), "{message}");
    }

    let entry =
        with_fields(built_in("V"), "Vector<Output<Vector<int, SHORT_SPAN>>> o; unsigned char n;");
    let n = || Bindings::new().set("n", 1);
    for (bindings, expected) in [
        (
            Bindings::new(),
            "`o` needs a shape: Vector<Output<Vector<int, SHORT_SPAN>>, SPAN> o\n  `n` needs a number",
        ),
        (Bindings::new().set("n", 256), "`n` is 256; expected an integer from 0 to 255"),
        (Bindings::new().input("n", &[1u8, 2]), "`n` has 2 elements; expected 1"),
        (n().shape("o", 2048), "`o` has 2048 items in a span; expected at most 2047"),
        (n().shape("o", [usize::MAX, 0]), "does not fit"),
        (n().shape("o", [usize::MAX, usize::MAX]), "does not fit"),
    ] {
        let message = refusal(&entry, &bindings);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn casts_derive_their_share_of_work_and_their_noise() {
    let state = |name: &str, bindings: Bindings| {
        let entry = built_in(&format!("popfloat__experimental__CastToGfloat{name}"));
        let (tile, vertex) = bind(&entry, &bindings.input("param", &[0u32; 29]));
        let split =
            vertex.launch().state + vertex.class().field("elementsPerWorker").unwrap().offset;
        let noise = vertex.read(&tile, "castParam").unwrap().to_vec::<u32>().unwrap();
        (split - vertex.launch().state, shorts(&tile, split, 2), noise[2..].to_vec())
    };
    let (halves, floats) = ([f16::ZERO; 71], [0f32; 71]);
    let copying = || Bindings::new().input("in", &halves);
    assert_eq!(
        state("16Supervisor___half_half_true_R__RN", copying()),
        (12, vec![2, 0x0305], vec![])
    );
    assert_eq!(
        state("16Supervisor___half_half_true_R__RN", copying().set("elementsPerWorker", 1)).1,
        [1, 0x0305]
    );
    assert_eq!(
        state(
            "16SrInPlaceSupervisor___half_true_D__UNIFORM",
            Bindings::new().input("inOut", &halves)
        ),
        (8, vec![2, 0x0305], vec![0x3C00_0000, 0x3C00_3800, 0x3C00_0000, 0])
    );
    let (_, split, noise) =
        state("32SrInPlaceSupervisor___true_D__BERNOULLI", Bindings::new().input("inOut", &floats));
    assert_eq!((split, noise.len(), noise[6]), (vec![5, 0x0105], 7, 32_768));

    let cast = built_in("popfloat__experimental__CastToGfloat16Supervisor___half_half_true_R__RN");
    let message = refusal(&cast, &copying().input("param", &[0; 28]));
    assert!(message.starts_with("`param` has 28 words; expected at least 29"), "{message}");
    let (_, vertex) = bind(
        &built_in("popfloat__experimental__CastToGfloat16Param"),
        &Bindings::new().set("gfStruct", 1),
    );
    assert_eq!(*vertex.shape("param").unwrap(), 29.into());
}

#[test]
fn a_file_that_declares_a_built_in_class_gets_its_rules() {
    let source = "namespace popops { template <class T> struct BroadcastClamp : Vertex {
        Vector<Input<Vector<T, ONE_PTR>>, ONE_PTR> in1; Input<T> in2, in3; Vector<Output<Vector<T>>> out; }; }";
    let rules_apply = |source: &str| {
        let file = ClassFile::parse("v.cpp", source, &Assembler::new()).unwrap();
        let entry = built_in("popops__BroadcastClamp___float").with_class(&file).unwrap();
        let bindings =
            Bindings::new().input("in1", &[1f32]).set("in2", 0).set("in3", 1).shape("out", 2);
        entry.prepare(&bindings, &RunOptions::default()).is_err()
    };
    assert!(rules_apply(source));
    assert!(!rules_apply(&source.replace("in2, in3", "in3, in2")));
}

#[test]
fn entries_are_found_by_any_spelling() {
    let module = idle(&[
        "ops__Select___int",
        "ops__Select___unsigned_int",
        "ops__WideSelect___int",
        "ops__Cast___half_ops__Round__RN",
    ]);
    let found =
        |name| module.entry(name).map_or_else(|error| error.to_string(), |entry| entry.to_string());
    for name in
        ["__runCodelet_ops__Select___int", "ops::Select<int>", "Select< int >", "Select___int"]
    {
        assert_eq!(found(name), "ops::Select<int>");
    }
    for name in ["ops::Select<unsigned>", "Select<unsigned int>", "unsigned"] {
        assert_eq!(found(name), "ops::Select<unsigned int>");
    }
    for name in ["Cast<half, RN>", "ops::Cast<half,Round::RN>", "Cast", "cast"] {
        assert_eq!(found(name), "ops::Cast<half, ops::Round::RN>");
    }
    assert_eq!(
        found("Select"),
        "`Select` could be any of 2 entry points:\n  ops::Select<int>\n  ops::Select<unsigned int>"
    );
    assert_eq!(
        found("Selcet<int>"),
        "there is no entry point `Selcet<int>`; did you mean `ops::Select<int>`?"
    );
    assert!(found("other::Select<int>").starts_with("there is no entry point"));
    assert!(found("").contains("there are:\n  ops::Cast"));
}

/// Adds `step` to the first element of `data`, and then to `step` itself.
fn counter() -> Entry {
    let source =
        ".globl V\nV: ld32 $m0, $mvertex_base, 0\nld32 $m1, $mvertex_base, 1\nld32 $m2, $m0, 0
        add $m2, $m2, $m1\nst32 $m2, $m0, 0\nadd $m1, $m1, $m1\nst32 $m1, $mvertex_base, 1
        cmpult $m2, $m2, 100\nbrnz $m2, 1f\ntrap 3\n1: exitz $mzero";
    let module = Module::new(Assembler::new().text("count.S", source).assemble().unwrap());
    with_fields(module.entry("V").unwrap(), "InOut<Vector<int, ONE_PTR>> data; int step;")
}

#[test]
fn a_bound_vertex_runs_again_and_again() {
    let entry = counter();
    let (mut tile, vertex) = bind(&entry, &Bindings::new().input("data", &[1, 9]).set("step", 2));
    let rest = vertex.memory().end..END;
    let other = entry
        .bind_within(&mut tile, &Bindings::new().input("data", &[50]).set("step", 1), rest)
        .unwrap();
    for vertex in [&vertex, &other, &vertex] {
        assert!(vertex.verify(&mut tile, 100).unwrap());
    }
    assert_eq!(vertex.read(&tile, "data").unwrap().to_vec::<i32>().unwrap(), [7, 9]);
    assert_eq!(other.read(&tile, "data").unwrap().to_vec::<i32>().unwrap(), [51]);

    assert!(
        vertex.write(&mut tile, "data", &[1]).is_err()
            && vertex.write(&mut tile, "data", &[1f32, 2.0]).is_err()
    );
    vertex.write(&mut tile, "data", &[95, 0]).unwrap();
    assert!(matches!(vertex.run(&mut tile, 100), Err(Error::Stopped { stop: Stop::Trap(3), .. })));
    assert!(matches!(vertex.run(&mut tile, 2), Err(Error::Stopped { stop: Stop::Budget, .. })));
    assert!(
        counter()
            .bind(&mut tile, &Bindings::new())
            .unwrap_err()
            .to_string()
            .contains("another module")
    );
}

#[test]
fn bench_starts_each_launch_from_the_same_data() {
    // Otherwise the counter would soon reach its trap.
    let bindings = Bindings::new().input("data", &[1]).set("step", 2);
    let timings = counter().bench(&bindings, &RunOptions::default()).unwrap();
    let outputs = counter().run(&bindings, &RunOptions::default()).unwrap();
    assert_eq!(timings.cycles, outputs.cycles);
    assert_eq!(outputs.get("data").unwrap().to_vec::<i32>().unwrap(), [3]);
}
