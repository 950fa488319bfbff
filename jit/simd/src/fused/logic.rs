//! Merging bitwise operations, for a host on which any function of three vectors' bits is one instruction.

use super::node::{Binary, Body, Node, Ternary, Vector};
use smallvec::SmallVec;

/// The truth tables of the three operands themselves.
const OPERANDS: [u8; 3] = [0xF0, 0xCC, 0xAA];

type Inputs = SmallVec<[Vector; 4]>;

impl Body {
    /// Has each bitwise node take in those that only it uses.
    pub fn merge_logic(&mut self) {
        let uses = self.uses();
        // From the last, so that a node's operands are still as they were.
        for root in (0..self.nodes.len()).rev() {
            let Some(own) = self.opened(&[root], root) else { continue };
            let wider = |inputs: &Inputs| {
                let mut private = inputs.iter().filter(|&&input| uses[input] == 1);
                private.find_map(|&input| self.opened(inputs, input))
            };
            if let Some(mut inputs) = std::iter::successors(wider(&own), wider).last() {
                // The first is overwritten, so it should be one that nothing else needs.
                inputs.sort_by_key(|&input| (self.is_fixed[input], uses[input]));
                let three = std::array::from_fn(|index| inputs[index % inputs.len()]);
                self.nodes[root] = Node::Ternary(Ternary::Logic(self.table(root, three)), three);
            }
        }
    }

    /// The inputs with a bitwise one replaced by its operands, if that leaves no more than three.
    fn opened(&self, inputs: &[Vector], input: Vector) -> Option<Inputs> {
        let Node::Binary(op, a, b) = self.nodes[input] else { return None };
        let mut all: Inputs = inputs.iter().copied().filter(|&it| it != input).collect();
        all.extend([a, b]);
        all.sort_unstable();
        all.dedup();
        (on_bits(op).is_some() && !self.is_fixed[input] && all.len() <= 3).then_some(all)
    }

    /// The truth table of a node that is a function of these three.
    fn table(&self, node: Vector, three: [Vector; 3]) -> u8 {
        if let Some(index) = three.iter().position(|&input| input == node) {
            return OPERANDS[index];
        }
        let Node::Binary(op, a, b) = self.nodes[node] else { unreachable!("it has been opened") };
        on_bits(op).expect("it has been opened")(self.table(a, three), self.table(b, three))
    }
}

fn on_bits(op: Binary) -> Option<fn(u8, u8) -> u8> {
    match op {
        Binary::And => Some(|a, b| a & b),
        Binary::NotAnd => Some(|a, b| !a & b),
        Binary::Or => Some(|a, b| a | b),
        Binary::Xor => Some(|a, b| a ^ b),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fused::node::{Array, Span};

    /// A word for each of five loads, whose bits have every combination.
    const LOADED: [u32; 5] = [0xAAAA_AAAA, 0xCCCC_CCCC, 0xF0F0_F0F0, 0xFF00_FF00, 0xFFFF_0000];

    fn stored(body: &Body) -> Vec<u32> {
        let (mut words, mut stored) = (LOADED.to_vec(), Vec::new());
        for node in &body.nodes[LOADED.len()..] {
            words.push(match *node {
                Node::Binary(Binary::And, a, b) => words[a] & words[b],
                Node::Binary(Binary::NotAnd, a, b) => !words[a] & words[b],
                Node::Binary(Binary::Or, a, b) => words[a] | words[b],
                Node::Binary(Binary::Xor, a, b) => words[a] ^ words[b],
                Node::Binary(Binary::Add, a, b) => words[a].wrapping_add(words[b]),
                Node::Ternary(Ternary::Logic(table), three) => (0..32)
                    .map(|bit| {
                        let row = three.iter().fold(0, |row, &it| 2 * row + (words[it] >> bit & 1));
                        u32::from(table >> row & 1) << bit
                    })
                    .sum(),
                Node::Store(_, value) => *stored.push_mut(words[value]),
                _ => unreachable!("the test makes no others"),
            });
        }
        stored
    }

    #[test]
    fn merged_logic_stores_the_same_with_less_work() {
        use Binary::*;
        let (mut random, mut saved) = (fastrand::Rng::with_seed(1), 0);
        let span = Span { array: Array::Stream(0), step: 4, offset: 0 };
        for _ in 0..1000 {
            let mut nodes = vec![Node::Load(span); LOADED.len()];
            for index in LOADED.len()..16 {
                let op = [And, NotAnd, Or, Xor, Add][random.usize(..5)];
                nodes.push(Node::Binary(op, random.usize(..index), random.usize(index - 3..index)));
            }
            nodes.extend([14, 15].map(|value| Node::Store(span, value)));
            let is_fixed = vec![false; nodes.len()];
            let mut body = Body { nodes, is_fixed, iterations: 16, zeroes_denormals: false };
            let (expected, (work, _)) = (stored(&body), body.work_and_chain());
            body.merge_logic();
            assert_eq!(stored(&body), expected);
            saved += work - body.work_and_chain().0;
        }
        assert!(saved > 1000, "only {saved} nodes were merged");
    }
}
