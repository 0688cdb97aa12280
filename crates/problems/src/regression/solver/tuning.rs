//! The thresholds that choose among the methods and size their work.
//!
//! All are empirical. They affect the speed and not the result, which the duality gap certifies.
//! In the formulas, n is the row count and d the column count of a standardized design.

// Dispatch

/// The μ up to which the subproblem is treated as a linear program.
pub const MAX_NEARLY_LINEAR_MU: f64 = 1e-8;
/// A dense design is tall, and its rows are screened, if n > `DENSE_TALL_RATIO`·d +
/// `DENSE_TALL_MARGIN`.
pub const DENSE_TALL_RATIO: usize = 6;
/// In rows. It keeps the fixed cost of screening away from small problems.
pub const DENSE_TALL_MARGIN: usize = 64;
/// The n/d above which a sparse design is tall. It is higher since its interior-point iterations
/// are cheap.
pub const SPARSE_TALL_RATIO: usize = 64;
/// The maximum d³ per stored entry of a tall sparse design, since Newton steps factor a dense
/// matrix.
pub const MAX_FACTOR_FLOPS_PER_ENTRY: usize = 1000;

// Column screening. A column's KKT ratio is |z_j|/l1_j, and optimality requires at most 1 where β_j
// = 0.

/// The d below which columns are not screened, since a copy would save too little.
pub const MIN_COLUMNS_TO_SCREEN: usize = 16;
/// The same limit for a single solve on a tall design, where the copy costs a whole pass.
pub const MIN_COLUMNS_TO_SCREEN_ONCE: usize = 128;
/// The preferred maximum size of the copied columns of a tall dense design, in values (32 MiB).
pub const COLUMN_COPY_VALUE_BUDGET: usize = 1 << 22;
/// The KKT ratio above which a column enters the working set of a single solve.
pub const SINGLE_USE_ENTRY_RATIO: f64 = 0.8;
/// The KKT ratio above which a column enters a working set that later solves reuse.
pub const REUSED_ENTRY_RATIO: f64 = 0.5;
/// The columns that a working set may have beyond its planned size, so that it is rebuilt less
/// often.
pub const EXTRA_COLUMN_COUNT: usize = 16;
/// The KKT ratio up to which a column may leave a working set of more than n columns.
pub const EXIT_RATIO: f64 = 0.7;
/// The iterations after which columns only enter the working set, which guarantees termination.
pub const MAX_SHRINKING_ITERATIONS: usize = 16;

// Row screening

/// The fraction of the rows above which a working set saves no time.
pub const MAX_WORKING_SET_FRACTION: f64 = 2.0 / 3.0;
/// The target gap of an inner solve as a fraction of the outer one, which leaves slack for the
/// other rows.
pub const INNER_GAP_FRACTION: f64 = 0.7;
/// An expanded working set gains rows whose residual reaches zero within this multiple of the last
/// step.
pub const MAX_CROSSING_STEP: f64 = 1.5;
/// The residuals sampled to decide whether the verification pass can be skipped.
pub const SKIP_TEST_SAMPLE_SIZE: usize = 64;
/// If more of those could have changed sign, a sequential pass is faster than reading scattered
/// rows.
pub const MAX_SKIP_TEST_CANDIDATES: usize = 24;

// Leverage

/// The n below which leverage is ignored, since screening then saves little time.
pub const MIN_ROWS_FOR_LEVERAGE: usize = 2000;
/// The rows sampled to test for unequal norms.
pub const LEVERAGE_SAMPLE_SIZE: usize = 128;
/// The ratio of the maximum to the median squared row norm up to which leverage counts as uniform.
pub const MAX_UNIFORM_NORM_RATIO: f64 = 10.0;
/// The lower clamp on a leverage, which is a divisor.
pub const MIN_LEVERAGE: f64 = 0.01;
/// The upper clamp on a leverage, which multiplies the half-width of a band.
pub const MAX_LEVERAGE: f64 = 1e6;

// Warm start from a subsample

