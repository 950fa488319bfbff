//! One entry under test.

use super::{ByClass, ByHand, Library, round};
use ipujit::array::Shape;
use ipujit::machine::VertexKind;
use ipujit::{Array, Assembler, ClassFile, ElementType, Entry};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::LazyLock;

/// Lengths on both sides of each vector width, and of those widths shared by six workers.
pub const AWKWARD: [usize; 18] = [1, 2, 3, 4, 5, 7, 8, 9, 11, 12, 13, 23, 24, 25, 47, 50, 97, 391];

/// It is read at run time, since it lies outside this package.
pub(crate) static MANUAL: LazyLock<String> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/poplibs.md");
    std::fs::read_to_string(path).expect("the manual is in the checkout")
});

/// The C++ name of an entry, without any namespaces.
#[derive(Clone, Debug)]
pub struct Name {
    pub class: String,
    /// The template arguments, such as `unsigned int`, `true` or `ADD`.
    pub arguments: Vec<String>,
}

impl Name {
    pub fn of(entry: &Entry) -> Name {
        let short = |name: &str| name.rsplit("::").next().unwrap_or(name).to_owned();
        let cpp = entry.to_string();
        let (class, arguments) = cpp.split_once('<').unwrap_or((&cpp, ""));
        let arguments = arguments.trim_end_matches('>').split_terminator(", ").map(short).collect();
        Name { class: short(class), arguments }
    }

    /// A template argument.
    pub fn argument(&self, index: usize) -> &str {
        &self.arguments[index]
    }

    /// Whether any template argument is this.
    pub fn has(&self, argument: &str) -> bool {
        self.arguments.iter().any(|other| other == argument)
    }

    /// A template argument that is a type.
    pub fn element(&self, index: usize) -> ElementType {
        let name = match self.argument(index) {
            "unsigned" => "unsigned int",
            "char" => "signed char",
            name => name,
        };
        let found = ElementType::ALL.iter().find(|element| element.cpp_name() == name);
        *found.unwrap_or_else(|| panic!("`{name}` is not a type"))
    }

    /// A template argument that is `true` or `false`.
    pub fn flag(&self, index: usize) -> bool {
        self.argument(index).parse().expect("the argument is a flag")
    }

    /// A template argument that is a number.
    pub fn number(&self, index: usize) -> usize {
        self.argument(index).parse().expect("the argument is a number")
    }
}

/// Where the class of an entry comes from.
#[derive(Clone, Copy)]
pub enum Classes<'a> {
    /// The library's own C++.
    Of(Library),
    /// This C++.
    Declared(&'a str),
}

/// What became of an entry, in all the families that hold it.
#[derive(Clone, Copy, Default)]
pub struct Record {
    pub launches: usize,
    pub engines_differ: bool,
    pub failed: bool,
    pub has_bug: bool,
}

/// An entry, a stream of random numbers seeded by its name, and what has been checked so far.
pub struct Case<'a> {
    classes: Classes<'a>,
    name: Name,
    entry: Entry,
    with_class: OnceCell<Entry>,
    is_first: bool,
    rng: RefCell<fastrand::Rng>,
    context: RefCell<String>,
    pub(crate) launches: Cell<usize>,
    pub(crate) engines_differ: Cell<bool>,
    comparisons: Cell<usize>,
    /// The upstream bugs that are expected, and whether each has shown.
    bugs: RefCell<BTreeMap<&'static str, bool>>,
}

impl Deref for Case<'_> {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.name
    }
}

impl<'a> Case<'a> {
    pub fn new(classes: Classes<'a>, entry: Entry, is_first: bool) -> Case<'a> {
        let mut seed = DefaultHasher::new();
        entry.symbol().hash(&mut seed);
        Case {
            classes,
            name: Name::of(&entry),
            entry,
            with_class: OnceCell::new(),
            is_first,
            rng: fastrand::Rng::with_seed(seed.finish()).into(),
            context: RefCell::default(),
            launches: Cell::new(0),
            engines_differ: Cell::new(false),
            comparisons: Cell::new(0),
            bugs: RefCell::default(),
        }
    }

    /// The entry, perhaps without its class.
    pub fn entry(&self) -> &Entry {
        &self.entry
    }

    /// Whether this is the first entry of its family.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// The entry with its class.
    pub fn classed(&self) -> &Entry {
        self.with_class.get_or_init(|| {
            let entry = self.entry.clone();
            self.succeed(match self.classes {
                Classes::Of(library) => library.with_class(entry),
                Classes::Declared(source) => {
                    ClassFile::parse("declared", source, &Assembler::new())
                        .and_then(|file| entry.with_class(&file))
                }
            })
        })
    }

    /// Whether its class has this field.
    pub fn has_field(&self, field: &str) -> bool {
        self.classed().class().is_some_and(|class| class.field(field).is_ok())
    }

    /// Starts a launch whose fields are given by name.
    pub fn vertex(&self) -> ByClass<'_> {
        ByClass::new(self)
    }

