//! The global allocator.

/// The system allocator unmaps large blocks when they are freed, and the resulting page faults slow
/// a fit by 20%.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs before `main`, because the Rust runtime already allocates during its start-up.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "only a constructor runs before the first allocation")]
#[used]
// SAFETY: the entry is a C function that needs no arguments, and none of the Rust runtime.
#[unsafe(link_section = ".init_array")]
static CONFIGURE_ARENAS: extern "C" fn() = configure_arenas;

/// Under `ulimit -v` or `ulimit -d`, makes the allocator reserve address space in small arenas. Its
/// default reservation of 1 GiB would count against the memory budget although it is unused.
#[cfg(target_os = "linux")]
extern "C" fn configure_arenas() {
    use rustix::process::{Resource, getrlimit};

    /// 64 MiB, in the option's unit of KiB.
    const ARENA_KIBIBYTES: std::ffi::c_long = 64 << 10;

    let is_limited = |resource| getrlimit(resource).current.is_some();
    if is_limited(Resource::As) || is_limited(Resource::Data) {
        mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIBIBYTES);
    }
}
