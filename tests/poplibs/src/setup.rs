//! The two ways to put a vertex in a tile.

use super::launch::{Buffer, Options, Prepared, noisy_tile};
use super::{Case, Run, array};
use ipujit::array::Shape;
use ipujit::machine::{CpuLevel, FpControl, Launch, VertexKind};
use ipujit::vertex::{Direction, Number};
use ipujit::{Array, Bindings, ElementType, Tile};
use std::ops::Range;

/// The noise that is left after each buffer that is placed by hand.
const GAP: u32 = 72;

/// What any launch can be told.
pub trait Launchable: Sized {
    #[doc(hidden)]
    fn options(&mut self) -> &mut Options;

    /// Sets the floating-point flags, which are otherwise off.
    fn fp(mut self, control: FpControl) -> Self {
        self.options().control = control;
        self
    }

    /// Seeds the workers, which otherwise have the seed 0.
    fn seed(mut self, seed: u64) -> Self {
        self.options().seed = seed;
        self
    }
}

/// A vertex whose fields are given by name. Outputs start as noise.
#[must_use]
pub struct ByClass<'a> {
    case: &'a Case<'a>,
    bindings: Bindings<'static>,
    options: Options,
    level: Option<CpuLevel>,
    is_close: bool,
}

impl Launchable for ByClass<'_> {
    fn options(&mut self) -> &mut Options {
        &mut self.options
    }
}

impl<'a> ByClass<'a> {
    pub(crate) fn new(case: &'a Case) -> ByClass<'a> {
        let (bindings, options) = Default::default();
        ByClass { case, bindings, options, level: None, is_close: false }
    }

    /// The type of a field's elements.
    pub fn element(&self, field: &str) -> ElementType {
        let class = self.case.classed().class().expect("it has been given one");
        self.case.succeed(class.field(field)).element
    }

    /// Gives a field these numbers, in its own type.
    pub fn input(self, field: &str, numbers: &[f64]) -> Self {
        let array = array(self.element(field), numbers);
        self.array(field, array)
    }

    /// Gives a vector of vectors these rows, in its own type.
    pub fn rows(self, field: &str, rows: &[Vec<f64>]) -> Self {
        let shape = Shape::of_rows(rows.iter().map(Vec::len));
        let array = array(self.element(field), &rows.concat()).reshape(shape);
        self.array(field, array.expect("the shape is that of the rows"))
    }

    /// Gives a field these very bits.
    pub fn array<'b>(self, field: &str, array: impl Into<Array<'b>>) -> Self {
        ByClass { bindings: self.bindings.input(field, array.into().into_owned()), ..self }
    }

    /// Gives a field one number.
    pub fn set(self, field: &str, number: impl Into<Number>) -> Self {
        ByClass { bindings: self.bindings.set(field, number), ..self }
    }

    /// Gives an output a shape, which is otherwise that of the first input.
    pub fn shape(self, field: &str, shape: impl Into<Shape>) -> Self {
        ByClass { bindings: self.bindings.shape(field, shape), ..self }
    }

    /// Compiles afresh, with no CPU features beyond these.
    pub fn limited_to(self, level: CpuLevel) -> Self {
        ByClass { level: Some(level), ..self }
    }

    /// Puts its buffers as close together as its class allows.
    pub fn closely(self) -> Self {
        ByClass { is_close: true, ..self }
    }

    /// Binds it, for a caller that has more to do to the tile.
    pub fn prepare(self) -> Prepared<'a> {
        let (case, entry) = (self.case, self.case.classed());
        let mut tile = noisy_tile(entry.module());
        let vertex = case.succeed(match self.is_close {
            true => entry.bind_closely(&mut tile, &self.bindings),
            false => entry.bind(&mut tile, &self.bindings),
        });
        if let Some(level) = self.level {
            let state = tile.snapshot();
            tile = Tile::new(&entry.module().limited_to(level));
            case.succeed(tile.restore(&state));
        }
        let buffers = vertex.class().fields().iter().map(|field| Buffer {
            name: field.name.clone(),
            element: field.element,
            direction: field.direction,
            pieces: case.succeed(vertex.addresses(&field.name)).to_vec(),
        });
        let mut prepared =
            Prepared::new(case, tile, vertex.launch(), buffers.collect(), self.options);
        prepared.constants = vertex.structures().to_vec();
        prepared.bound = Some(vertex);
        prepared
    }

    /// Runs it on both engines.
    pub fn run(self) -> Run<'a> {
        self.prepare().run()
    }
}

