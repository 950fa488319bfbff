//! Select, bitselect and the helpers, against host loops.

use crate::stream;
use ipujit::array::Shape;
use ipujit::{Array, Bindings, ElementType, Error, Module, RunOptions};

pub fn random_array(
    random: &mut fastrand::Rng,
    element: ElementType,
    shape: Shape,
) -> Array<'static> {
    // A selector is true for any byte but zero.
    let byte = |_| if element == ElementType::Bool && random.bool() { 0 } else { random.u8(..) };
    let bytes: Vec<u8> = (0..shape.elements() * element.size()).map(byte).collect();
    Array::from_bytes(element, shape, bytes).unwrap()
}

#[test]
fn select_picks_whole_elements() {
    let mut random = fastrand::Rng::with_seed(1);
    for element in
        [ElementType::Bool, ElementType::F16, ElementType::F32, ElementType::I32, ElementType::U32]
    {
        let entry = Module::bundled().entry(&format!("Select<{}>", element.cpp_name())).unwrap();
        for shape in
            [Shape::Ragged((0..40).chain([0, 1001]).collect()), [0, 5].into(), 200_001.into()]
        {
            let [a, b, flags] = [element, element, ElementType::Bool]
                .map(|e| random_array(&mut random, e, shape.clone()));
            let output = if shape.rows().len() == 1 {
                stream(entry.symbol())
                    .run(&[("in1", a.view()), ("in2", b.view()), ("in3", flags.view())])
                    .unwrap()
            } else {
                let bindings =
                    Bindings::new().input("in1", &a).input("in2", &b).input("in3", &flags);
                entry.run(&bindings, &RunOptions::default()).unwrap().get("out").unwrap().clone()
            };
            let pick = |at: usize| {
                if flags.bytes()[at / element.size()] != 0 { a.bytes()[at] } else { b.bytes()[at] }
            };
            assert!(
                output.bytes().iter().copied().eq((0..a.bytes().len()).map(pick)),
                "{element} {shape}"
            );
        }
    }
}

#[test]
fn bitselect_picks_bits_of_every_type() {
    let mut random = fastrand::Rng::with_seed(2);
    for &element in ElementType::ALL.iter().filter(|&&element| element != ElementType::Bool) {
        let mut stream = stream(&format!("Bitselect<{}>", element.cpp_name()));
        for length in (0..=17).chain([385, 40_003]) {
            let inputs = ["a", "b", "c"]
                .map(|name| (name, random_array(&mut random, element, length.into())));
            let [a, b, c] = inputs.each_ref().map(|(_, array)| array.bytes());
            let wanted = (0..a.len()).map(|at| c[at] & b[at] | !c[at] & a[at]);
            assert!(
                stream.run(&inputs).unwrap().bytes().iter().copied().eq(wanted),
                "{element} {length}"
            );
        }
    }
}

/// Words of every size, with the ends of the range, and floats' special values.
fn word(random: &mut fastrand::Rng) -> u32 {
    let special = [0u32, 1 << 31, 0x7F80_0000, 0xFF80_0000, 1 << 24][random.usize(..5)]
        .wrapping_add_signed(random.i32(-2..=2));
    [special, random.u32(..), random.u32(..) >> random.u32(..32)][random.usize(..3)]
}

/// `draw` makes valid operands from any words.
fn check<const N: usize>(
    name: &str,
    draw: impl Fn([u32; N]) -> [u32; N],
    wanted: impl Fn([u32; N]) -> u32,
) {
    let mut random = fastrand::Rng::with_seed(3);
    let cases: Vec<[u32; N]> =
        (0..100_000).map(|_| draw([(); N].map(|()| word(&mut random)))).collect();
    let entry = Module::bundled().entry(name).unwrap();
    let column = |(index, field)| {
        let words =
            Array::from(cases.iter().map(|case: &[u32; N]| case[index]).collect::<Vec<_>>());
        (field, words.reinterpret(entry.class().unwrap().field(field).unwrap().element).unwrap())
    };
    let fields = entry.streamed_inputs().into_iter();
    let output = stream(name).run(&fields.enumerate().map(column).collect::<Vec<_>>()).unwrap();
    for (&case, found) in
        cases.iter().zip(output.reinterpret(ElementType::U32).unwrap().iter::<u32>().unwrap())
    {
        assert_eq!(found, wanted(case), "{name} of {case:?}");
    }
}

