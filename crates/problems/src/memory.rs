//! Memory limits, so that a job that is too large returns an error instead of aborting the process.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;

/// Smaller requests, in bytes, skip the query of physical memory, which takes a millisecond.
const MIN_QUERIED_BYTES: usize = 1 << 28;

/// Returns [`Error::Memory`] unless `value_count` further `f64` values fit in memory.
pub(crate) fn require_memory(value_count: usize, remedy: &'static str) -> Result<(), Error> {
    let bytes = value_count.saturating_mul(size_of::<f64>());
    if bytes > MIN_QUERIED_BYTES && add_margin(bytes) > query_physical_memory() {
        return Err(Error::Memory { bytes, remedy });
    }
    require_address_space(bytes, remedy)
}

/// Checks that `bytes` can be allocated under `ulimit -v` and `ulimit -d`.
///
/// Past those limits an allocation aborts the process, so a host program such as an interpreter
/// calls this with an upper bound on a job's workspace.
///
/// # Errors
/// [`Error::Memory`], with the given `remedy`.
pub fn require_address_space(bytes: usize, remedy: &'static str) -> Result<(), Error> {
    let required = add_margin(bytes);
    // The allocator may hold free blocks, which the kernel counts as address space in use.
    let can_allocate = || {
        let mut buffer = Vec::<u8>::new();
        let is_reserved = buffer.try_reserve_exact(required).is_ok();
        // The optimizer may remove an unused allocation, and assume that it succeeded.
        std::hint::black_box(&buffer);
        is_reserved
    };
    if free_address_space().is_none_or(|free| required <= free || can_allocate()) {
        Ok(())
    } else {
        Err(Error::Memory { bytes, remedy })
    }
}

/// 80% of the bytes that the machine, the process's control group and its `ulimit` leave free.
pub fn memory_budget() -> usize {
    query_physical_memory().min(free_address_space().unwrap_or(usize::MAX)) / 5 * 4
}

/// The least free memory whose budget is `bytes`. The rest is for fragmentation and small buffers.
fn add_margin(bytes: usize) -> usize {
    bytes.saturating_add(bytes / 4)
}

/// The bytes that the machine and the process's control group leave free.
fn query_physical_memory() -> usize {
    let Ok(mut system) = System::new() else { return usize::MAX };
    system.refresh_memory();
    let process_group = sysinfo::get_current_pid().ok().and_then(|pid| {
        let refresh_kind = ProcessRefreshKind::nothing();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
        system.process(pid)?.cgroup_limits()
    });
    let groups = process_group.into_iter().chain(system.cgroup_limits());
    let group_bytes = groups.map(|limits| limits.total_memory.saturating_sub(limits.rss));
    // sysinfo reports 0 where the available memory is unknown.
    let machine_bytes = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    group_bytes
        .chain(machine_bytes)
        .min()
        .and_then(|bytes| bytes.try_into().ok())
        .unwrap_or(usize::MAX)
}

/// The bytes that the process can still map under `ulimit -v` and `ulimit -d`, or `None` if neither
/// limit is set. Only Linux enforces them.
pub fn free_address_space() -> Option<usize> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::process::{Resource, getrlimit};

            let free_bytes = |(resource, field): (Resource, &str)| {
                let limit = getrlimit(resource).current?;
                let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
                let kibibytes = status.lines().find_map(|line| {
                    line.strip_prefix(field)?.split_whitespace().next()?.parse::<u64>().ok()
                });
                usize::try_from(limit.saturating_sub(kibibytes.unwrap_or(0) << 10)).ok()
            };
            [(Resource::As, "VmSize:"), (Resource::Data, "VmData:")]
                .into_iter()
                .filter_map(free_bytes)
                .min()
        }
        _ => None,
    }
}
