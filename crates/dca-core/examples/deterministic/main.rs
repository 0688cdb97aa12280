//! Deterministic proximal DCA with the default settings, on ten standard test problems.

mod suite;

use dca_core::{Error, Run, Settings, Stop};

fn main() -> Result<(), Error> {
    println!("| problem | n | initial value | final value | best known | steps | status |");
    println!("|---|---|---|---|---|---|---|");
    for problem in suite::create_all() {
        let outcome =
            Run::new(&problem, (), &problem.start, Settings::default())?.solve(Stop::default())?;
        println!(
            "| {} | {} | {:.4} | {:.6} | {:.6} | {} | {} |",
            problem.number,
            problem.start.len(),
            problem.value(&problem.start),
            problem.value(&outcome.x),
            problem.best_known,
            outcome.steps,
            outcome.status,
        );
    }
    Ok(())
}
