//! Turning a plan into a routine: what must be tested before it runs, and what it gives after.

use super::table::Tables;
use super::variants::{Heat, Variants};
use super::*;
use ipujit_isa::Width;
use ipujit_isa::memory_map::{BASE, INTERLEAVED};
use ipujit_isa::op::Op;
use ipujit_kernels::TOGETHER;
use ipujit_lowering::ir::{self, Def, Plan, Value, Values};
use ipujit_simd::body::{Body, Id, Kind, Node, Reduction};
use ipujit_simd::scalar::RandomSource;
use ipujit_simd::streams::Layout;
use rustc_hash::{FxHashMap, FxHashSet};

/// A plan, with where its values are found at run time.
struct Names<'a> {
    plan: &'a Plan,
    values: &'a Values,
    inputs: Vec<Value>,
    /// The index of each stream's access. A store's index is its place among the stores.
    access_of: FxHashMap<Value, usize>,
    carry_of: FxHashMap<Value, usize>,
}

impl Names<'_> {
    fn scalar(&self, value: Value) -> Scalar {
        let input = || self.inputs.iter().position(|&input| input == value).expect("it is fixed");
        self.values.as_constant(value).map_or_else(|| Scalar::Input(input()), Scalar::Constant)
    }

    fn ramp(&self, value: Value) -> Ramp {
        match *self.values.def(value) {
            Def::Ramp(start, step) => Ramp { start: self.scalar(start), step: self.scalar(step) },
            _ => Ramp { start: self.scalar(value), step: Scalar::Constant(0) },
        }
    }

    fn bound(&self, bound: &ir::Bound) -> Bound {
        Bound {
            ty: self.values.ty(bound.value),
            ramp: self.ramp(bound.value),
            first: self.scalar(bound.first),
            size: self.scalar(bound.size),
            align: bound.align.into(),
            spare: bound.spare.into(),
        }
    }

    /// The floor, if a bound says no more than that a stream stays between one and the end of memory.
    fn floor_of(&self, bound: &ir::Bound, address: ir::Address, width: Width) -> Option<u32> {
        let word = |value| self.values.as_constant(value).map(|bits| bits as u32);
        let window =
            ir::Window { first: word(bound.first)?, size: word(bound.size)?, align: bound.align };
        let floor = window.first.wrapping_add(address.offset);
        let is_range = bound.spare == 1
            && address.base == bound.value
            && (BASE..=INTERLEAVED).contains(&floor)
            && floor.is_multiple_of(width.bytes())
            && window == ir::Window::of_access_above(floor, address.offset, width);
        is_range.then_some(floor)
    }

    fn is_range_of_stream(&self, bound: &ir::Bound) -> bool {
        let loads = self.plan.nodes.iter().filter_map(|&node| match *self.values.def(node) {
            Def::Load(address, width) => Some((address, width)),
            _ => None,
        });
        let mut streams =
            loads.chain(self.plan.stores.iter().map(|store| (store.address, store.width)));
        streams.any(|(address, width)| self.floor_of(bound, address, width).is_some())
    }

    fn stream(&self, address: ir::Address, width: Width, kind: AccessKind) -> Access {
        let floors = self.plan.bounds.iter().filter_map(|it| self.floor_of(it, address, width));
        let (floor, length) = (floors.max().unwrap_or(BASE), width.bytes());
        let (ramp, offset) = (self.ramp(address.base), address.offset);
        Access { ramp, offset, floor, length, align: length, kind }
    }

    fn footprint(&self, &ir::Footprint { address, length, .. }: &ir::Footprint) -> Access {
        let (ramp, offset) = (self.ramp(address.base), address.offset);
        Access { ramp, offset, floor: BASE, length, align: 1, kind: AccessKind::Footprint }
    }

    /// The stores, the loads, and then the footprints.
    fn accesses(&mut self) -> Vec<Access> {
        let plan = self.plan;
        let store =
            |store: &ir::StreamStore| self.stream(store.address, store.width, AccessKind::Store);
        let mut accesses: Vec<_> = plan.stores.iter().map(store).collect();
        for &node in &plan.nodes {
            if let Def::Load(address, width) = *self.values.def(node) {
                let late = plan.late_loads.contains(&node);
                let kind = if late { AccessKind::LateLoad } else { AccessKind::Load };
                self.access_of.insert(node, accesses.len());
                accesses.push(self.stream(address, width, kind));
            }
        }
        accesses.extend(plan.footprints.iter().map(|footprint| self.footprint(footprint)));
        accesses
    }

    fn generator(&self) -> Option<RandomSource> {
        self.plan.nodes.iter().find_map(|&node| match *self.values.def(node) {
            Def::Generator { state, steps, .. } => {
                Some(RandomSource { state: state.map(|word| self.scalar(word)), steps })
            }
            _ => None,
        })
    }

    /// What the stores and reductions need, and what the carries start as.
    fn body(&mut self) -> (Body, Vec<Scalar>) {
        let (plan, values) = (self.plan, self.values);
        let reduction = |&node: &Value| match values.def(node) {
            Def::Reduce(op, args) => Some((*op, args[0], &args[1..], node)),
            _ => None,
        };
        let mut reductions: Vec<_> = plan.nodes.iter().filter_map(reduction).collect();
        let stored = || plan.stores.iter().map(|store| store.value);
        let terms = reductions.iter().flat_map(|reduction| reduction.2).copied();
        let (mut nodes, id_of) = self.nodes(stored().chain(terms).collect());

        // Where the order matters, the terms of a round are kept apart.
        let kind = |op: Op, terms: &[Value]| (op, if op.associates() { 1 } else { terms.len() });
        reductions.sort_by_key(|&(op, _, terms, _)| kind(op, terms));
        let alike = reductions.chunk_by(|a, b| kind(a.0, a.2) == kind(b.0, b.2));
        let (mut carries, mut groups) = (Vec::new(), Vec::new());
        for group in alike.flat_map(|alike| alike.chunks(TOGETHER)) {
            let (op, count) = kind(group[0].0, group[0].2);
            let mut together =
                Reduction { op, carry: carries.len(), terms: vec![Vec::new(); count] };
            // A short group is filled up with copies.
            for &(_, first, terms, node) in
                group.iter().cycle().take(group.len().next_power_of_two())
            {
                self.carry_of.insert(node, carries.len());
                carries.push(self.scalar(first));
                for (row, terms) in together.terms.iter_mut().zip(terms.chunks(terms.len() / count))
                {
                    row.extend(terms.iter().map(|term| id_of[term]).reduce(|a, b| {
                        nodes.push(Node { ty: Ty::I32, kind: Kind::Apply(op, [a, b][..].into()) });
                        nodes.len() - 1
                    }));
                }
            }
            groups.push(together);
        }
        let stores = stored().map(|value| id_of[&value]).collect();
        (Body { nodes, stores, reductions: groups, generator: self.generator() }, carries)
    }

    /// The nodes that some values need, and the index of each.
    fn nodes(&self, mut needed: FxHashSet<Value>) -> (Vec<Node>, FxHashMap<Value, Id>) {
        let mut varying = Vec::new();
        for &node in self.plan.nodes.iter().rev() {
            if needed.remove(&node) {
                varying.push(node);
                if let Def::Apply(_, args) = self.values.def(node) {
                    needed.extend(args);
                }
            }
        }
        // What is still needed does not vary.
        let fixed = needed.len();
        let order: Vec<_> = needed.into_iter().chain(varying.into_iter().rev()).collect();
        let id_of: FxHashMap<Value, Id> = order.iter().copied().zip(0..).collect();
        let node = |(id, &value): (Id, &Value)| {
            let kind = match *self.values.def(value) {
                _ if id < fixed => Kind::Fixed(self.scalar(value)),
                Def::Apply(op, ref args) => {
                    Kind::Apply(op, args.iter().map(|it| id_of[it]).collect())
                }
                Def::Load(..) => Kind::Load(self.access_of[&value]),
                Def::Random(_, step) => Kind::Random(step),
                _ => Kind::Count(self.ramp(value)),
            };
            Node { ty: self.values.ty(value), kind }
        };
        (order.iter().enumerate().map(node).collect(), id_of)
    }

    fn result(&self, node: Value) -> Final {
        match *self.values.def(node) {
            Def::Load(..) => Final::Load(self.access_of[&node]),
            Def::Reduce(..) => Final::Carry(self.carry_of[&node]),
            Def::Generator { word, .. } => Final::State(word.into()),
            Def::Random(_, step) => Final::Random(step),
            _ => Final::Ramp(self.ramp(node)),
        }
    }
}

