//! Sources of samples.

use rand::SeedableRng;
use rand::seq::IndexedRandom;

/// The random generator that a [`Source`] receives.
pub type Generator = rand_chacha::ChaCha8Rng;

/// The part of the objective that a batch is for. A shared batch is drawn as G's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// The convex part.
    G,
    /// The convex part that is subtracted.
    H,
}

/// A request for samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    /// The index t of the step that uses the samples, from 1.
    pub step: u64,
    /// The part of the objective that uses the samples.
    pub part: Part,
    /// The number of samples.
    pub size: usize,
}

impl Draw {
    /// Each (seed, step, part) has its own ChaCha stream, so a resumed run needs no generator state.
    pub(crate) fn create_generator(self, seed: u64) -> Generator {
        let mut generator = Generator::seed_from_u64(seed);
        generator.set_stream(self.step << 1 | self.part as u64);
        generator
    }
}

/// A generator for the solver's random perturbations. The top bit of its stream index separates it
/// from the streams of all draws.
pub(crate) fn create_solver_generator(seed: u64, step: u64) -> Generator {
    let mut generator = Generator::seed_from_u64(seed);
    generator.set_stream(1 << 63 | step);
    generator
}

/// Fills batches of type `B` with fresh samples. `()` is the source of a deterministic problem.
pub trait Source<B> {
    /// Appends `draw.size` samples to `batch`. Appending fewer means that the stream has ended.
    fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut B);
}

impl<B> Source<B> for () {
    fn draw(&mut self, _: Draw, _: &mut Generator, _: &mut B) {}
}

impl<B, S: Source<B> + ?Sized> Source<B> for &mut S {
    fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut B) {
        (**self).draw(draw, rng, batch);
    }
}

/// An infinite source that calls `sample` once for each sample. The distribution may depend on the
/// step and the part.
pub fn from_fn<T>(sample: impl FnMut(Draw, &mut Generator) -> T) -> impl Source<Vec<T>> {
    struct FromFn<F>(F);

    impl<T, F: FnMut(Draw, &mut Generator) -> T> Source<Vec<T>> for FromFn<F> {
        fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut Vec<T>) {
            batch.extend((0..draw.size).map(|_| self.0(draw, rng)));
        }
    }

    FromFn(sample)
}

/// A source that yields each item once, in order, and ends with the iterator.
pub fn from_iter<T>(samples: impl IntoIterator<Item = T>) -> impl Source<Vec<T>> {
    struct FromIter<I>(I);

    impl<I: Iterator> Source<Vec<I::Item>> for FromIter<I> {
        fn draw(&mut self, draw: Draw, _: &mut Generator, batch: &mut Vec<I::Item>) {
            batch.extend(self.0.by_ref().take(draw.size));
        }
    }

    FromIter(samples.into_iter().fuse())
}

/// An infinite source that draws from a finite data set with replacement, so that the objective is
/// the mean over `data`. Each draw is a clone, so give references or indices to large samples.
pub fn from_data<T: Clone>(data: &[T]) -> impl Source<Vec<T>> {
    struct FromData<'a, T>(&'a [T]);

    impl<T: Clone> Source<Vec<T>> for FromData<'_, T> {
        fn draw(&mut self, draw: Draw, rng: &mut Generator, batch: &mut Vec<T>) {
            batch.extend((0..draw.size).filter_map(|_| self.0.choose(rng).cloned()));
        }
    }

    FromData(data)
}
