//! The bundled codelets, and casts of arrays of any size.

mod casts;
mod codes;
mod elementwise;
mod engines;
mod halves;
mod reference;
mod stochastic;
mod streams;

use ipujit::{Array, Bindings, CastOptions, Caster, ElementType, Module, RunOptions, Stream};

/// A bundled element-wise codelet that takes only arrays.
fn stream(name: &str) -> Stream {
    Stream::new(&Module::bundled().entry(name).unwrap(), Bindings::new(), RunOptions::default())
        .unwrap()
}

/// The values of an array of halves or floats.
fn floats(array: &Array) -> Vec<f32> {
    array.to_vec().unwrap_or_else(|_| array.iter::<half::f16>().unwrap().map(f32::from).collect())
}

/// The values of an array of floats of any width. `u16`s are the bits of bfloat16.
fn doubles(array: &Array) -> Vec<f64> {
    match array.element() {
        ElementType::F64 => array.to_vec().unwrap(),
        ElementType::U16 => {
            array.iter().unwrap().map(|bits| half::bf16::from_bits(bits).to_f64()).collect()
        }
        _ => floats(array).into_iter().map(f64::from).collect(),
    }
}

/// Up to this many of a format's hardest inputs, as halves, bfloat16, floats and doubles.
fn hard_inputs(
    random: &mut fastrand::Rng,
    format: ipujit::Format,
    count: usize,
) -> [Array<'static>; 4] {
    let floats = random.choose_multiple(reference::hard_floats(format), count);
    let doubles = random.choose_multiple(reference::hard_doubles(format), count);
    let halves: Vec<_> = floats.iter().map(|&x| half::f16::from_f32(x)).collect();
    let bfloats: Vec<_> = floats.iter().map(|x| (x.to_bits() >> 16) as u16).collect();
    [halves.into(), bfloats.into(), floats.into(), doubles.into()]
}

/// A cast that has been run twice, with one result: on a tile, and then on the arrays themselves.
fn cast_twice(input: &Array, options: &CastOptions) -> Array<'static> {
    let mut caster = Caster::new(options).unwrap();
    let [first, second] = [(); 2].map(|()| caster.cast(input).unwrap().array);
    assert!(first == second, "{}: {options:?}", input.element());
    first
}
