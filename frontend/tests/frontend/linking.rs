//! Programs of several sources.

use crate::{address, code, refused, sources};
use ipujit_frontend::{Assembler, Linked};
use ipujit_isa::Role;

trials![
    globals_are_shared_and_locals_are_not,
    code_stacks_and_data_have_their_own_banks,
    a_table_that_is_padded_with_nops_is_data,
    two_strong_definitions_are_refused,
    a_strong_definition_beats_a_weak_one,
    the_first_copy_of_a_comdat_group_is_kept,
    the_largest_common_symbol_is_used,
    a_symbol_has_the_role_of_its_first_instruction,
    only_the_runtime_that_is_needed_is_linked,
    the_users_definition_beats_the_runtimes,
];

fn globals_are_shared_and_locals_are_not() {
    let first = ".globl a\na: bri b\nlocal: bri local\nadd $m0, $m0, SIZE";
    let second = ".globl b, SIZE\nSIZE = 12\nb: bri a\nlocal: bri local";
    let Linked { program, .. } = sources(&[first, second]).assemble().unwrap();
    let expected = ["bri 0x4c010", "bri 0x4c004", "add $m0, $m0, 12", "bri 0x4c000", "bri 0x4c014"];
    assert_eq!(code(&program), expected);

    let Linked { program, debug } = sources(&["a: bri b", "b: nop"]).assemble().unwrap();
    let error = debug.reach(&program, address(&program, "a")).unwrap_err();
    assert!(error.to_string().contains("but not with `.globl`"), "{error}");
}

fn code_stacks_and_data_have_their_own_banks() {
    let source = ".data\nfirst: .long 1\n.text\nalias:\n.section .text.a\nmain: nop\n.space 0x3FB8
        .section .text.table\ntable: .long 2";
    let places = |assembler: Assembler| {
        let program = assembler.assemble().unwrap().program;
        let labels = ["alias", "main", "first", "table"].map(|name| address(&program, name));
        (labels, program.segments().stacks())
    };
    let roomy = ([0x4C000, 0x4C000, 0x54000, 0x54004], 0x50800..0x54000);
    assert_eq!(places(sources(&[source])), roomy);
    // A supervisor fetches ahead, so code that ends near the next bank takes that too.
    assert_eq!(places(sources(&[source, "nop"])).1, 0x54800..0x58000);
    let packed = ([0x4C000, 0x4C000, 0x537C0, 0x537C4], 0x4FFC0..0x537C0);
    assert_eq!(places(sources(&[source]).bank_conflicts(false)), packed);
}

fn a_table_that_is_padded_with_nops_is_data() {
    let source = "main: bri main\n.section .text.tables\ntable: .short 1\n.align 8\n.long 5, 6";
    let Linked { program, .. } = sources(&[source]).assemble().unwrap();
    assert!(address(&program, "table") >= program.segments().stacks().end);
}

fn two_strong_definitions_are_refused() {
    let error = refused(sources(&[".globl f\nf: nop", "nop\nf: nop\n.globl f"]), "a.S:2");
    assert_eq!(error.message(), "two sources define `f`");
    assert_eq!((error.file(), error.line()), (Some("b.S"), Some(2)));
}

fn a_strong_definition_beats_a_weak_one() {
    let (weak, strong) =
        (".weak f, absent\nf: setzi $m0, f\nsetzi $m1, absent", ".globl f\nf: nop");
    let program = sources(&[weak, strong]).assemble().unwrap().program;
    assert_eq!(code(&program), ["setzi $m0, 0x4c00c", "setzi $m1, 0", "nop"]);
    let program = sources(&[strong, weak, weak]).assemble().unwrap().program;
    assert_eq!(code(&program)[1], "setzi $m0, 0x4c000");
    assert_eq!(program.symbols().len(), 1);
}

fn the_first_copy_of_a_comdat_group_is_kept() {
    let unit = |number| {
        format!(
            "bri f
            .section .text.f,\"axG\",@progbits,f,comdat
            .globl f
            f: .Lbegin: setzi $m0, {number}
            .section .stack_sizes,\"Go\",@progbits,f,comdat,.text.f
            .long .Lbegin"
        )
    };
    let program = sources(&[&unit(1), &unit(2)]).assemble().unwrap().program;
    assert_eq!(code(&program), ["bri 0x4c008", "setzi $m0, 1", "bri 0x4c008"]);
}

fn the_largest_common_symbol_is_used() {
    let units = [".comm c, 4, 4", ".comm c, 64, 4\n.local own\n.comm own, 4, 4", ".comm c, 8, 4"];
    let program = sources(&units).assemble().unwrap().program;
    assert_eq!((address(&program, "c"), address(&program, "own")), (0x54004, 0x54044));
    assert!(!program.symbol("own").unwrap().global);
}

fn a_symbol_has_the_role_of_its_first_instruction() {
    let source = ".globl alias\nalias = boss\nboss: .supervisor\nbr $lr\nhand: .worker\nexitz $m0";
    let program = sources(&[source]).assemble().unwrap().program;
    let roles = ["boss", "alias", "hand"].map(|name| program.symbol(name).unwrap().role);
    assert_eq!(roles, [Role::Supervisor, Role::Supervisor, Role::Worker]);
    assert_eq!(address(&program, "alias"), address(&program, "boss"));
}

fn only_the_runtime_that_is_needed_is_linked() {
    assert_eq!(
        sources(&[".extern memset\n.globl sinf\nnop"]).assemble().unwrap().program.symbols(),
        []
    );
    // The user's macros and headers must not reach the runtime's source.
    let user =
        sources(&["call $lr, memset"]).define("merge", "?").header("ipujit/runtime.h.S", "?");
    let Linked { program, debug } = user.assemble().unwrap();
    assert!(program.symbol("memset").is_some() && program.symbol("sinf").is_none());
    assert_eq!(debug.undefined().count(), 0);
}

fn the_users_definition_beats_the_runtimes() {
    for binding in [".globl", ".weak"] {
        let own = format!("{binding} memset\nmemset: br $lr");
        let program = sources(&["bri memset\nbri memcmp", &own]).assemble().unwrap().program;
        assert_eq!(code(&program)[0], "bri 0x4c00c");
        assert!(address(&program, "memcmp") > 0x4C00C);
    }
}
