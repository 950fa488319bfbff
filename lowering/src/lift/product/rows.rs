//! Seeing all the results of a pipeline as the rows of one product.

use super::linear::{Affine, Equations, Linear};
use super::outputs::{Output, Start};
use super::trace::{Stage, Trace};
use super::tracer::Store;
use ipujit_isa::op::Op;
use ipujit_isa::{Element, ProductShape};

/// No access is further than this many rows or bytes from where a stream starts.
const MAX_DISTANCE: u32 = 1 << 12;

/// An address for each row.
#[derive(Clone, PartialEq)]
pub struct Stream {
    pub start: Linear,
    pub step: Linear,
    /// The rows in each iteration.
    pub pace: i32,
}

/// Where an address is in a stream.
#[derive(Clone, Copy)]
pub struct Place {
    /// If it `moves`, this is the row in iteration 0.
    pub row: i32,
    pub moves: bool,
    pub offset: i32,
}

impl Stream {
    /// The one that an address is at this place in.
    fn through(address: &Affine, pace: i32, row: i32, offset: i32) -> Option<Stream> {
        let step = address.step.divided(pace)?;
        Some(Stream { start: address.first.plus(-row, &step).offset(-offset), step, pace })
    }

    pub fn address(&self, Place { row, moves, offset }: Place) -> Affine {
        let step = Linear::default().plus(if moves { self.pace } else { 0 }, &self.step);
        Affine { first: self.start.plus(row, &self.step).offset(offset), step }
    }

    pub fn place_of(&self, address: &Affine) -> Option<Place> {
        let distance = address.first.plus(-1, &self.start);
        let row = match self.step.multiples.first() {
            Some(&(term, factor)) => distance.factor_of(term).wrapping_div(factor),
            None => distance.constant.checked_div_euclid(self.step.constant).unwrap_or(0),
        };
        let offset = distance.plus(row.wrapping_neg(), &self.step).as_constant()?;
        let place = Place { row, moves: !address.step.is_zero(), offset };
        let is_near = row.unsigned_abs().max(offset.unsigned_abs()) < MAX_DISTANCE;
        (is_near && self.address(place) == *address).then_some(place)
    }
}

pub struct Rows {
    pub shape: ProductShape,
    /// How many there are, apart from those of the loop's iterations.
    pub count: i32,
    pub results: Stream,
    pub partials: Option<Stream>,
    /// One for each term. They all have the same step.
    pub inputs: Vec<Stream>,
    /// The steps of the generator before the first draw for a result.
    pub first_draw: i32,
    /// What must hold for the rows to be these.
    pub equations: Equations,
}

impl Rows {
    /// The rows of a pipeline that ends in this stage, if it stores nothing else.
    pub fn of(trace: &Trace, end: &Stage) -> Option<Rows> {
        let mut rows = Rows::suggested_by(&trace.steady.notes.outputs)?;
        let ([stored, _], channels) =
            (end.state.stored.as_constants()?, rows.shape.channels as i32);
        rows.count = (stored % channels == 0).then_some(stored / channels)?;
        for Stage { notes, .. } in [&trace.steady].into_iter().chain(&trace.fill).chain([end]) {
            for output in &notes.outputs {
                rows.require(output)?;
            }
        }
        rows.reduce();
        for (store, source) in trace.fill.iter().flat_map(|stage| &stage.notes.rewrites) {
            rows.require_rewrite(store, source)?;
        }
        Some(rows)
    }

    fn reduce(&mut self) {
        let Rows { results, partials, inputs, equations, .. } = self;
        for stream in inputs.iter_mut().chain(partials).chain([results]) {
            (stream.start, stream.step) =
                (equations.reduce(&stream.start), equations.reduce(&stream.step));
        }
    }

    /// Adds what it takes for a store to put a partial sum back where it was, and for a result to
    /// overwrite it. The log of accesses then has no need of that store.
    fn require_rewrite(&mut self, store: &Store, source: &Affine) -> Option<()> {
        let place = self.partials.as_ref()?.place_of(&self.equations.reduce_affine(source))?;
        let room = self.length(self.shape.results) - store.width.bytes() as i32;
        if !(0..self.count).contains(&place.row) || !(0..=room).contains(&place.offset) {
            return None;
        }
        self.equations.assume(&store.address, source)?;
        self.equations.assume(&store.address, &self.results.address(place))?;
        self.reduce();
        Some(())
    }

