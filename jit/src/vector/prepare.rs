//! Turning a plan into a routine: what must be tested before it runs, and what it gives after.

use super::body::{Body, Id, Kind, Node};
use super::table::Tables;
use super::variants::Variants;
use super::*;
use ipujit_lowering::ir::{self, Def, Plan, Value, Values};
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

    /// Whether a bound says no more than that some stream stays in tile memory.
    fn is_range_of_stream(&self, bound: &ir::Bound) -> bool {
        let loads = self.plan.nodes.iter().filter_map(|&node| match *self.values.def(node) {
            Def::Load(address, width) => Some((address, width)),
            _ => None,
        });
        let word = |value| self.values.as_constant(value).map(|bits| bits as u32);
        let window = word(bound.first).zip(word(bound.size)).map(|(first, size)| ir::Window {
            first,
            size,
            align: bound.align,
        });
        let mut streams =
            loads.chain(self.plan.stores.iter().map(|store| (store.address, store.width)));
        bound.spare == 1
            && streams.any(|(address, width)| {
                address.base == bound.value
                    && window == Some(ir::Window::of_access(address.offset, width))
            })
    }

    fn access(&self, address: ir::Address, length: u32, kind: AccessKind) -> Access {
        let align = if kind == AccessKind::Footprint { 1 } else { length };
        Access { ramp: self.ramp(address.base), offset: address.offset, length, align, kind }
    }

    /// The stores, the loads, and then the footprints.
    fn accesses(&mut self) -> Vec<Access> {
        let plan = self.plan;
        let store = |store: &ir::StreamStore| {
            self.access(store.address, store.width.bytes(), AccessKind::Store)
        };
        let mut accesses: Vec<_> = plan.stores.iter().map(store).collect();
        for &node in &plan.nodes {
            if let Def::Load(address, width) = *self.values.def(node) {
                let late = plan.late_loads.contains(&node);
                let kind = if late { AccessKind::LateLoad } else { AccessKind::Load };
                self.access_of.insert(node, accesses.len());
                accesses.push(self.access(address, width.bytes(), kind));
            }
        }
        let footprints = plan.footprints.iter();
        accesses
            .extend(footprints.map(|f| self.access(f.address, f.length, AccessKind::Footprint)));
        accesses
    }

    fn carries(&mut self) -> Vec<Scalar> {
        let mut carries = Vec::new();
        for &node in &self.plan.nodes {
            if let Def::Reduce(_, args) = self.values.def(node) {
                self.carry_of.insert(node, carries.len());
                carries.push(self.scalar(args[0]));
            }
        }
        carries
    }

    fn generator(&self) -> Option<Dice> {
        self.plan.nodes.iter().find_map(|&node| match *self.values.def(node) {
            Def::Generator { state, steps, .. } => {
                Some(Dice { state: state.map(|word| self.scalar(word)), steps })
            }
            _ => None,
        })
    }

    /// The roots and what they are computed from, in order, and how many of those come first and
    /// do not vary. `operands` gives what a node is computed from.
    fn needed(
        &self,
        roots: impl Iterator<Item = Value>,
        operands: impl Fn(&Def) -> &[Value],
    ) -> (Vec<Value>, usize) {
        let (mut needed, mut nodes) = (roots.collect::<FxHashSet<_>>(), Vec::new());
        for &node in self.plan.nodes.iter().rev() {
            if needed.remove(&node) {
                nodes.push(node);
                needed.extend(operands(self.values.def(node)));
            }
        }
        let fixed = needed.len();
        (needed.into_iter().chain(nodes.into_iter().rev()).collect(), fixed)
    }

    /// What the stores and reductions need.
    fn body(&self) -> Body {
        let stored = || self.plan.stores.iter().map(|store| store.value);
        let roots = stored().chain(self.carry_of.keys().copied());
        let (order, fixed) = self.needed(roots, |def| match def {
            Def::Apply(_, args) => args,
            Def::Reduce(_, args) => &args[1..],
            _ => &[],
        });
        let id_of: FxHashMap<Value, Id> = order.iter().copied().zip(0..).collect();
        let ids = |values: &[Value]| values.iter().map(|value| id_of[value]).collect();
        let node = |(id, &value): (Id, &Value)| {
            let kind = match *self.values.def(value) {
                _ if id < fixed => Kind::Fixed(self.scalar(value)),
                Def::Apply(op, ref args) => Kind::Apply(op, ids(args)),
                Def::Reduce(op, ref args) => {
                    Kind::Reduce(op, ids(&args[1..]), self.carry_of[&value])
                }
                Def::Load(..) => Kind::Load(self.access_of[&value]),
                Def::Random(_, step) => Kind::Random(step),
                _ => Kind::Count(self.ramp(value)),
            };
            Node { ty: self.values.ty(value), kind }
        };
        let nodes = order.iter().enumerate().map(node).collect();
        Body { nodes, stores: stored().map(|value| id_of[&value]).collect() }
    }

    /// What gives the results' lanes after the last round, and the index of each result in that.
    fn finals(&self) -> (Vec<Final>, Vec<usize>) {
        let results = || self.plan.results.iter().map(|result| result[1]);
        let (order, fixed) =
            self.needed(results(), |def| if let Def::Apply(_, args) = def { args } else { &[] });
        let index_of: FxHashMap<_, _> = order.iter().copied().zip(0..).collect();
        let last_lane = |(index, &value): (usize, &Value)| {
            let ty = self.values.ty(value);
            match *self.values.def(value) {
                Def::Apply(op, ref args) if index >= fixed => {
                    Final::Apply(op, ty, [0, 1, 2].map(|i| args.get(i).map_or(0, |a| index_of[a])))
                }
                Def::Load(..) if index >= fixed => Final::Load(self.access_of[&value]),
                Def::Reduce(..) => Final::Carry(self.carry_of[&value]),
                Def::Generator { word, .. } => Final::State(word.into()),
                Def::Random(_, step) => Final::Random(step),
                _ => Final::Ramp(self.ramp(value), ty),
            }
        };
        let finals = order.iter().enumerate().map(last_lane).collect();
        (finals, results().map(|result| index_of[&result]).collect())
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
        let (accesses, carries) = (names.accesses(), names.carries());
        let (finals, results) = names.finals();
        let (mut bounds, ranges): (Vec<_>, Vec<_>) =
            plan.bounds.iter().partition(|bound| !names.is_range_of_stream(bound));
        let counting_bounds = bounds.len();
        bounds.extend(ranges);
        let (body, generator) = (names.body(), names.generator());
        let used: Vec<_> = (0..body.stores.len()).chain(body.loads()).collect();
        let known = |access: &Access| match access.ramp.step {
            Scalar::Constant(step) => Some(i64::from(step as i32)),
            Scalar::Input(_) => None,
        };
        let steps: Vec<_> = accesses.iter().map(known).collect();
        let general = Schedule::new(&body, &accesses, &steps, generator, false, &target)?;
        let has_unknown_step = used.iter().any(|&access| steps[access].is_none());
        Ok(Routine {
            evaluator: target.cpu.evaluator(),
            tables: Tables::new(&body, target.cpu),
            variants: Variants::new(target, general, has_unknown_step),
            can_be_held: body.can_be_held(),
            inputs: names.inputs.len(),
            bounds: bounds.into_iter().map(|bound| names.bound(bound)).collect(),
            counting_bounds,
            hazards: hazards(&names, accesses.len()),
            history: plan.history.into(),
            used,
            generator,
            body,
            accesses,
            carries,
            finals,
            results,
        })
    }
}
