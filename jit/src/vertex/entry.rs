//! Listing a module's entry points, and finding one by name.

use crate::machine::{Coverage, CpuLevel, Role, Stage, VertexKind};
use crate::program::Symbol;
use crate::vertex::class_file::compiled::laid_out;
use crate::vertex::{Banks, BoundVertex, Direction, History, VertexClass, builtin};
use crate::{Bindings, ClassFile, Error, InterruptHandle, Module, Result, RunOptions, Slot, Tile};
use ipujit_host::sync::OnceLock;
use ipujit_vertex::spelling::{self, PREFIX};
use ipujit_vertex::{Arrangement, Prototype};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// The most names that a message lists.
const MAX_LISTED: usize = 8;

/// An entry point of a module, with its vertex class if that is known. It prints as in C++.
#[derive(Clone, Debug)]
pub struct Entry {
    module: Module,
    symbol: Symbol,
    class: OnceLock<Option<Arc<VertexClass>>>,
    /// Set once it is known to reach no undefined symbol.
    needs: OnceLock<Needs>,
    /// What its tile starts with, if it runs [after](Entry::after) other entries.
    pub(crate) history: Option<Arc<History>>,
    interrupt: Option<InterruptHandle>,
}

/// What the code that an entry can reach calls for.
#[derive(Clone, Copy, Debug)]
struct Needs {
    banks: Banks,
    /// Whether it reads a random generator without stepping it.
    reads_generator: bool,
}

impl Module {
    /// Every global symbol that starts with `__runCodelet_`. Failing those, every global function.
    pub fn entries(&self) -> Vec<Entry> {
        let globals = self.program().symbols().iter().filter(|symbol| symbol.global);
        let mut entries: Vec<Entry> = globals.map(|symbol| Entry::new(self, symbol)).collect();
        let is_vertex = |entry: &Entry| entry.symbol().starts_with(PREFIX);
        let keep = if entries.iter().any(is_vertex) { is_vertex } else { Entry::is_code };
        entries.retain(keep);
        entries.sort_by(|a, b| (a.address(), a.symbol()).cmp(&(b.address(), b.symbol())));
        entries
    }

    /// The address of a symbol, or else of the entry that [`Module::entry`] finds.
    pub fn locate(&self, name: &str) -> Result<u32> {
        self.address(name).map_or_else(|| Ok(self.entry(name)?.address()), Ok)
    }

    /// Finds an entry by its symbol, by its C++ name with or without namespaces, or by a part of
    /// either that no other entry has. A C prototype gives a plain function with its arguments.
    ///
    /// ```
    /// use ipujit::{Assembler, Bindings, Module};
    ///
    /// let source = Assembler::new().text("sum.S", "sum: f32add $a0, $a0, $a1\n br $lr");
    /// let sum = Module::new(source.assemble()?).entry("float sum(float x, float y)")?;
    /// let outputs = sum.run(&Bindings::new().set("x", 1.5).set("y", 2), &Default::default())?;
    /// assert_eq!(outputs.get("return")?.to_vec::<f32>()?, [3.5]);
    /// # Ok::<(), ipujit::Error>(())
    /// ```
    pub fn entry(&self, name: &str) -> Result<Entry> {
        if name.contains('(') {
            return self.function(name);
        }
        let entries = self.entries();
        let exact = [name.to_owned(), format!("{PREFIX}{}", spelling::mangle(name))];
        if let Some(entry) =
            entries.iter().find(|entry| exact.iter().any(|exact| exact == entry.symbol()))
        {
            return Ok(entry.clone());
        }
        // Any label will do if it is named in full, though a vertex's own name comes first.
        let label = self.program().symbol(name).map(|symbol| Entry::new(self, symbol));
        let spellings: Vec<Spellings> = entries.iter().map(Spellings::of).collect();
        let closeness: Vec<_> =
            spellings.iter().map(|spellings| spellings.closeness(name)).collect();
        let best = closeness.iter().flatten().min().copied();
        if best.is_none_or(|best| best > Closeness::Class)
            && let Some(outcome) = label.map(Ok).or_else(|| self.unlinked(name).map(Err))
        {
            return outcome;
        }
        let matches = entries
            .iter()
            .zip(closeness)
            .filter(|(_, closeness)| best.is_some() && *closeness == best);
        match &matches.map(|(entry, _)| entry).collect::<Vec<_>>()[..] {
            [entry] => Ok((*entry).clone()),
            [] => Err(Error::Entry(not_found(name, &entries, &spellings))),
            several => Err(Error::Entry(format!(
                "`{name}` could be any of {} entry points:{}",
                several.len(),
                listed(several.iter().copied())
            ))),
        }
    }