    /// The rows that the results of one iteration could be part of. Each channel has its own weights.
    fn suggested_by(outputs: &[Output]) -> Option<Rows> {
        let first = outputs.first()?;
        let is_next_row = |output: &Output| output.sum.weights == first.sum.weights;
        let channels = 1 + outputs[1..].iter().take_while(|output| !is_next_row(output)).count();
        let [number, _] = first.number.as_constants()?;
        let (row, channel) =
            (number.div_euclid(channels as i32), number.rem_euclid(channels as i32));
        let mut weights = Vec::new();
        for term in 0..first.sum.weights.len() {
            for output in
                outputs[..channels].iter().cycle().skip(channels - channel as usize).take(channels)
            {
                weights.push(*output.sum.weights.get(term)?);
            }
        }
        let pace = outputs.len().is_multiple_of(channels).then_some(outputs.len() / channels)?;
        let stream = |address, bytes: usize| {
            Stream::through(address, pace as i32, row, channel * bytes as i32)
        };
        let (partial_element, partials) = match &first.sum.start {
            Start::Loaded(element, address) => {
                (Some(*element), Some(stream(address, element.bytes())?))
            }
            Start::Known(_) => (None, None),
        };
        let lanes = outputs.iter().filter_map(|output| Some(output.noise.as_ref()?.lane + 1));
        let shape = ProductShape {
            inputs: first.sum.element,
            partials: partial_element,
            results: if first.narrowing.is_some() { Element::F16 } else { Element::F32 },
            saturates: first.narrowing == Some(Op::Narrow),
            results_per_draw: lanes.max(),
            channels,
            weights,
        };
        let first_draw = match (&first.noise, shape.results_per_draw) {
            (Some(noise), Some(count)) => {
                noise.steps.as_constants()?[0] - 2 * number.div_euclid(count as i32)
            }
            _ => 0,
        };
        let mut inputs =
            first.sum.inputs.iter().map(|input| stream(input, 0)).collect::<Option<Vec<_>>>()?;
        let step = inputs[0].step.clone();
        inputs.iter_mut().for_each(|input| input.step = step.clone());
        let results = stream(&first.address, shape.results.bytes())?;
        let equations = Equations::default();
        (shape.is_supported() && first_draw >= 0).then_some(Rows {
            shape,
            count: 0,
            results,
            partials,
            inputs,
            first_draw,
            equations,
        })
    }

    /// Adds what it takes for a result to be the one that its number says.
    fn require(&mut self, output: &Output) -> Option<()> {
        let Rows { shape, equations, .. } = self;
        let (sum, channels) = (&output.sum, shape.channels as i32);
        let [number, step] = output.number.as_constants()?;
        let (row, channel) = (number.div_euclid(channels), number.rem_euclid(channels));
        let place = |bytes: usize| Place { row, moves: step != 0, offset: channel * bytes as i32 };
        let narrowing = if shape.saturates { Op::Narrow } else { Op::NarrowOrNan };
        let noise = shape.results_per_draw.map(|count| count as i32).map(|count| {
            let first = self.first_draw + 2 * number.div_euclid(count);
            (Affine::constants(first, 2 * step / count), number.rem_euclid(count) as usize)
        });
        let weights = shape.weights.iter().skip(channel as usize).step_by(shape.channels);
        if sum.element != shape.inputs
            || !sum.weights.iter().eq(weights)
            || output.narrowing != (shape.results == Element::F16).then_some(narrowing)
            || output.noise.as_ref().map(|noise| (noise.steps.clone(), noise.lane)) != noise
        {
            return None;
        }
        equations.assume(&output.address, &self.results.address(place(shape.results.bytes())))?;
        for (address, stream) in sum.inputs.iter().zip(&self.inputs) {
            equations.assume(address, &stream.address(place(0)))?;
        }
        match (&sum.start, &self.partials) {
            (Start::Loaded(element, address), Some(stream)) if shape.partials == Some(*element) => {
                equations.assume(address, &stream.address(place(element.bytes())))
            }
            (Start::Known(bits), None) => equations.assume(bits, &Affine::default()),
            _ => None,
        }
    }

    /// The bytes in a row of this type.
    pub fn length(&self, element: Element) -> i32 {
        (self.shape.channels * element.bytes()) as i32
    }

    /// The steps of the generator after the last draw for a result.
    pub fn last_draw(&self) -> Affine {
        let steps = self.shape.results_per_draw.map_or(0, |count| 2 * self.shape.channels / count);
        let steps = steps as i32;
        Affine::constants(self.first_draw + steps * self.count, steps * self.results.pace)
    }
}
