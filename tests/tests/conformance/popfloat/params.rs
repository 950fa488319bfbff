//! The vertices that describe a format to the casts.

use crate::harness::Library::Popfloat;
use crate::harness::{Case, Family};
use ipujit::array::f16;
use ipujit_poplibs::gfloat::format::{E4M3, E5M2, Format, two_to};

/// The block of 1-4-3 with bias 7, denormals and infinities, word by word.
#[rustfmt::skip]
const EXAMPLE: [u32; 29] = [
    0x7C00_7C00, 0x7C00_7C00, 0x8000_8000, 0x8000_8000, 0x7C9C_7C9C, 0x7C9C_7C9C, 0xFF80_FF80,
    0xFF80_FF80, 0x0080_0080, 0x0080_0080, 0xC370_0000, 0x4370_0000, 0x3B80_0000, 0x1C00_1C00,
    0x4380_0000, 0x5C00_5C00, 0x3F80_3F80, 0x3F80_3F80, 0x7800_7800, 0x7800_7800, 0x5B80_DB80,
    0x3B80_BB80, 0x0080_0080, 0x0000_0800, 0x0000_3800, 0x1400_6400, 7, 1, 0x8080_8080,
];

pub fn families() -> Vec<Family> {
    vec![
        Family::new(Popfloat, "format_word", &["PackedGfloatParams"], |case| {
            for format in case.each(formats(2..=8, 23)) {
                let vertex =
                    case.vertex().set("manBits", format.mantissa).set("expBits", format.exponent);
                let vertex =
                    vertex.set("expBias", format.bias).set("enDenorm", u32::from(format.denormals));
                let run = vertex.set("enInf", u32::from(format.infinities)).run();
                run.expect_bits("gfStruct", &[format.word()]);
            }
        }),
        Family::new(Popfloat, "gfloat16_param", &["CastToGfloat16Param"], |case| {
            expect_block(case, E4M3, &EXAMPLE);
            for format in case.each(formats(2..=5, 9).chain([E5M2])) {
                expect_block(case, format, &half_block(format));
            }
        }),
        Family::new(Popfloat, "gfloat32_param", &["CastToGfloat32Param"], |case| {
            for format in case.each(formats(2..=7, 22)) {
                expect_block(case, format, &float_block(format));
            }
        }),
    ]
}

fn formats(
    exponents: std::ops::RangeInclusive<i32>,
    most_bits: i32,
) -> impl Iterator<Item = Format> {
    let sizes = exponents
        .flat_map(move |exponent| [1, 2, 5, most_bits].map(|bits| Format::ieee(exponent, bits)));
    sizes.flat_map(|format| {
        [(true, true, 0), (true, false, 1), (false, true, 3), (false, false, 2)].map(
            |(denormals, infinities, extra)| Format {
                denormals,
                infinities,
                bias: (format.bias + extra).min(127),
                ..format
            },
        )
    })
}

fn expect_block(case: &Case, format: Format, block: &[u32]) {
    case.vertex()
        .array("gfStruct", &[format.word()])
        .shape("param", 29)
        .run()
        .expect_bits("param", block);
}

fn float(number: f64) -> u32 {
    (number as f32).to_bits()
}

fn halves(low: f64, high: f64) -> u32 {
    bytemuck::cast([low, high].map(|number| f16::from_f64(number.clamp(-65504.0, 65504.0))))
}

fn half_block(format: Format) -> Vec<u32> {
    let Format { exponent, mantissa, .. } = format;
    let (scale, largest) = (two_to(format.shift_into_half()), format.largest());
    let twice = |number| halves(number, number);
    let lanes = |bits: u32| [(bits & 0xFFFF) * 0x1_0001; 2];
    [
        &lanes(0x7C00)[..],
        &lanes(0x8000),
        &lanes(0x7C9C),
        &lanes(!0 << (10 - mantissa)),
        &[twice(format.least_step() * scale); 2],
        &[float(-largest), float(largest)],
        &[float(scale), twice(scale), float(1.0 / scale), twice(1.0 / scale)],
        &lanes(0x7F << (exponent + 3)),
        &lanes(0x7800),
        &[
            halves(-largest, largest),
            halves(-largest * scale, largest * scale),
            twice(format.least() * scale),
        ],
        &[halves(two_to(-mantissa - 10), 0.0), halves(0.5, 0.0), halves(1024.0, 1.0 / 1024.0)],
        &[exponent as u32 + 3, 5 - exponent as u32, 0x8080_8080],
    ]
    .concat()
}

fn float_block(format: Format) -> Vec<u32> {
    let (exponent, denormals) = (format.exponent as u32, u32::from(format.denormals));
    let masks =
        [!0 << (23 - format.mantissa), 0x7F80_0000, 1 << 31, 0x7FD9_C07E, 0xFF80_0000, 1 << 23];
    [
        masks.map(|mask| [mask; 2]).as_flattened(),
        &[float(-format.largest()), float(format.largest())],
        &[float(format.least() / 2.0); 2],
        &[0x7FFF << (exponent + 8); 2],
        &[float(format.least_normal()); 2],
        &[((1 << exponent) - 1) << (31 - exponent); 2],
        &[float(format.least()), denormals, float(two_to(format.bias + 1)), exponent + 8],
        &[float(two_to(denormals as i32 - format.bias)), exponent + 8, 8 - exponent],
    ]
    .concat()
}