    /// The error for a name that is in an archive, and not in the program.
    fn unlinked(&self, name: &str) -> Option<Error> {
        self.debug().is_unlinked(name).then(|| {
            Error::Entry(format!(
                "`{name}` is in a member of an archive that is not linked, as no other source uses \
                 it; give that member as a source, or the archive alone"
            ))
        })
    }

    fn function(&self, prototype: &str) -> Result<Entry> {
        let prototype = Prototype::parse(prototype).map_err(Error::of_vertex)?;
        let name = prototype.name();
        let symbol = self.program().symbol(name).ok_or_else(|| {
            if let Some(error) = self.unlinked(name) {
                return error;
            }
            let names = self.program().symbols().iter().map(|symbol| &*symbol.name);
            let hint = spelling::nearest(name, names).map(|it| format!("; did you mean `{it}`?"));
            Error::Entry(format!("there is no function `{name}`{}", hint.unwrap_or_default()))
        })?;
        let (class, convention) = prototype.class(symbol.role).map_err(Error::of_vertex)?;
        let class = VertexClass { convention: Some(convention), ..VertexClass::new(class) };
        Ok(Entry { class: Some(Arc::new(class)).into(), ..Entry::new(self, symbol) })
    }
}

/// How well a name fits an entry, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Closeness {
    Whole,
    Class,
    Part,
    PartInAnotherCase,
}

/// The symbol, the C++ name without blanks, and that without namespaces.
struct Spellings([String; 3]);

impl Spellings {
    fn of(entry: &Entry) -> Spellings {
        let cpp = entry.to_string();
        Spellings([entry.symbol().to_owned(), without_blanks(&cpp), spelling::shorten(&cpp)])
    }

    fn closeness(&self, name: &str) -> Option<Closeness> {
        let [symbol, cpp, short] = &self.0;
        let (name, short_name) = (without_blanks(name), spelling::shorten(name));
        // Namespaces may be left out, but those that are given must be right.
        let ends = |whole: &str, end: &str| {
            whole.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        };
        let same_class = ends(class_of(cpp), class_of(&name));
        let symbol_ends = symbol
            .strip_suffix(&name)
            .is_some_and(|rest| rest == PREFIX || rest.ends_with("__") && !rest.contains("___"));
        let lower = name.to_lowercase();
        if name.is_empty() {
            None
        } else if same_class && *short == short_name || symbol_ends {
            Some(Closeness::Whole)
        } else if same_class && !name.contains('<') {
            Some(Closeness::Class)
        } else if self.0.iter().any(|spelling| spelling.contains(&name)) {
            Some(Closeness::Part)
        } else {
            let found = self.0.iter().any(|spelling| spelling.to_lowercase().contains(&lower));
            found.then_some(Closeness::PartInAnotherCase)
        }
    }
}

fn without_blanks(name: &str) -> String {
    name.replace(char::is_whitespace, "")
}

fn class_of(name: &str) -> &str {
    name.split_once('<').map_or(name, |(class, _)| class)
}

fn not_found(name: &str, entries: &[Entry], spellings: &[Spellings]) -> String {
    if entries.is_empty() {
        return format!(
            "there is no entry point `{name}`: the program has no global symbol in its code"
        );
    }
    let candidates = || {
        spellings.iter().zip(entries).flat_map(|(Spellings([symbol, cpp, short]), entry)| {
            [symbol, cpp, short, class_of(short)].map(|spelling| (spelling, entry))
        })
    };
    let nearest =
        spelling::nearest(&without_blanks(name), candidates().map(|(spelling, _)| spelling));
    match candidates().find(|(spelling, _)| Some(*spelling) == nearest) {
        Some((_, entry)) => format!("there is no entry point `{name}`; did you mean `{entry}`?"),
        None => format!("there is no entry point `{name}`; there are:{}", listed(entries.iter())),
    }
}

fn listed<'a>(entries: impl ExactSizeIterator<Item = &'a Entry>) -> String {
    let more = entries.len().saturating_sub(MAX_LISTED);
    let lines = entries.take(MAX_LISTED).map(|entry| format!("\n  {entry}"));
    lines.chain((more > 0).then(|| format!("\n  and {more} more"))).collect()
}

impl Entry {
    fn new(module: &Module, symbol: &Symbol) -> Entry {
        Entry {
            module: module.clone(),
            symbol: symbol.clone(),
            class: OnceLock::new(),
            needs: OnceLock::new(),
            history: None,
            interrupt: None,
        }
    }

