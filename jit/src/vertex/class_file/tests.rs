use super::ClassFile;
use crate::machine::VertexKind;
use crate::vertex::VertexClass;
use crate::{Assembler, Result};

/// Reads text as it stands, with no preprocessor to refuse it first.
fn from_text(name: &str, text: &str) -> Result<ClassFile> {
    let lines = text.lines().zip(1..).map(|(text, line)| (text, name, line));
    let file = ipujit_vertex::Declarations::from_lines(name, lines);
    Ok(ClassFile(vec![file.map_err(crate::Error::of_vertex)?]))
}

fn class(source: &str, name: &str) -> Result<VertexClass> {
    ClassFile::parse("v.cpp", source, &Assembler::new())?.class_for(&format!("__runCodelet_{name}"))
}

/// Each field as `offset declaration`.
fn layout(source: &str, name: &str) -> Vec<String> {
    let class = class(source, name).unwrap();
    class.fields().iter().map(|field| format!("{} {field}", field.offset)).collect()
}

#[test]
fn fields_are_laid_out_as_a_c_struct() {
    let source = "
        class V : public Vertex {
          static const bool needsAlignWorkers = false;
        public:
          V() : flag(true), count{1} {}
          bool flag;
          Input<Vector<half, VectorLayout::SCALED_PTR128>> scaled;
          unsigned char tiny;
          Output<Vector<float>> span;
          const short count, pair[2];
          InOut<Vector<uint16_t, SHORT_SPAN, 8, true>> brief;
          Input<Vector<int, COMPACT_PTR, 16>> compact;
          Input<Vector<int, COMPACT_PTR, 8>> roomy;
          Output<float> total;
          Vector<Input<Vector<bool, ONE_PTR>>, ONE_PTR> rows;
          Vector<Input<float>> each;
          poplar::Input<poplar::VectorList<half, COMPACT_DELTAN, 8>> list;
          const Vector<unsigned> own;
          long long wide = 3;
          std::array<char, 3> text;
          alignas(8) float last;
          bool operator<(const V &) const;
          template <int N> void helper() { if (N < 2) { puts(\"};\"); } }
          void raw() { asm(R\"x( {
            ) \" )x\"); }
          __attribute__((noinline)) bool compute() { return '}' != 0; }
        };";
    assert_eq!(
        layout(source, "V"),
        [
            "0 bool flag",
            "2 Input<Vector<half, SCALED_PTR128, 16>> scaled",
            "4 unsigned char tiny",
            "8 Output<Vector<float, SPAN>> span",
            "16 short count",
            "18 short pair[2]",
            "24 InOut<Vector<unsigned short, SHORT_SPAN, 8, true>> brief",
            "28 Input<Vector<int, ONE_PTR, 16>> compact",
            "32 Input<Vector<int, ONE_PTR, 8>> roomy",
            "36 Output<float> total",
            "40 Vector<Input<Vector<bool, ONE_PTR>>, ONE_PTR> rows",
            "44 Vector<Input<float>, SPAN> each",
            "52 Input<VectorList<half, DELTANELEMENTS, 8>> list",
            "60 Vector<unsigned int, SPAN> own",
            "72 long long wide",
            "80 signed char text[3]",
            "88 float last",
        ]
    );
}

#[test]
fn the_symbol_fills_templates_and_picks_a_specialisation() {
    let source = "
        namespace lib { namespace inner {
        enum class Op : unsigned char { ADD, IS_ODD };
        template <Op op, class T> struct Result { using type = T; };
        template <class T> struct Result<Op::IS_ODD, T> { typedef bool type; };
        template <Op op, typename T, unsigned align = 4> class Map : public MultiVertex {
          Output<Vector<typename Result<op, T>::type, ONE_PTR, align>> out;
          Op which;
        };
        template <Op op, typename T> class Map<op, T, 64> : public Vertex { T partial; };
        template <> class Map<Op::ADD, half, 64> : public SupervisorVertex { int full; };
        template class Map<Op::ADD, float>;
        } }";
    let map = |arguments| layout(source, &format!("lib__inner__Map___lib__inner__Op__{arguments}"));
    assert_eq!(
        map("ADD_unsigned_short_8"),
        ["0 Output<Vector<unsigned short, ONE_PTR, 8>> out", "4 unsigned char which"]
    );
    assert_eq!(map("IS___ODD_int")[0], "0 Output<Vector<bool, ONE_PTR, 4>> out");
    assert_eq!(map("ADD_float_64"), ["0 float partial"]);
    assert_eq!(map("ADD_half_64"), ["0 int full"]);
}

#[test]
fn aliases_constants_and_functions_are_evaluated() {
    let source = "
        static constexpr auto PTR = poplar::VectorLayout::ONE_PTR;
        enum { FOUR = 1 << 2 };
        template <class T> using Count = std::conditional_t<std::is_same<T, half>{}, short, int>;
        template <class T> constexpr bool wide = sizeof(T) > 2;
        template <class T> struct IsHalf : std::false_type {};
        template <> struct IsHalf<float2> : std::false_type {};
        template <> struct IsHalf<half> : std::true_type {};
        template <class T> constexpr std::tuple<bool, unsigned> plan(unsigned base) {
          unsigned align = 0;
          base = align = base;
          if constexpr (wide<T>) { align = align * 4; } else if (IsHalf<T>()) align = 2 * base;
          else return unknowable();
          return {align >= 16, align};
        }
        template <class T> class V : public SupervisorVertexIf<wide<T> && ASM_CODELETS_ENABLED> {
          using Count = Count<T>;
          constexpr static auto chosen = plan<T>(FOUR);
          IS_EXTERNAL_CODELET(true);
          typename std::conditional<!IsHalf<T>::value, Input<Vector<T, PTR, std::get<1>(chosen),
              std::get<0>(chosen)>>, InOut<Vector<T, PTR, true ? std::get<1>(chosen) : nothing>>>::type a;
          Count n;
        };";
    assert_eq!(
        layout(source, "V___float"),
        ["0 Input<Vector<float, ONE_PTR, 16, true>> a", "4 int n"]
    );
    assert_eq!(layout(source, "V___half"), ["0 InOut<Vector<half, ONE_PTR, 8>> a", "4 short n"]);
    assert_eq!(class(source, "V___float").unwrap().kind(), VertexKind::Supervisor);
    assert_eq!(class(source, "V___half").unwrap().kind(), VertexKind::Vertex);
}

#[test]
fn bases_macros_conditions_and_constraints_count() {
    let source = "\u{feff}#include <cmath>\r
        #ifdef VECTOR_AVAIL_SHORT_SPAN // naïve\r
        #define LAYOUT SHORT_SPAN\r
        #else\r
        #define LAYOUT SPAN\r
        #endif\r
        struct Base : MultiVertex { using E = half; Input<Vector<E, LAYOUT>> a; };\r
        #define DEFINE(ATTRIBUTE, NAME) \\\r
          class ATTRIBUTE Op##NAME final : public Base { Output<E> b; int c; };\r
        FROM_A_MISSING_HEADER(x)\r
        DEFINE([[poplar::constraint(\"elem(*a) != elem(*b)\")]],\r
               One)\r";
    assert_eq!(
        layout(source, "outer__OpOne"),
        ["0 Input<Vector<half, SHORT_SPAN>> a", "4 Output<half> b", "8 int c"]
    );
    let class = class(source, "OpOne").unwrap();
    assert_eq!(class.kind(), VertexKind::MultiVertex);
    assert_eq!(class.fields().iter().map(|f| f.own_banks).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn a_vector_of_quarters_is_bytes_and_then_a_pointer_to_their_metadata() {
    let source = "
        #include <poplar/StackSizeDefs.hpp>
        template <class T> struct V : Vertex { Output<Vector<T, ONE_PTR, 8>> out; T fill; };";
    assert_eq!(
        layout(source, "V___quarter"),
        [
            "0 Output<Vector<unsigned char, ONE_PTR, 8>> out",
            "4 Input<unsigned char> out.metadata",
            "8 unsigned char fill"
        ]
    );
}

#[test]
fn an_error_of_the_preprocessor_names_its_line() {
    let message = class("// A comment.\n#error no", "V").unwrap_err().to_string();
    assert!(message.contains("#error no") && message.contains("v.cpp:2"), "{message}");
}

#[test]
fn includes_are_followed_where_they_are_found() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("include")).unwrap();
    write(
        "v.cpp",
        "#include \"near.hpp\"\nstruct V : Vertex { Near a; Far b; };\nstruct W : Vertex { Bad c; };",
    );
    write(
        "near.hpp",
        "#pragma once\n#include <far.hpp>\nusing Near = TYPE;\n\nusing Bad = Absent;",
    );
    write("include/far.hpp", "#include \"../near.hpp\"\n#include <absent>\nusing Far = float;");
    let options =
        Assembler::new().include_dir(folder.path().join("include")).define("TYPE", "short");
    let file = ClassFile::read(folder.path().join("v.cpp"), &options).unwrap();
    let fields: Vec<_> =
        file.class_for("V").unwrap().fields().iter().map(|f| f.to_string()).collect();
    assert_eq!(fields, ["short a", "float b"]);
    let message = file.class_for("W").unwrap_err().to_string();
    assert!(message.contains("near.hpp:5: `Absent` is not declared"), "{message}");
}

#[test]
fn what_cannot_be_worked_out_is_an_error_at_its_line() {
    for (member, expected) in [
        ("Input<Vector<Mystery>> a;", "`Mystery` is not declared"),
        ("Input<Vector<quarter>> a;", "only in a ONE_PTR vector"),
        ("Vector<Input<Vector<quarter, ONE_PTR>>> a;", "only in a ONE_PTR vector"),
        (
            "Input<Vector<int, ONE_PTR, 6>> a;",
            "expected a power of two as the alignment, found `6`",
        ),
        ("Input<VectorList<int, DELTAN>> a;", "expected DELTANELEMENTS"),
        (
            "Input<Vector<int, VectorLayout::ODD>> a;",
            "expected a VectorLayout, found `VectorLayout::ODD`",
        ),
        ("DECLARE_FIELDS(float)", "`DECLARE_FIELDS` is not declared"),
        ("unsigned a : 3;", "expected `;` after `a`, found `:`"),
        ("float *a;", "cannot make sense of `*`"),
        ("float a __attribute__((aligned(8)));", "found `aligned`"),
        ("float a float b;", "expected `;` after `a`"),
        ("float a\nbool compute() {}", "expected `;`"),
        ("virtual bool compute() {}", "virtual"),
        ("union { int a; float b; };", "`union`"),
        ("struct { int a; } b;", "`struct`"),
        ("int a[1 / 0];", "1 / 0 has no value"),
        ("int a[1000][1000];", "the length of an array that fits a tile"),
        ("using A = B; using B = A; A a;", "nest over 100 deep"),
        ("static constexpr int f(int n) { return f(n) + f(n); } int a[f(1)];", "over 200000 steps"),
        ("static constexpr int f() { for (;;) {} } int a[f()];", "a function that uses `for`"),
        ("static constexpr int f() { int a = 1, b = 2; return a; } int a[f()];", "this statement"),
        ("int a);", "this `)` closes no `(`"),
    ] {
        let source = format!("// A comment.\nclass V : public Vertex {{\n{member}\n}};");
        let message = class(&source, "V").unwrap_err().to_string();
        assert!(
            message.starts_with("v.cpp:3: ") && message.contains(expected),
            "{member}: {message}"
        );
    }
}

#[test]
fn the_class_must_be_the_one_that_the_symbol_names() {
    let error = |source, name| class(source, name).unwrap_err().to_string();
    assert_eq!(error("struct A : Vertex {};", "B"), "v.cpp has no class for B; it declares A");
    assert_eq!(error("", "B"), "v.cpp has no class for B; it declares no vertex class");
    assert_eq!(
        error("struct A {};", "A"),
        "v.cpp:1: A does not derive from Vertex, MultiVertex or SupervisorVertex"
    );
    assert_eq!(
        error("template <class T> struct A : Vertex {};", "A___int_int"),
        "v.cpp:1: `A` takes 1 arguments, not 2"
    );

    let file = ClassFile::parse("v.cpp", "struct A : Vertex {};", &Assembler::new()).unwrap();
    assert_eq!(file.class_for("plain_label").unwrap().name(), "A");
}

#[test]
fn damaged_source_never_panics() {
    let source = "namespace n { enum class E : int { A } ; template < class T , E e = E :: A > struct S { \
        using type = T ; } ; template < > struct S < int > : S < half > { } ; constexpr int f ( int x ) { \
        if ( x < 2 ) return 8 ; else { x = 4 ; } return x ; } typedef short H ; template < class T > class \
        [ [ a ] ] V : public Vertex { public : Input < Vector < typename S < T > :: type , SPAN , f ( 1 ) > > \
        a ; alignas ( 4 ) H b [ 2 ] , c = 1 ; void g ( ) { } } ; }";
    let words: Vec<&str> = source.split(' ').collect();
    assert_eq!(class(source, "n__V___int").unwrap().size(), 14);
    let mut random = fastrand::Rng::with_seed(7);
    let refused = (0..2000).filter(|_| {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..4) {
            let other = if random.bool() { words[random.usize(..words.len())] } else { "" };
            damaged[random.usize(..words.len())] = other;
        }
        let file = from_text("v.cpp", &damaged.join(" "));
        file.and_then(|file| file.class_for("n__V___int")).is_err()
    });
    assert!((500..2000).contains(&refused.count()));
}

#[test]
fn a_folder_gives_the_classes_of_all_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let class = |symbol| ClassFile::read(folder.path(), &Assembler::new())?.class_for(symbol);
    assert!(class("f").unwrap_err().to_string().ends_with("holds no .cpp, .cc or .cxx file"));

    std::fs::create_dir(folder.path().join("inner")).unwrap();
    save("shared.hpp", "struct A : Vertex { T x; };");
    save("a.cpp", "using T = int;\n#include \"shared.hpp\"\nstruct B;");
    assert_eq!(class("f").unwrap().name(), "A");
    save("inner/b.CC", "using T = int;\n#include \"../shared.hpp\"\nstruct B : A { short y; };");
    save(".hidden.cpp", "{");
    assert_eq!(class("__runCodelet_A").unwrap().size(), 4);
    assert_eq!(class("__runCodelet_B").unwrap().size(), 6);
    let error = class("f").unwrap_err().to_string();
    assert_eq!(error, "none of 2 files has a class for f; they declare A, B");

    save("z.cpp", "\nstruct A : Vertex { float x; };");
    let error = class("__runCodelet_A").unwrap_err().to_string();
    assert!(error.contains("z.cpp:2: A has other fields") && error.ends_with("a.cpp"), "{error}");
}
