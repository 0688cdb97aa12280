//! Limits the fraction of time that a stream spends on a periodic task.

use std::time::{Duration, Instant};

/// The default ratio of the pause after a task to its duration, so it takes at most 20% of the time.
const DEFAULT_PAUSE_RATIO: u32 = 4;

pub struct Throttle {
    min_interval: Duration,
    pause_ratio: u32,
    last_end: Instant,
    last_duration: Duration,
    last_row_count: u64,
}

impl Throttle {
    /// The task is first due after `min_interval`, once the stream has more than `row_count` rows.
    pub fn new(min_interval: Duration, row_count: u64) -> Self {
        Self {
            min_interval,
            pause_ratio: DEFAULT_PAUSE_RATIO,
            last_end: Instant::now(),
            last_duration: Duration::ZERO,
            last_row_count: row_count,
        }
    }

    /// Pauses for at least `pause_ratio` times the duration of the last task.
    pub fn with_pause_ratio(self, pause_ratio: u32) -> Self {
        Self { pause_ratio, ..self }
    }

    /// The stream's row count when the task last ran.
    pub fn last_row_count(&self) -> u64 {
        self.last_row_count
    }

    pub fn last_duration(&self) -> Duration {
        self.last_duration
    }

    pub fn is_due(&self, row_count: u64) -> bool {
        let pause = self.min_interval.max(self.last_duration * self.pause_ratio);
        row_count > self.last_row_count && self.last_end.elapsed() >= pause
    }

    /// Runs and times `task`, whether or not it is due.
    pub fn run_task<T>(&mut self, row_count: u64, task: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = task();
        self.last_end = Instant::now();
        self.last_duration = self.last_end - start;
        self.last_row_count = row_count;
        result
    }
}