/// A vertex that is laid out by hand, upwards from the start of free memory.
#[must_use]
pub struct ByHand<'a> {
    case: &'a Case<'a>,
    kind: VertexKind,
    tile: Tile,
    next: u32,
    buffers: Vec<Buffer>,
    constants: Vec<Range<u32>>,
    options: Options,
}

impl Launchable for ByHand<'_> {
    fn options(&mut self) -> &mut Options {
        &mut self.options
    }
}

impl<'a> ByHand<'a> {
    pub(crate) fn new(case: &'a Case, kind: VertexKind) -> ByHand<'a> {
        let tile = noisy_tile(case.entry().module());
        let next = tile.free_memory().start.next_multiple_of(16);
        let (buffers, constants, options) = Default::default();
        ByHand { case, kind, tile, next, buffers, constants, options }
    }

    /// Moves the next buffer up to this address, if it is not there yet.
    pub fn skip_to(&mut self, address: u32) -> &mut Self {
        self.next = self.next.max(address);
        self
    }

    /// Places buffers at an address of the caller's, which moves on past them.
    pub fn at<T>(&mut self, address: &mut u32, place: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.next, address);
        let placed = place(self);
        std::mem::swap(&mut self.next, address);
        placed
    }

    /// Moves the next buffer up by some bytes, to misalign it.
    pub fn skip(&mut self, bytes: u32) -> &mut Self {
        self.skip_to(self.next + bytes)
    }

    /// Places bytes that must not change, and gives their address.
    pub fn bytes(&mut self, bytes: &[u8]) -> u32 {
        let piece = self.place(bytes);
        self.constants.push(piece.clone());
        piece.start
    }

    /// Places an array that must not change, and gives its address.
    pub fn input<'b>(&mut self, array: impl Into<Array<'b>>) -> u32 {
        self.bytes(array.into().bytes())
    }

    /// Places an array that may change. Arrays of one name are read back as one.
    pub fn in_out<'b>(&mut self, name: &str, array: impl Into<Array<'b>>) -> u32 {
        self.named(name, &array.into(), Direction::InOut)
    }

    /// Makes room for an output, which starts as noise. Outputs of one name are read back as one.
    pub fn output(&mut self, name: &str, element: ElementType, length: usize) -> u32 {
        let blank = Array::from_bytes(element, length, vec![0; length * element.size()]);
        self.named(name, &self.case.succeed(blank), Direction::Output)
    }

    fn named(&mut self, name: &str, array: &Array, direction: Direction) -> u32 {
        let piece = self.place(array.bytes());
        let address = piece.start;
        match self.buffers.iter_mut().find(|buffer| buffer.name == name) {
            Some(buffer) => buffer.pieces.push(piece),
            None => {
                let (name, element) = (name.to_owned(), array.element());
                self.buffers.push(Buffer { name, element, direction, pieces: vec![piece] });
            }
        }
        address
    }

    fn place(&mut self, bytes: &[u8]) -> Range<u32> {
        let piece = self.next..self.next + bytes.len() as u32;
        self.case.succeed(self.tile.write(piece.start, bytes));
        self.next = (piece.end + GAP).next_multiple_of(16);
        piece
    }

    /// Places the state, for a caller that has more to do to the tile.
    pub fn prepare(mut self, state: State) -> Prepared<'a> {
        let state = self.bytes(&state.0);
        let launch = Launch { entry: self.case.entry().address(), kind: self.kind, state };
        let mut prepared = Prepared::new(self.case, self.tile, launch, self.buffers, self.options);
        prepared.constants = self.constants;
        prepared
    }

    /// Places the state, and runs it on both engines.
    pub fn run(self, state: State) -> Run<'a> {
        self.prepare(state).run()
    }
}

/// The bytes of a C struct, each member at its natural alignment.
#[derive(Clone, Default)]
#[must_use]
pub struct State(pub Vec<u8>);

impl State {
    pub fn new() -> State {
        State::default()
    }

    /// Adds a member of any type.
    pub fn with<T: bytemuck::NoUninit>(mut self, member: T) -> State {
        self.0.resize(self.0.len().next_multiple_of(align_of::<T>()), 0);
        self.0.extend_from_slice(bytemuck::bytes_of(&member));
        self
    }

    /// Adds pointers or other 32-bit members.
    pub fn words(self, words: &[u32]) -> State {
        words.iter().copied().fold(self, State::with)
    }
}