/// The maximum sampling stride. It is prime, so that it does not alias with hourly or weekly
/// periods.
pub const MAX_SUBSAMPLE_STRIDE: usize = 23;
/// The stride below which the subsample is too large to save time.
pub const MIN_SUBSAMPLE_STRIDE: usize = 7;
/// The subsample's minimum expected row count on the smaller side of the quantile, per column.
pub const MIN_TAIL_ROWS_PER_COLUMN: usize = 8;
/// The same minimum in total, for small d.
pub const MIN_TAIL_ROWS: usize = 128;

// Newton steps

/// The limit on Newton steps, at one pass over the rows each.
pub const MAX_NEWTON_PASSES: usize = 24;
/// From this pass on, a stall ends the Newton steps even if the working set exceeds n/2.
pub const MIN_PASSES_BEFORE_ABORT: usize = 8;
/// The band that estimates the Hessian has √(n·d) rows, but at least this number per column.
pub const MIN_BAND_ROWS_PER_COLUMN: usize = 4;
/// The band's minimum row count for small d, and the sample size of a diagonal Hessian estimate.
pub const MIN_BAND_ROWS: usize = 48;
/// The approximate number of in-band rows in the sample that estimates the band's width.
pub const BAND_SAMPLE_SIZE: usize = 40;
/// The d above which the first Hessian of a dense design is diagonal, since a full one costs d² per
/// row.
pub const MAX_COLUMNS_FOR_FULL_HESSIAN: usize = 128;
/// The first Hessian is also diagonal unless its mean diagonal exceeds this multiple of μ.
pub const MIN_CURVATURE_TO_MU_RATIO: f64 = 5.0;
/// Working-set rows per expected sign change: a band of four times the RMS change of the residuals.
pub const ROWS_PER_CROSSING: f64 = 10.0;
/// Additional working-set rows per nonzero coefficient, since a vertex interpolates one row for
/// each.
pub const ROWS_PER_COEFFICIENT: usize = 2;
/// The same number if the leverage is not uniform.
pub const ROWS_PER_COEFFICIENT_WITH_LEVERAGE: usize = 16;
/// Additional working-set rows in total, as a margin for small working sets.
pub const EXTRA_ROW_COUNT: usize = 24;
/// The working-set size above which the band's width is measured instead of extrapolated.
pub const MAX_EXTRAPOLATED_BAND_ROWS: usize = 1000;
/// Newton steps end when n divided by the working-set size reaches this factor.
pub const TARGET_ROW_REDUCTION: usize = 8;
/// The same factor where another Newton step is cheap, or is likely to save a later pass.
pub const HIGH_TARGET_ROW_REDUCTION: usize = 24;
/// The ratio of successive step sizes above which the Newton steps have stalled.
pub const STALL_RATIO: f64 = 0.6;
/// The same ratio from `LARGE_SUPPORT_SIZE` on, where slow steps still cost less than a larger
/// working set.
pub const LARGE_SUPPORT_STALL_RATIO: f64 = 0.85;
/// In nonzero coefficients.
pub const LARGE_SUPPORT_SIZE: usize = 128;
/// The min(τ, 1 − τ) below which a large working set tends to exceed its planned size.
pub const EXTREME_TAIL_PROBABILITY: f64 = 0.1;
/// In rows: the size from which a working set is large in that sense.
pub const LARGE_WORKING_SET_SIZE: usize = 10_000;
/// The first damping after a short step, as a fraction of the Hessian's mean diagonal.
pub const MIN_DAMPING: f64 = 1e-4;
/// The limit of the damping, which grows tenfold with each short step.
pub const MAX_DAMPING: f64 = 0.1;
/// The line search ends when |φ′(t)| ≤ this constant times |φ′(0)|: the strong Wolfe curvature
/// condition.
pub const WOLFE_CURVATURE_RATIO: f64 = 0.25;
/// The limit on derivative evaluations in one line search.
pub const MAX_LINE_SEARCH_ITERATIONS: usize = 16;
/// The ‖Δβ‖∞ above which a step with φ′ > 0 is shortened, however small φ′ is.
pub const MAX_STEP_NORM: f64 = 8.0;
/// Coordinate descent on the quadratic model ends when a sweep adds less than this fraction of the
/// decrease.
pub const MODEL_RELATIVE_TOLERANCE: f64 = 1e-4;
/// The limit on those sweeps.
pub const MAX_MODEL_SWEEPS: usize = 400;
/// The sweeps between two direct solves on the support, which cost O(d³) each.
pub const SWEEPS_PER_SUPPORT_SOLVE: usize = 8;