    /// Starts a launch whose buffers and state are laid out by hand.
    pub fn by_hand(&self, kind: VertexKind) -> ByHand<'_> {
        ByHand::new(self, kind)
    }

    /// The [`AWKWARD`] lengths, and for a family's first entry a large one too. Failures name the
    /// length in hand.
    pub fn lengths(&self, large: usize) -> impl Iterator<Item = usize> {
        self.each(AWKWARD.into_iter().chain(self.is_first.then_some(large)))
    }

    /// These items. Failures name the one in hand.
    pub fn each<T: std::fmt::Debug>(
        &self,
        items: impl IntoIterator<Item = T>,
    ) -> impl Iterator<Item = T> {
        items.into_iter().inspect(|item| self.describe(format!("{item:?}")))
    }

    /// Says what is being tried, for any failure that follows.
    pub fn describe(&self, what: impl Display) {
        self.context.replace(format!(", at {what}"));
    }

    /// A new stream of random numbers.
    pub fn rng(&self) -> fastrand::Rng {
        self.rng.borrow_mut().fork()
    }

    /// Uniformly random numbers that the type holds exactly.
    pub fn random(&self, element: ElementType, count: usize, range: Range<f64>) -> Vec<f64> {
        let mut rng = self.rng();
        let is_float = element.numpy_code().starts_with('f');
        let draw = |_| {
            let number = range.start + rng.f64() * (range.end - range.start);
            round(element, if is_float { number } else { number.floor() })
        };
        (0..count).map(draw).collect()
    }

    /// Rows of such numbers, with these lengths.
    pub fn random_rows(
        &self,
        element: ElementType,
        lengths: &[usize],
        range: Range<f64>,
    ) -> Vec<Vec<f64>> {
        lengths.iter().map(|&length| self.random(element, length, range.clone())).collect()
    }

    /// Any bits that the type allows, for vertices that only copy.
    pub fn random_bits(&self, element: ElementType, shape: impl Into<Shape>) -> Array<'static> {
        let shape = shape.into();
        let mut bytes = vec![0; shape.elements() * element.size()];
        self.rng().fill(&mut bytes);
        if element == ElementType::Bool {
            bytes.iter_mut().for_each(|byte| *byte &= 1);
        }
        self.succeed(Array::from_bytes(element, shape, bytes))
    }

    /// Ends the case as failed.
    pub fn fail(&self, message: impl Display) -> ! {
        std::panic::resume_unwind(Box::new(message.to_string()))
    }

    /// The value, or else the end of the case.
    pub fn succeed<T>(&self, result: Result<T, impl Display>) -> T {
        result.unwrap_or_else(|error| self.fail(error))
    }

    /// One comparison with the reference, of any kind.
    pub fn check(&self, agrees: bool, message: impl FnOnce() -> String) {
        self.comparisons.update(|count| count + 1);
        if !agrees {
            self.fail(message());
        }
    }

    /// Expects a bug in PopLibs, which docs/poplibs.md must list under this name. The case fails
    /// unless some call says that the bug `shows`.
    pub fn upstream_bug(&self, name: &'static str, shows: bool) {
        *self.bugs.borrow_mut().entry(name).or_default() |= shows;
    }

    /// Whether an upstream bug has shown yet.
    pub fn has_shown(&self, bug: &str) -> bool {
        self.bugs.borrow().get(bug) == Some(&true)
    }

    /// Demands that something was checked, and that each expected bug has shown.
    pub fn finish(&self) {
        self.context.take();
        if self.launches.get() == 0 || self.comparisons.get() == 0 {
            self.fail("nothing was run and compared with a reference");
        }
        for (name, shown) in self.bugs.borrow().iter() {
            if !shown {
                self.fail(format!("the upstream bug `{name}` did not show"));
            }
            if !MANUAL.contains(&format!("`{name}`")) {
                self.fail(format!("docs/poplibs.md does not list the upstream bug `{name}`"));
            }
        }
    }

    /// What is being tried.
    pub fn context(&self) -> String {
        self.context.borrow().clone()
    }

    pub fn record(&self, passed: bool) -> Record {
        Record {
            launches: self.launches.get(),
            engines_differ: self.engines_differ.get(),
            failed: !passed,
            has_bug: !self.bugs.borrow().is_empty(),
        }
    }
}
