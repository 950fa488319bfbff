//! Merging bitwise nodes. AVX-512 has one instruction for any function of three vectors' bits.

use super::node::{Binary, Body, Node, Ternary, Vector};
use smallvec::SmallVec;

/// The truth table of each of that instruction's three arguments.
const ARGUMENTS: [u8; 3] = [0xF0, 0xCC, 0xAA];

/// A bitwise node's truth table, given those of its operands.
fn truth(node: Node, of: impl Fn(Vector) -> u8) -> Option<u8> {
    Some(match node {
        Node::Binary(Binary::And, a, b) => of(a) & of(b),
        Node::Binary(Binary::NotAnd, a, b) => !of(a) & of(b),
        Node::Binary(Binary::Or, a, b) => of(a) | of(b),
        Node::Binary(Binary::Xor, a, b) => of(a) ^ of(b),
        Node::Ternary(Ternary::Logic(table), args) => {
            let row = |bit: u8| args.iter().fold(0, |row, &arg| row << 1 | of(arg) >> bit & 1);
            (0..8).map(|bit| (table >> row(bit) & 1) << bit).sum()
        }
        _ => return None,
    })
}

/// Takes into each bitwise node an operand that is bitwise too, and that nothing else uses.
pub fn merge(body: &mut Body) {
    let uses = body.uses();
    for index in 0..body.nodes.len() {
        let (outer, Body { nodes, is_fixed, .. }) = (body.nodes[index], &*body);
        let merged = |inner: Vector| {
            let is_bitwise = |node| truth(node, |_| 0).is_some();
            if uses[inner] != 1
                || is_fixed[inner]
                || !is_bitwise(outer)
                || !is_bitwise(nodes[inner])
            {
                return None;
            }
            let others = outer.operands().into_iter().filter(|&operand| operand != inner);
            let mut leaves: SmallVec<[_; 6]> = others.chain(nodes[inner].operands()).collect();
            // The first is overwritten, which needs no copy if this is its only use.
            leaves.sort_by_key(|&leaf| (is_fixed[leaf], uses[leaf], leaf));
            leaves.dedup();
            let leaves = <[Vector; 3]>::try_from(&leaves[..]).ok()?;
            let leaf = |vector| ARGUMENTS[leaves.iter().take_while(|&&it| it != vector).count()];
            let within = truth(nodes[inner], leaf)?;
            let table =
                truth(outer, |operand| if operand == inner { within } else { leaf(operand) });
            Some(Node::Ternary(Ternary::Logic(table?), leaves))
        };
        body.nodes[index] = outer.operands().into_iter().find_map(merged).unwrap_or(outer);
    }
}