    /// The same entry, with its class taken from a C++ file.
    pub fn with_class(self, file: &ClassFile) -> Result<Entry> {
        let class = file.class_for(self.symbol())?;
        Ok(Entry { class: Some(Arc::new(class)).into(), ..self })
    }

    /// As [`Entry::with_class`], but a prototype stays, and so does a built-in or recorded class
    /// that the file does not declare.
    pub fn described_by(self, file: Option<&ClassFile>) -> Result<Entry> {
        let file = file.filter(|_| !self.is_function());
        match file.filter(|file| file.declares(self.symbol()) || self.class().is_none()) {
            Some(file) => self.with_class(file),
            None => Ok(self),
        }
    }

    /// Whether it was given a prototype, and so is called as a plain function.
    pub fn is_function(&self) -> bool {
        self.class().is_some_and(|class| class.convention.is_some())
    }

    /// The same entry in a module of its own, in which nothing is compiled yet.
    pub fn uncompiled(&self) -> Entry {
        self.limited_to(self.module.cpu_level())
    }

    /// The same entry in the module that [`Module::limited_to`] gives.
    pub fn limited_to(&self, limit: CpuLevel) -> Entry {
        Entry { module: self.module.limited_to(limit), ..self.clone() }
    }

    /// The same entry, whose tiles answer to this handle. It stops a run that is under way.
    #[must_use]
    pub fn with_interrupt_handle(self, handle: &InterruptHandle) -> Entry {
        Entry { interrupt: Some(handle.clone()), ..self }
    }

    /// The module that it is in.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Its symbol.
    pub fn symbol(&self) -> &str {
        &self.symbol.name
    }

    /// Its tile address.
    pub fn address(&self) -> u32 {
        self.symbol.address
    }

    /// The file that holds its first instruction.
    pub fn file(&self) -> Option<&str> {
        self.module.debug().location(self.address()).map(|location| location.file)
    }

    /// Whether there is an instruction at its address. Some symbols with a vertex's prefix are data.
    pub fn is_code(&self) -> bool {
        self.module.program().fetch(self.address()).is_some()
    }

    fn shared_class(&self) -> Option<&Arc<VertexClass>> {
        let recorded = || laid_out(self.module.debug().class(self.symbol())?).ok();
        let find = || recorded().or_else(|| builtin::class_for(self.symbol())).map(Arc::new);
        self.class.get_or_init(find).as_ref()
    }

    /// Its class, if it is built in, is recorded in a .gp file, or has been given.
    pub fn class(&self) -> Option<&VertexClass> {
        self.shared_class().map(Arc::as_ref)
    }

    /// Why it has no class, although a .gp file records one.
    pub fn doubt(&self) -> Option<Error> {
        let recorded =
            self.module.debug().class(self.symbol()).filter(|_| self.class().is_none())?;
        let (entry, file) = (self.to_string(), recorded.file.to_string());
        Some(Error::DoubtfulClass { entry, file, doubt: laid_out(recorded).err()? })
    }

    /// How it is launched. Without a class, a `MultiVertex` cannot be told from a `Vertex`.
    pub fn kind(&self) -> VertexKind {
        match (self.class(), self.symbol.role) {
            (Some(class), _) => class.kind(),
            (None, Role::Supervisor) => VertexKind::Supervisor,
            (None, Role::Worker) => VertexKind::Vertex,
        }
    }

    fn code(&self) -> Result<u32> {
        let data = || Error::Entry(format!("{} is not code", self.symbol()));
        self.is_code().then_some(self.address()).ok_or_else(data)
    }

    /// Compiles all that it can reach, and says what is left to the interpreter.
    pub fn compile(&self) -> Result<Coverage> {
        Ok(self.module.compile(self.code()?, self.kind())?)
    }

    /// The text of its code at one stage of compiling.
    pub fn dump(&self, stage: Stage) -> Result<String> {
        Ok(self.module.dump(self.code()?, self.kind(), stage)?)
    }

    /// Checks the bindings, and puts the vertex and its data in the tile. Outputs start as zeros.
    pub fn bind(&self, tile: &mut Tile, bindings: &Bindings) -> Result<BoundVertex> {
        self.bind_within(tile, bindings, tile.free_memory())
    }

    /// The same, using only these addresses, so that vertices can share a tile.
    pub fn bind_within(
        &self,
        tile: &mut Tile,
        bindings: &Bindings,
        memory: Range<u32>,
    ) -> Result<BoundVertex> {
        BoundVertex::new(self, tile, bindings, memory, self.banks()?, Arrangement::Usual)
    }

