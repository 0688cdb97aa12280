use std::fs::read_to_string;
use std::path::Path;

use clap::Parser;
use subdiff_saa::families::Smooth;
use subdiff_saa::sets::Point;
use subdiff_saa::{RandomSet, Stream};

use super::*;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    options: Options,
}

fn parse_options(out: &Path, arguments: &str) -> Options {
    let arguments = ["rate-study"].into_iter().chain(arguments.split(' '));
    let mut options = Command::parse_from(arguments).options;
    options.out = out.into();
    options
}

/// `smooth` with each sample repeated √n times, so that Δₙ falls only like n^(−1/4).
struct Dependent(Smooth);

impl RandomSet for Dependent {
    type Average = Point;

    fn average(&self, n: usize, rng: &mut Stream) -> subdiff_saa::Result<Point> {
        self.0.average(n.isqrt(), rng)
    }
}

impl subdiff_saa::families::Family for Dependent {
    type Expectation = Point;

    fn new(dim: usize) -> subdiff_saa::Result<Self> {
        Smooth::new(dim).map(Self)
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    /// Far too small, so that the bound fails too.
    fn lipschitz(&self) -> f64 {
        0.01
    }

    fn expectation(&self) -> subdiff_saa::Result<Point> {
        self.0.expectation()
    }
}

#[test]
fn a_family_with_another_rate_fails() {
    let out = tempfile::tempdir().unwrap();
    let options =
        parse_options(out.path(), "--families packing --dims 8,16,32 --sizes 256,1024,4096");
    let families = [&NamedFamily::new::<Dependent>("dependent", 32), &FAMILIES[4]];
    let message = run_families(&families, &options).unwrap_err().to_string();
    assert!(message.contains("dependent: the slope in n is -0.2"), "{message}");
    assert!(message.contains("dependent: the slope of Δₙ² in n"), "{message}");
    assert!(message.contains("times the theorem's bound"), "{message}");
    assert!(!message.contains("slope in d") && !message.contains("packing"), "{message}");

    let slopes = read_to_string(out.path().join("slopes.csv")).unwrap();
    assert!(slopes.starts_with("family,axis,slope,low,high\ndependent,n,-0.2"));
    assert_eq!(slopes.lines().count(), 5);
}

#[test]
fn sampled_directions_alone_fail_in_d() {
    let options =
        parse_options("".as_ref(), "--dims 8,32,128 --sizes 4096 --replicates 8 --steps 0");
    let cells = grid::measure(&[&FAMILIES[2]], &options).unwrap();
    let failures = rate_check::RateCheck::from_cells(&cells).list_failures();
    assert!(matches!(&failures[..], [only] if only.starts_with("lad: the slope in d")));
}

#[test]
fn a_grid_too_small_for_slopes_still_writes_every_file() {
    let out = tempfile::tempdir().unwrap();
    run(&parse_options(out.path(), "--dims 2,1,2 --sizes 5 --replicates 2")).unwrap();
    let read = |name| read_to_string(out.path().join(name)).unwrap();
    let rates = read("rates.csv");
    assert!(rates.starts_with("family,d,n,lipschitz,replicates,mean,stderr,mean_square,bound,"));
    assert_eq!(rates.lines().count(), 1 + 5 * 2);
    assert_eq!(read("slopes.csv"), "family,axis,slope,low,high\n");
    assert_eq!(out.path().read_dir().unwrap().count(), 5 + 2 * 9);
}
