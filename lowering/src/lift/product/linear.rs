//! Sums of multiples of unknown words, in arithmetic that wraps.

use cranelift_entity::entity_impl;
use smallvec::{SmallVec, smallvec};

/// A value that the tracer has met. Equal terms are one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);
entity_impl!(Term, "t");

/// A constant plus multiples of terms that are known when the pipeline starts.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct Linear {
    pub constant: i32,
    /// In order, and with no factor of zero.
    pub multiples: SmallVec<[(Term, i32); 4]>,
}

impl Linear {
    pub fn constant(constant: i32) -> Linear {
        Linear { constant, multiples: SmallVec::new() }
    }

    pub fn of(term: Term) -> Linear {
        Linear { constant: 0, multiples: smallvec![(term, 1)] }
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.multiples.is_empty().then_some(self.constant)
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant() == Some(0)
    }

    pub fn factor_of(&self, term: Term) -> i32 {
        self.multiples.iter().find(|multiple| multiple.0 == term).map_or(0, |multiple| multiple.1)
    }

    pub fn offset(&self, by: i32) -> Linear {
        Linear { constant: self.constant.wrapping_add(by), ..self.clone() }
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i32, other: &Linear) -> Linear {
        let mut sum = self.offset(other.constant.wrapping_mul(factor));
        for &(term, by) in &other.multiples {
            let by = by.wrapping_mul(factor);
            match sum.multiples.binary_search_by_key(&term, |multiple| multiple.0) {
                Ok(index) => sum.multiples[index].1 = sum.multiples[index].1.wrapping_add(by),
                Err(index) => sum.multiples.insert(index, (term, by)),
            }
        }
        sum.multiples.retain(|multiple| multiple.1 != 0);
        sum
    }

    fn map(&self, change: impl Fn(i32) -> i32) -> Linear {
        let multiples = self.multiples.iter().map(|&(term, factor)| (term, change(factor)));
        let multiples = multiples.filter(|multiple| multiple.1 != 0).collect();
        Linear { constant: change(self.constant), multiples }
    }

    /// The quotient by a positive number, if that divides each part.
    pub fn divided(&self, by: i32) -> Option<Linear> {
        self.modulo(by).is_zero().then(|| self.map(|factor| factor / by))
    }

    /// The remainder of each part.
    pub fn modulo(&self, modulus: i32) -> Linear {
        self.map(|factor| factor.rem_euclid(modulus))
    }
}

/// `first + i * step`. In the loop `i` is the iteration's number, and after it the count.
#[derive(Clone, Default, PartialEq, Eq, Hash, Debug)]
pub struct Affine {
    pub first: Linear,
    pub step: Linear,
}

impl From<Linear> for Affine {
    fn from(first: Linear) -> Affine {
        Affine { first, step: Linear::default() }
    }
}

impl Affine {
    pub fn constants(first: i32, step: i32) -> Affine {
        Affine { first: Linear::constant(first), step: Linear::constant(step) }
    }

    pub fn as_constants(&self) -> Option<[i32; 2]> {
        Some([self.first.as_constant()?, self.step.as_constant()?])
    }

    pub fn offset(&self, by: i32) -> Affine {
        Affine { first: self.first.offset(by), step: self.step.clone() }
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i32, other: &Affine) -> Affine {
        let first = self.first.plus(factor, &other.first);
        Affine { first, step: self.step.plus(factor, &other.step) }
    }

    /// Its value in one iteration.
    pub fn at(&self, iteration: i32) -> Linear {
        self.first.plus(iteration, &self.step)
    }

    /// Its value some iterations later.
    pub fn later(&self, iterations: i32) -> Affine {
        Affine { first: self.at(iterations), step: self.step.clone() }
    }
}

/// Sums that are taken to be zero, and are tested before the pipeline starts.
#[derive(Clone, Default)]
pub struct Equations(Vec<Linear>);

impl Equations {
    pub fn zeros(&self) -> &[Linear] {
        &self.0
    }

    /// An equal sum, without the terms that the equations give in terms of others.
    pub fn reduce(&self, sum: &Linear) -> Linear {
        let mut sum = sum.clone();
        for zero in &self.0 {
            let least = zero.multiples.iter().rev().min_by_key(|it| it.1.unsigned_abs());
            let &(pivot, factor) = least.expect("no equation is constant");
            let own = sum.factor_of(pivot);
            if own.wrapping_rem(factor) == 0 {
                sum = sum.plus(own.wrapping_div(factor).wrapping_neg(), zero);
            }
        }
        sum
    }

    pub fn reduce_affine(&self, sum: &Affine) -> Affine {
        Affine { first: self.reduce(&sum.first), step: self.reduce(&sum.step) }
    }

    /// Whether they show two sums to be equal.
    pub fn equate(&self, a: &Affine, b: &Affine) -> bool {
        self.reduce_affine(&a.plus(-1, b)) == Affine::default()
    }

    /// Takes two sums to be equal in every iteration. `None` if they cannot be.
    pub fn assume(&mut self, a: &Affine, b: &Affine) -> Option<()> {
        let Affine { first, step } = a.plus(-1, b);
        for difference in [step, first] {
            let zero = self.reduce(&difference);
            match zero.as_constant() {
                Some(0) => {}
                Some(_) => return None,
                None => self.0.push(zero),
            }
        }
        Some(())
    }
}
