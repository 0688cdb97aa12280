//! What the theorem is for: one bound that holds for every way of choosing subgradients.
//!
//! A law of large numbers covers a rule that is fixed before the sample is drawn. A solver's choice
//! depends on the whole sample, and Δₙ bounds the error of that too.

mod trial;

use subdiff_saa::rand::SeedableRng;
use subdiff_saa::{Result, Stream};
use trial::{SELECTORS, Trial};

fn main() -> Result<()> {
    println!("Distance of the mean subgradient from the true subdifferential:");
    println!(
        "{:>6} {:>12} {}",
        "n",
        "Δₙ at most",
        SELECTORS.map(|name| format!("{name:>12}")).concat()
    );
    for n in [4, 16, 64, 256, 1024, 4096] {
        let trial = Trial::run(n, &mut Stream::seed_from_u64(n as u64))?;
        let errors = trial.errors().map(|error| format!("{error:12.4}")).concat();
        println!("{n:6} {:12.4} {errors}", trial.delta);
    }
    Ok(())
}
