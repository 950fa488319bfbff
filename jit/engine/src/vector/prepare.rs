//! Turning a plan into a routine: the vector compiler's graph, and where the results come from.

use super::nest::{Step, is_lane_array};
use super::versions::Profile;
use super::{Final, Routine, Target};
use ipujit_isa::op::Op;
use ipujit_isa::{Ty, Width};
use ipujit_kernels::TOGETHER;
use ipujit_lowering::ir::{Address, Def, Plan, Value, Values};
use ipujit_simd::body::{Body, Id, Kind, Node, Reduction};
use ipujit_simd::part::Part;
use ipujit_simd::scalar::{Ramp, RandomSource, Scalar};
use ipujit_simd::streams::{Access, StreamLayout};
use rustc_hash::{FxHashMap, FxHashSet};

/// A plan, with where its values are found at run time.
struct Names<'a> {
    plan: &'a Plan,
    values: &'a Values,
    inputs: Vec<Value>,
    accesses: Vec<Access>,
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

    fn access(&self, Address { base, offset }: Address, width: Width, is_store: bool) -> Access {
        Access { ramp: self.ramp(base), offset, length: width.bytes(), is_store }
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
        let accesses =
            plan.stores.iter().map(|store| self.access(store.address, store.width, true));
        self.accesses = accesses.collect();
        let stored = || plan.stores.iter().map(|store| store.value);
        let terms = reductions.iter().flat_map(|reduction| reduction.2).copied();
        let sought = plan.nodes.iter().find_map(|&node| match *values.def(node) {
            Def::Find(value) => Some(value),
            _ => None,
        });
        let (mut nodes, id_of) = self.nodes(stored().chain(terms).chain(sought).collect());

        // Where the order matters, the terms of an iteration are kept apart.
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
        let sought = sought.map(|value| id_of[&value]);
        (Body { nodes, stores, reductions: groups, sought, generator: self.generator() }, carries)
    }

    /// The nodes that some values need, and the index of each.
    fn nodes(&mut self, mut needed: FxHashSet<Value>) -> (Vec<Node>, FxHashMap<Value, Id>) {
        let mut varying = Vec::new();
        for &node in self.plan.nodes.iter().rev() {
            if needed.remove(&node) {
                varying.push(node);
                if let def @ (Def::Apply(..) | Def::Gather(..)) = self.values.def(node) {
                    needed.extend(def.operands());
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
                Def::Load(address, width) => {
                    self.accesses.push(self.access(address, width, false));
                    Kind::Load(self.accesses.len() - 1)
                }
                Def::Gather(address, width) => Kind::Gather(id_of[&address], width.bytes()),
                Def::Random(_, step) => Kind::Random(step),
                _ => Kind::Count(self.ramp(value)),
            };
            Node { ty: self.values.ty(value), kind }
        };
        (order.iter().enumerate().map(node).collect(), id_of)
    }

    fn footprints(&self) -> Vec<Access> {
        let watched = self
            .plan
            .watched
            .iter()
            .flatten()
            .map(|&(address, width)| self.access(address, width, false));
        let mut all: Vec<_> =
            self.accesses.iter().copied().filter(|it| !is_lane_array(it)).chain(watched).collect();
        all.sort_by_key(|access| access.offset.cast_signed());
        let mut footprints = Vec::<Access>::new();
        for access in all {
            let past = |known: &Access| access.offset.wrapping_sub(known.offset);
            let touches = |known: &&mut Access| {
                (known.ramp, known.is_store) == (access.ramp, access.is_store)
                    && past(known) <= known.length
            };
            match footprints.iter_mut().find(touches) {
                Some(known) => known.length = known.length.max(past(known) + access.length),
                None => footprints.push(access),
            }
        }
        footprints
    }

    fn result(&self, node: Value) -> Final {
        match *self.values.def(node) {
            Def::Load(address, width) => Final::Load(self.access(address, width, false)),
            Def::Find(_) => Final::Found,
            Def::Reduce(..) => Final::Carry(self.carry_of[&node]),
            Def::Generator { word, .. } => Final::State(word.into()),
            Def::Random(_, step) => Final::Random(step),
            _ => unreachable!("the verifier allows no other result"),
        }
    }
}

impl Routine {
    pub(crate) fn new(
        plan: &Plan,
        values: &Values,
        address: u32,
        target: Target,
    ) -> Result<Routine, String> {
        let mut names = Names {
            plan,
            values,
            inputs: plan.inputs(values),
            accesses: Vec::new(),
            carry_of: FxHashMap::default(),
        };
        let (body, carries) = names.body();
        let parameter = |node: &Node| match node.kind {
            Kind::Fixed(Scalar::Input(index)) => Some(index),
            _ => None,
        };
        Ok(Routine {
            address,
            clocks: plan.clocks.map(|clocks| clocks.map(|clock| names.scalar(clock))),
            inputs: names.inputs.len(),
            parameters: body.nodes.iter().filter_map(parameter).collect(),
            results: plan.results.iter().map(|result| names.result(result[1])).collect(),
            // What a gather has loaded is known, and logged, only once it has run.
            can_wait: body.reductions.is_empty() && !body.stores.is_empty() && !body.gathers(),
            counts: body.nodes.iter().any(|node| matches!(node.kind, Kind::Count(_))),
            step: plan.is_step().then(|| Step::new(&names.accesses, &body)),
            footprints: names.footprints(),
            part: Part::find(&body, target.cpu),
            general: target.schedule(&body, &StreamLayout::general(&names.accesses), false)?,
            profile: Profile::default(),
            accesses: names.accesses,
            target,
            carries,
            body,
        })
    }
}