/// Each access that writes, with each other access that it could disturb.
fn hazards(names: &Names, accesses: usize) -> Vec<[usize; 2]> {
    let plan = names.plan;
    let operands = plan.nodes.iter().flat_map(|&node| names.values.def(node).operands());
    let used: Vec<_> = operands
        .chain(plan.roots())
        .filter_map(|value| names.access_of.get(&value).copied())
        .collect();
    let streams = accesses - plan.footprints.len();
    let footprint = |access: usize| access.checked_sub(streams).map(|index| plan.footprints[index]);
    let writes =
        |access| access < plan.stores.len() || footprint(access).is_some_and(|f| f.written);
    let pairs = (0..accesses).flat_map(|writer| (0..accesses).map(move |other| [writer, other]));
    pairs
        .filter(|&[writer, other]| writes(writer) && (other > writer || !writes(other)))
        // Only scalar code does an unused load, and the streams are stored by then.
        .filter(|&[writer, other]| {
            writer >= streams
                || !(plan.stores.len()..streams).contains(&other)
                || used.contains(&other)
        })
        .filter(|&[a, b]| {
            footprint(a).zip(footprint(b)).is_none_or(|(a, b)| a.address.base != b.address.base)
        })
        .collect()
}

impl Routine {
    pub(crate) fn new(plan: &Plan, values: &Values, target: Target) -> Result<Routine, String> {
        let (access_of, carry_of) = Default::default();
        let mut names = Names { plan, values, inputs: plan.inputs(values), access_of, carry_of };
        let (accesses, (body, carries)) = (names.accesses(), names.body());
        let (mut bounds, ranges): (Vec<_>, Vec<_>) =
            plan.bounds.iter().partition(|bound| !names.is_range_of_stream(bound));
        let counting_bounds = bounds.len();
        bounds.extend(ranges);
        let used = body.accesses();
        let general = target.schedule(&body, Layout::general(&accesses, &used), false)?;
        Ok(Routine {
            words: names.inputs.len().max(plan.results.len()),
            bounds: bounds.into_iter().map(|bound| names.bound(bound)).collect(),
            counting_bounds,
            hazards: hazards(&names, accesses.len()),
            apart: plan.apart.iter().map(|pair| pair.map(|it| names.ramp(it))).collect(),
            history: plan.history.into(),
            prospects: workers::Prospects::of(&body),
            tables: Tables::new(&body, &target),
            variants: Variants::new(general, &target),
            starts: Heat::new(&target),
            starter: OnceLock::new(),
            results: plan.results.iter().map(|result| names.result(result[1])).collect(),
            target,
            accesses,
            used,
            carries,
            body,
        })
    }
}