#[test]
fn the_helpers_equal_their_definitions() {
    let below = |a, b| f32::from_bits(a) < f32::from_bits(b);
    check("Min<unsigned>", |any| any, |[a, b]| a.min(b));
    check("Max<unsigned>", |any| any, |[a, b]| a.max(b));
    check("Min<float>", |any| any, |[a, b]| if below(b, a) { b } else { a });
    check("Max<float>", |any| any, |[a, b]| if below(b, a) { a } else { b });
    check("Doz", |any| any, |[a, b]| a.saturating_sub(b));
    check("NonsignMask", |any| any, |[a]| a & 0x7FFF_FFFF);
    check("DivideRoundUp", |[n, q]| [n, q.max(1)], |[n, q]| n.div_ceil(q));
    let near_multiple =
        |[n, q]: [u32; 2]| [(n - n % q.max(1)).wrapping_add(n % 3).wrapping_sub(1), q.max(1)];
    check("DivideRoundUp", near_multiple, |[n, q]| n.div_ceil(q));
    check("RoundUp", near_multiple, |[n, q]| n.div_ceil(q).wrapping_mul(q));
    check("RoundDownPo2", |[n, q]| [n, 1 << (q % 32)], |[n, q]| n / q * q);
    check("RoundUpPo2", |[n, q]| [n, 1 << (q % 32)], |[n, q]| n.div_ceil(q).wrapping_mul(q));
    let reduced = |[a, b, m]: [u32; 3]| [a % m.max(1), b % m.max(1), m.max(1)];
    check("SubtractModulo", reduced, |[a, b, m]| {
        (i64::from(a) - i64::from(b)).rem_euclid(m.into()) as u32
    });
}

#[test]
fn a_broken_precondition_names_the_first_element() {
    let with = |usual: u32, faults: &[(usize, u32)]| {
        let mut words = vec![usual; 1_000_000];
        faults.iter().for_each(|&(index, word)| words[index] = word);
        Array::from(words)
    };
    let zeros = [(700_001, 0), (730_000, 0), (999_999, 0)];
    let cases = [
        (
            "DivideRoundUp",
            vec![("n", with(9, &[])), ("q", with(2, &zeros))],
            "element 700001 of `q` is 0",
        ),
        (
            "RoundUp",
            vec![("n", with(9, &[])), ("q", with(2, &zeros))],
            "expected a divisor that is not zero",
        ),
        (
            "RoundUpPo2",
            vec![("n", with(9, &[])), ("q", with(2, &zeros))],
            "is 0; expected a power of two",
        ),
        (
            "RoundDownPo2",
            vec![("n", with(9, &[])), ("q", with(2, &[(0, 6)]))],
            "element 0 of `q` is 6",
        ),
        (
            "SubtractModulo",
            vec![("a", with(1, &[(9, 5)])), ("b", with(1, &[(8, 7)])), ("m", with(5, &[]))],
            "element 8 of `b` is 7; expected less than the modulus, 5",
        ),
    ];
    for (name, inputs, expected) in cases {
        let message = stream(name).run(&inputs).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    let bindings = Bindings::new().input("n", &[1u32, 2]).input("q", &[1u32, 0]);
    let on_one_tile =
        Module::bundled().entry("RoundUp").unwrap().run(&bindings, &RunOptions::default());
    assert!(matches!(on_one_tile, Err(Error::Element { index: 1, .. })));
}