    /// As [`Entry::bind`], but buffers share banks wherever the class lets them, as Poplar's may.
    pub fn bind_closely(&self, tile: &mut Tile, bindings: &Bindings) -> Result<BoundVertex> {
        let banks = self.banks()?.min(Banks::AsDeclared);
        BoundVertex::new(self, tile, bindings, tile.free_memory(), banks, Arrangement::Usual)
    }

    /// As [`Entry::bind`], for a run whose accesses are to be checked.
    pub(crate) fn bind_arranged(
        &self,
        tile: &mut Tile,
        bindings: &Bindings,
        arrangement: Arrangement,
    ) -> Result<BoundVertex> {
        BoundVertex::new(self, tile, bindings, tile.free_memory(), self.banks()?, arrangement)
    }

    /// A new tile, set as the options say, with the vertex bound on it.
    pub fn prepare(
        &self,
        bindings: &Bindings,
        options: &RunOptions,
    ) -> Result<(Tile, BoundVertex)> {
        let mut tile = self.tile(options)?;
        let vertex = self.bind(&mut tile, bindings)?;
        Ok((tile, vertex))
    }

    /// A tile for it to be bound on: a new one, or the one that earlier entries have left.
    pub(crate) fn tile(&self, options: &RunOptions) -> Result<Tile> {
        let mut tile = options.tile(self.module());
        if let Some(handle) = &self.interrupt {
            tile.set_interrupt_handle(handle);
        }
        if let Some(history) = &self.history {
            tile.restore(&history.end)?;
        }
        Ok(tile)
    }

    /// Whether it is a bundled codelet. Those write all of their outputs and nothing else, and read
    /// nothing that an earlier launch left behind.
    pub(crate) fn is_bundled(&self) -> bool {
        self.module.is_bundled
            && self.history.is_none()
            && self.class().is_some_and(builtin::is_bundled)
    }

    /// The arrays that a [`Stream`](crate::Stream) takes, if this is a bundled element-wise codelet. Any other
    /// has none.
    pub fn streamed_inputs(&self) -> Vec<&str> {
        let bundled = self.class().filter(|_| self.is_bundled());
        let fields = bundled.iter().flat_map(|class| class.fields());
        fields
            .filter(|field| field.direction == Direction::Input)
            .map(|field| field.name.as_str())
            .collect()
    }

    /// What its code needs of the banks of its buffers. It fails if that reaches an undefined symbol.
    pub(crate) fn banks(&self) -> Result<Banks> {
        self.needs().map(|needs| needs.banks)
    }

    fn needs(&self) -> Result<Needs> {
        if let Some(&needs) = self.needs.get() {
            return Ok(needs);
        }
        let (program, reach) = (self.module.program(), self.module.reach(self.code()?)?);
        let mut needs = Needs { banks: Banks::Shared, reads_generator: false };
        for placed in reach.bundles.iter().filter_map(|&address| program.fetch(address)) {
            let effects = placed.bundle.effects(placed.address);
            if effects.needs_banks && program.segments().bank_conflicts {
                needs.banks = Banks::Own;
            }
            let only_reads = |slot| effects.reads.contains(slot) && !effects.writes.contains(slot);
            needs.reads_generator |= only_reads(Slot::PRNG_0) || only_reads(Slot::PRNG_1);
        }
        Ok(*self.needs.get_or_init(|| needs))
    }

    /// Whether its run on a tile may have depended on the tile's seed. It seeds the tile again.
    pub(crate) fn has_used_seed(&self, tile: &mut Tile, seed: u64) -> bool {
        let after = tile.generators();
        tile.seed(seed);
        tile.generators() != after || self.needs().is_ok_and(|needs| needs.reads_generator)
    }

    /// Its class, if it has all that a launch needs.
    pub(crate) fn runnable_class(&self) -> Result<&Arc<VertexClass>> {
        self.banks()?;
        self.shared_class()
            .ok_or_else(|| self.doubt().unwrap_or_else(|| Error::NoClass(self.to_string())))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(class) =
            self.class.get().and_then(Option::as_ref).filter(|class| class.name().contains('_'))
        else {
            return f.pad(&spelling::demangle(self.symbol()));
        };
        // Only the class tells an underscore in a name from the start of the template arguments.
        match class.arguments() {
            [] => f.pad(class.name()),
            arguments => f.pad(&format!("{}<{}>", class.name(), arguments.join(", "))),
        }
    }
}
