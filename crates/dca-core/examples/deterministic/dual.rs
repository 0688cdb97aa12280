//! Dual numbers, for forward-mode automatic differentiation of the test problems.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

/// A value and its derivative along one coordinate.
#[derive(Clone, Copy)]
pub struct Dual(pub f64, pub f64);

impl Dual {
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        if self.0 >= other.0 { self } else { other }
    }

    pub fn abs(self) -> Self {
        self.max(self * -1.0)
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn exp(self) -> Self {
        Self(self.0.exp(), self.0.exp() * self.1)
    }
}

impl From<f64> for Dual {
    fn from(constant: f64) -> Self {
        Self(constant, 0.0)
    }
}

impl<T: Into<Self>> Add<T> for Dual {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl<T: Into<Self>> Sub<T> for Dual {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.into();
        Self(self.0 - other.0, self.1 - other.1)
    }
}

impl<T: Into<Self>> Mul<T> for Dual {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        Self(self.0 * other.0, self.0 * other.1 + self.1 * other.0)
    }
}

impl Sum for Dual {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}