// Dual coordinate ascent

/// An interior-point solve on a dense design costs about this constant plus 2·min(n, d) sweeps.
pub const DENSE_INTERIOR_COST_IN_SWEEPS: usize = 160;
/// The cost of an interior-point solve on a sparse design in sweeps, without its factorizations.
pub const SPARSE_INTERIOR_COST_IN_SWEEPS: usize = 70;
/// Factoring a dense block of order k in every iteration costs as much as visiting k³/this entries.
pub const FACTOR_FLOPS_PER_ENTRY_VISIT: usize = 10;
/// The −log₁₀(target gap) for which those costs hold. They fall in proportion for fewer digits.
pub const MAX_INTERIOR_DIGITS: usize = 9;
/// The digits below which the cost falls no further.
pub const MIN_INTERIOR_DIGITS: usize = 3;
/// Continuation starts at the μ where one dual variable moves its residual by this fraction of mean
/// |r|.
pub const CONTINUATION_SENSITIVITY: f64 = 0.2;
/// The maximum ratio of that initial μ to the subproblem's, which bounds the number of sweeps.
pub const MAX_CONTINUATION_RATIO: f64 = 1e6;
/// The factor by which continuation lowers μ per sweep.
pub const CONTINUATION_DECAY: f64 = 0.85;
/// The ratio of successive gaps above which sweeps are shuffled and use momentum.
pub const SLOW_CONVERGENCE_RATE: f64 = 0.6;
/// An active set of k rows costs about this constant plus k/`ACTIVE_ROWS_PER_SWEEP` sweeps to set
/// up.
pub const ACTIVE_SET_COST_IN_SWEEPS: usize = 10;
/// See `ACTIVE_SET_COST_IN_SWEEPS`.
pub const ACTIVE_ROWS_PER_SWEEP: usize = 14;
/// The limit on the active set, whose dense factor then takes 32 MiB.
pub const MAX_ACTIVE_ROWS: usize = 2048;

// Simplex method

/// The pivot budget below which setting up a basis costs more than it saves.
pub const MIN_PIVOT_BUDGET: usize = 16;
/// The expected pivots per coefficient that enters the basis or is not stationary.
pub const PIVOTS_PER_COEFFICIENT: usize = 3;
/// The fixed cost of a solve by the other methods, in values read.
pub const SOLVE_OVERHEAD: usize = 100_000;
/// The fixed cost of a pivot, in values read.
pub const PIVOT_OVERHEAD: usize = 2000;

// Interior-point method

/// The limit on iterations from one starting point.
pub const MAX_INTERIOR_ITERATIONS: usize = 500;
/// Multipliers of the initial barrier parameter, tried in order: too small a one stalls at the
/// bounds.
pub const INITIAL_BARRIER_FACTORS: [f64; 3] = [1.0, 1e3, 1e6];
/// The d from which a dense normal matrix omits the rows with a small scaling D_i.
pub const MIN_COLUMNS_TO_DROP_ROWS: usize = 48;
/// A row is omitted if its D_i is below this fraction of the d-th largest.
pub const DROPPED_ROW_SCALING_RATIO: f64 = 0.03;
/// Below this μ the Schur complement on the rows is ill-conditioned, and is used for d > 2n instead
/// of d > n.
pub const MIN_WELL_CONDITIONED_SCHUR_MU: f64 = 1e-6;
