//! The generator, and what is made of its bits (pages 73 to 82).

use super::format::Format;
use super::unit::Unit;

/// Takes two steps of xoroshiro128aox, and gives the output from before each.
pub fn draw(generator: &mut [u64; 2]) -> [u64; 2] {
    [(); 2].map(|()| {
        let [first, second] = *generator;
        let (differ, share) = (first ^ second, first & second);
        *generator = [first.rotate_left(55) ^ differ ^ differ << 14, differ.rotate_left(36)];
        differ ^ (share.rotate_left(1) | share.rotate_left(2))
    })
}

/// The noise for one lane of a result: the same lane of the first output, below a byte of the second.
pub fn noise(draw: [u64; 2], format: Format, lane: usize) -> u32 {
    let lower = (draw[0] >> (lane * format.width())) as u32 & format.lane_mask();
    let upper = u32::from(draw[1].to_le_bytes()[lane]);
    upper << format.width() | lower
}

/// What `rmask` compares with its probability: the low 16 bits of a lane of the first output.
pub fn ticket(draw: [u64; 2], format: Format, lane: usize) -> u32 {
    (draw[0] >> (lane * format.width())) as u32 & 0xFFFF
}

/// `urand32` has room only for the first word.
pub fn uniform(unit: &mut Unit) {
    let [bits, _] = draw(&mut unit.state.generator);
    unit.result = vec![bits as u32, (bits >> 32) as u32];
}

/// Twelve five-bit fields, less their mean, in 32nds. The single-precision pseudo-code (page 248)
/// has lost the brackets that the half one has, and that the range on page 76 needs.
pub fn gaussian(unit: &mut Unit) {
    let values = draw(&mut unit.state.generator).map(|bits| {
        let total: u64 = (0..12).map(|field| bits >> (5 * field) & 31).sum();
        (total as f64 - 12.0 * 15.5) / 32.0
    });
    unit.write(unit.name.format, &values);
}

/// Keeps a lane with a probability of 17 bits, in 65,536ths. It draws even when that is 0 or 1.
pub fn mask(unit: &mut Unit) {
    let (format, probability) = (unit.name.format, unit.word(2) & 0x1_FFFF);
    let draw = draw(&mut unit.state.generator);
    let keep = |(lane, code)| if ticket(draw, format, lane) < probability { code } else { 0 };
    unit.write_codes(format.width(), unit.codes(1).into_iter().enumerate().map(keep));
}
